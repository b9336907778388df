// Devices, streams and the runtime's checks. A CPU-only build has these functions too, or it could
// not load an extension that has kernels for both.

#include <c10/core/DeviceGuard.h>
#include <torch/internal/stable_abi/Abi.h>

#if SCONCE_WITH_CUDA
#include <ATen/cuda/CuBLAS.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <dlfcn.h>

#define SCONCE_ON_CUDA(...) status_of([&] { __VA_ARGS__; })
#else
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define SCONCE_ON_CUDA(...) status_of([] { c10::detail::cuda_backend(); })
#endif

#include <cstring>

struct DeviceGuardOpaque {
  c10::DeviceGuard guard;
};
struct CUDAGuardOpaque : DeviceGuardOpaque {};
struct StreamOpaque {
  c10::Stream stream;
};
struct CUDAStreamGuardOpaque {
#if SCONCE_WITH_CUDA
  c10::cuda::CUDAStreamGuard guard;
#endif
};

namespace torch::inline sconce::stable_abi {
namespace {

at::Device gpu(int32_t index) { return device_of(static_cast<int32_t>(at::kCUDA), index); }

#if SCONCE_WITH_CUDA

c10::cuda::CUDAStream stream_of(void* stream, int32_t device) {
  return c10::cuda::getStreamFromExternal(static_cast<cudaStream_t>(stream), gpu(device).index());
}

// The runtime that the code at `caller` links. Its last error must be cleared, or the next
// request's check would get the blame. A static one is out of reach.
c10::cuda::detail::CallersRuntime runtime_of(const void* caller) {
  c10::cuda::detail::CallersRuntime runtime{[] { return cudaSuccess; },
                                            [](cudaError_t) { return ""; }};
  Dl_info place{};
  if (dladdr(caller, &place) == 0) return runtime;
  void* const extension = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (extension == nullptr) return runtime;
  const auto find = [&]<class Function>(const char* name, Function& function) {
    if (void* const found = dlsym(extension, name)) function = reinterpret_cast<Function>(found);
  };
  find("cudaGetLastError", runtime.get_last_error);
  find("cudaGetErrorString", runtime.get_error_string);
  dlclose(extension);
  return runtime;
}

#endif

}  // namespace

SCONCE_ABI AOTITorchError aoti_torch_get_current_device_index(int32_t* device) {
  return status_of([&] { *device = c10::detail::cuda_backend().current_device(); });
}

SCONCE_ABI AOTITorchError aoti_torch_create_device_guard(int32_t device,
                                                         DeviceGuardOpaque** result) {
  return status_of([&] { *result = new DeviceGuardOpaque{c10::DeviceGuard(gpu(device))}; });
}

SCONCE_ABI AOTITorchError aoti_torch_device_guard_set_index(DeviceGuardOpaque* self,
                                                            int32_t device) {
  return status_of([&] { self->guard.reset_device(gpu(device)); });
}

SCONCE_ABI AOTITorchError aoti_torch_delete_device_guard(DeviceGuardOpaque* self) {
  return status_of([&] { delete self; });
}

SCONCE_ABI AOTITorchError aoti_torch_create_cuda_guard(int32_t device, CUDAGuardOpaque** result) {
  return status_of([&] { *result = new CUDAGuardOpaque{{c10::DeviceGuard(gpu(device))}}; });
}

SCONCE_ABI AOTITorchError aoti_torch_cuda_guard_set_index(CUDAGuardOpaque* self, int32_t device) {
  return aoti_torch_device_guard_set_index(self, device);
}

SCONCE_ABI AOTITorchError aoti_torch_delete_cuda_guard(CUDAGuardOpaque* self) {
  return status_of([&] { delete self; });
}

SCONCE_ABI AOTITorchError aoti_torch_get_current_stream(int32_t device, StreamOpaque** result) {
  return SCONCE_ON_CUDA(*result =
                            new StreamOpaque{c10::cuda::getCurrentCUDAStream(gpu(device).index())});
}

SCONCE_ABI AOTITorchError aoti_torch_stream_id(StreamOpaque* self, int64_t* id) {
  return status_of([&] { *id = self->stream.id(); });
}

SCONCE_ABI AOTITorchError aoti_torch_delete_stream(StreamOpaque* self) {
  return status_of([&] { delete self; });
}

SCONCE_ABI AOTITorchError aoti_torch_get_current_cuda_stream(int32_t device, void** stream) {
  return SCONCE_ON_CUDA(*stream = c10::cuda::getCurrentCUDAStream(gpu(device).index()).stream());
}

SCONCE_ABI AOTITorchError torch_set_current_cuda_stream(void* stream, int32_t device) {
  return SCONCE_ON_CUDA(c10::cuda::setCurrentCUDAStream(stream_of(stream, device)));
}

SCONCE_ABI AOTITorchError torch_get_cuda_stream_from_pool(bool high_priority, int32_t device,
                                                          void** stream) {
  return SCONCE_ON_CUDA(
      *stream = c10::cuda::getStreamFromPool(high_priority, gpu(device).index()).stream());
}

SCONCE_ABI AOTITorchError torch_cuda_stream_synchronize(void* stream, int32_t device) {
  return SCONCE_ON_CUDA(stream_of(stream, device).synchronize());
}

SCONCE_ABI AOTITorchError aoti_torch_create_cuda_stream_guard(void* stream, int32_t device,
                                                              CUDAStreamGuardOpaque** result) {
  return SCONCE_ON_CUDA(
      *result = new CUDAStreamGuardOpaque{c10::cuda::CUDAStreamGuard(stream_of(stream, device))});
}

SCONCE_ABI AOTITorchError aoti_torch_delete_cuda_stream_guard(CUDAStreamGuardOpaque* self) {
  return status_of([&] { delete self; });
}

SCONCE_ABI AOTITorchError torch_get_current_cuda_blas_handle(void** handle) {
  return SCONCE_ON_CUDA(*handle = at::cuda::getCurrentCUDABlasHandle());
}

SCONCE_ABI AOTITorchError aoti_torch_cuda_caching_allocator_raw_alloc(uint64_t bytes, void** data) {
  return SCONCE_ON_CUDA(*data = c10::cuda::CUDACachingAllocator::raw_alloc(bytes));
}

SCONCE_ABI AOTITorchError aoti_torch_cuda_caching_allocator_raw_delete(void* data) {
  return SCONCE_ON_CUDA(c10::cuda::CUDACachingAllocator::raw_delete(data));
}

// The extension looks only at `message`.
SCONCE_ABI AOTITorchError torch_c10_cuda_check_msg(int32_t status, const char* file,
                                                   const char* function, uint32_t line,
                                                   bool with_assertions, char** message) {
  *message = nullptr;
#if SCONCE_WITH_CUDA
  if (!c10::cuda::detail::needs_attention(static_cast<cudaError_t>(status))) return 0;
  const void* const caller = __builtin_return_address(0);
#endif
  const AOTITorchError failed = SCONCE_ON_CUDA(c10::cuda::c10_cuda_check_implementation(
      status, file, function, line, with_assertions, "", {}, runtime_of(caller)));
  if (failed != 0) *message = strdup(last_failure_text());
  return 0;
}

SCONCE_ABI void torch_c10_cuda_free_error_msg(char* message) { std::free(message); }

}  // namespace torch::inline sconce::stable_abi

#undef SCONCE_ON_CUDA
#if !SCONCE_WITH_CUDA
#pragma GCC diagnostic pop
#endif
