#include <c10/cuda/internal/LaunchMemory.h>

#include <c10/core/DeviceGuard.h>
#include <c10/cuda/CUDAFailureHooks.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/util/ScopeGuard.h>

#include <pthread.h>

#include <cstring>
#include <map>
#include <mutex>
#include <vector>

namespace c10::inline sconce::cuda::detail {
namespace {

constexpr size_t kSlabBytes = size_t{256} << 10;

struct DeviceState {
  CUstream side_stream = nullptr;
  std::vector<Word*> free_words;
};

struct State {
  std::mutex mutex;
  std::vector<void*> free_cells;
  std::map<int, DeviceState> devices;
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

void forget_mapped_memory() {
  static constexpr unsigned kNeverRaised = 0;
  mapped_memory_lost = true;
  current_owner_flag = &kNeverRaised;
}

CUstream side_stream(int device) {
  const std::lock_guard lock(state().mutex);
  CUstream& stream = state().devices[device].side_stream;
  if (stream == nullptr) {
    C10_CUDA_DRIVER_CHECK(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  }
  return stream;
}

void add_mapped_slab() {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, forget_mapped_memory);
  const RelaxedCaptureMode relaxed;
  void* slab = nullptr;
  C10_CUDA_DRIVER_CHECK(C10_CUDA_RETRY_OOM(driver().cuMemHostAlloc(
      &slab, kSlabBytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)));
  const std::lock_guard lock(state().mutex);
  for (size_t end = kSlabBytes; end != 0; end -= kMappedCellBytes) {
    state().free_cells.push_back(static_cast<char*>(slab) + end - kMappedCellBytes);
  }
}

void add_device_slab(int device) {
  const RelaxedCaptureMode relaxed;
  CUstream stream = side_stream(device);
  CUdeviceptr slab = 0;
  C10_CUDA_DRIVER_CHECK(C10_CUDA_RETRY_OOM(driver().cuMemAlloc(&slab, kSlabBytes)));
  const auto undo = make_scope_fail([&] { C10_CUDA_IGNORE_ERROR(driver().cuMemFree(slab)); });
  C10_CUDA_DRIVER_CHECK(driver().cuMemsetD8Async(slab, 0, kSlabBytes, stream));
  C10_CUDA_DRIVER_CHECK(driver().cuStreamSynchronize(stream));
  const std::lock_guard lock(state().mutex);
  std::vector<Word*>& free_words = state().devices[device].free_words;
  for (size_t i = 0; i < kSlabBytes / sizeof(Word); ++i) {
    free_words.push_back(reinterpret_cast<Word*>(slab) + i);
  }
}

template <class T>
T* pop_or_null(std::vector<T*>& stack) noexcept {
  if (stack.empty()) return nullptr;
  T* const top = stack.back();
  stack.pop_back();
  return top;
}

}  // namespace

bool mapped_memory_lost = false;

void* try_take_mapped_cell() noexcept {
  if (mapped_memory_lost) return nullptr;
  const std::lock_guard lock(state().mutex);
  void* const cell = pop_or_null(state().free_cells);
  return cell != nullptr ? std::memset(cell, 0, kMappedCellBytes) : nullptr;
}

void* take_mapped_cell() {
  while (true) {
    if (void* const cell = try_take_mapped_cell()) return cell;
    add_mapped_slab();
  }
}

void give_back_mapped_cell(void* cell) noexcept {
  if (cell == nullptr || mapped_memory_lost) return;
  const std::lock_guard lock(state().mutex);
  state().free_cells.push_back(cell);
}

Word* take_device_word(int device) {
  while (true) {
    {
      const std::lock_guard lock(state().mutex);
      if (Word* const word = pop_or_null(state().devices[device].free_words)) return word;
    }
    add_device_slab(device);
  }
}

void give_back_device_word(int device, Word* word) noexcept {
  if (word == nullptr || mapped_memory_lost) return;
  const std::lock_guard lock(state().mutex);
  state().devices[device].free_words.push_back(word);
}

std::string fetch_device_text(int device, const char* address, size_t size) try {
  const DeviceGuard guard(Device(kCUDA, static_cast<DeviceIndex>(device)));
  const RelaxedCaptureMode relaxed;
  CUstream stream = side_stream(device);
  std::string text(size, '\0');
  const bool copied = driver().cuMemcpyDtoHAsync(text.data(), device_address(address), size,
                                                 stream) == CUDA_SUCCESS &&
                      driver().cuStreamSynchronize(stream) == CUDA_SUCCESS;
  return copied ? text : std::string();
} catch (const Error&) {
  return {};
}

}  // namespace c10::inline sconce::cuda::detail
