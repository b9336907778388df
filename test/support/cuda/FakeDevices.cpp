#include <c10/cuda/DriverAPI.h>

#include <support/cuda/FakeState.h>

#include <array>
#include <cstdio>
#include <utility>

namespace sconce_test::fake_driver {
namespace {

// A context's handle is the address of its "is active" flag. The primary ones come first.
constexpr int kMostDevices = 16;
std::array<bool, 2 * kMostDevices> active_contexts{};

// An H100's answers.
int attribute_value(CUdevice_attribute attribute) {
  static const std::map<CUdevice_attribute, int> kValues{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, 1},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, INT32_MAX},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, 32},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, 65536},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 48 << 10},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 227 << 10},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, 228 << 10},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 50 << 20},
      {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 1},
      {CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 1},
  };
  const auto found = kValues.find(attribute);
  return found == kValues.end() ? 0 : found->second;
}

void define_devices() {
  SCONCE_FAKE(Nothing, cuInit, [](auto) {
    return state().options.devices > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
  });
  SCONCE_FAKE(Nothing, cuDriverGetVersion, [](int* out) { *out = state().options.version; });
  SCONCE_FAKE(Nothing, cuLogsDumpToMemory, [](auto, char* buffer, size_t* size, auto) {
    *size = std::exchange(state().log, {}).copy(buffer, *size);
  });
  SCONCE_FAKE(Nothing, cuDeviceGetCount, [](int* out) { *out = state().options.devices; });
  SCONCE_FAKE(Nothing, cuDeviceGet, [](CUdevice* out, int ordinal) { *out = ordinal; });
  SCONCE_FAKE(Nothing, cuDeviceGetName,
              [](char* name, int size, auto) { std::snprintf(name, size, "Fake GPU"); });
  SCONCE_FAKE(Nothing, cuDeviceGetUuid, [](CUuuid* out, auto) { *out = {}; });
  SCONCE_FAKE(Nothing, cuDeviceTotalMem,
              [](size_t* out, auto) { *out = state().options.memory_bytes; });
  SCONCE_FAKE(Nothing, cuDeviceGetAttribute,
              [](int* out, CUdevice_attribute which, auto) { *out = attribute_value(which); });
  SCONCE_FAKE(Nothing, cuDeviceCanAccessPeer, [](int* out, auto, auto) { *out = 0; });
}

void define_contexts() {
  SCONCE_FAKE(Nothing, cuDevicePrimaryCtxRetain, [](CUcontext* out, CUdevice device) {
    if (!std::exchange(active_contexts.at(device), true)) ++state().counts.contexts;
    *out = reinterpret_cast<CUcontext>(&active_contexts[device]);
  });
  SCONCE_FAKE(Nothing, cuDevicePrimaryCtxGetState, [](CUdevice device, auto, int* active) {
    *active = active_contexts.at(device) ? 1 : 0;
  });
  SCONCE_FAKE(Nothing, cuCtxGetCurrent, [](CUcontext* out) { *out = current_context(); });
  SCONCE_FAKE(Nothing, cuCtxSetCurrent, [](CUcontext context) { current_context() = context; });
  SCONCE_FAKE(Nothing, cuCtxGetDevice, [](CUdevice* out) {
    if (current_context() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    *out = current_device();
    return CUDA_SUCCESS;
  });
  SCONCE_FAKE(CurrentContext, cuCtxSynchronize, [] { return wait_for_device(); });
  SCONCE_FAKE(CurrentContext, cuCtxGetStreamPriorityRange, [](int* least, int* greatest) {
    *least = 0;
    *greatest = -5;
  });
}

}  // namespace

State& state() {
  static auto& instance = *new State;
  return instance;
}

CUcontext& current_context() {
  thread_local CUcontext context = nullptr;
  return context;
}

int current_device() {
  const auto place = reinterpret_cast<bool*>(current_context()) - active_contexts.data();
  return static_cast<int>(place) % kMostDevices;
}

CUcontext own_context(int device) {
  return reinterpret_cast<CUcontext>(&active_contexts.at(kMostDevices + device));
}

CUresult refuse(CUresult status, const std::string& why) {
  state().log += why + '\n';
  return status;
}

void install(Options options) {
  state().options = options;
  define_devices();
  define_contexts();
  define_memory();
  define_streams();
  define_kernels_and_graphs();
  c10::cuda::DriverAPI::library.substitute([](const char* symbol) {
    const auto found = state().functions.find(symbol);
    return found == state().functions.end() ? nullptr : found->second;
  });
}

void lose_context(CUresult status) {
  const std::lock_guard lock(state().mutex);
  state().lost = status;
}

Counts counts() {
  const std::lock_guard lock(state().mutex);
  return state().counts;
}

}  // namespace sconce_test::fake_driver
