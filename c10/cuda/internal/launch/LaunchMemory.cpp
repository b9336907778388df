#include <c10/cuda/internal/launch/LaunchMemory.h>

#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>
#include <c10/util/ScopeGuard.h>

#include <pthread.h>

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <vector>

namespace c10::cuda::inline sconce::detail {
namespace {

constexpr size_t kSlabBytes = size_t{256} << 10;

struct DeviceState {
  std::mutex adding_words;  // its own, so that a busy device holds up no other
  CUstream side_stream = nullptr;
  std::vector<Word*> free_words;
};

struct FreeCell {
  Word stamp_or_flag;  // a kernel's late store may still land here
  FreeCell* next;
};

// A launch may be the one to give a cell back, so that takes no lock. Taking one does, which rules
// out the ABA problem.
constinit std::atomic<FreeCell*> free_cells = nullptr;

struct State {
  std::mutex adding_mapped;
  std::mutex mutex;  // taken last
  std::map<int, DeviceState> devices;
  std::map<size_t, std::vector<void*>> free_blocks;
};

State& state() {
  static auto* const instance = new State;
  return *instance;
}

DeviceState& state_of(int device) {
  const std::lock_guard lock(state().mutex);
  return state().devices[device];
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

char* allocate_mapped(size_t bytes) {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, forget_mapped_memory);
  const CUDAGuard guard(current_device());
  const RelaxedCaptureMode relaxed;
  void* memory = nullptr;
  C10_CUDA_DRIVER_CHECK(C10_CUDA_RETRY_OOM(driver().cuMemHostAlloc(
      &memory, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)));
  return static_cast<char*>(memory);
}

void add_mapped_slab() {
  char* const slab = allocate_mapped(kSlabBytes);
  for (size_t end = kSlabBytes; end != 0; end -= kMappedCellBytes) {
    give_back_mapped_cell(slab + end - kMappedCellBytes);
  }
}

void add_device_slab(int device) {
  const CUDAGuard guard(static_cast<DeviceIndex>(device));
  const RelaxedCaptureMode relaxed;
  CUstream stream = side_stream(device);
  CUdeviceptr slab = 0;
  C10_CUDA_DRIVER_CHECK(C10_CUDA_RETRY_OOM(driver().cuMemAlloc(&slab, kSlabBytes)));
  const auto undo = make_scope_fail([&] { C10_CUDA_IGNORE_ERROR(driver().cuMemFree(slab)); });
  C10_CUDA_DRIVER_CHECK(driver().cuMemsetD8Async(slab, 0, kSlabBytes, stream));
  C10_CUDA_DRIVER_CHECK(driver().cuStreamSynchronize(stream));
  const std::lock_guard lock(state().mutex);
  std::vector<Word*>& free_words = state().devices[device].free_words;
  for (size_t i = 0; i < kSlabBytes / sizeof(Word); i += kHaltWord + 1) {
    free_words.push_back(reinterpret_cast<Word*>(slab) + i);
  }
}

template <class T>
T* pop_if_any(std::vector<T*>& stock) {
  if (stock.empty()) return nullptr;
  T* const last = stock.back();
  stock.pop_back();
  return last;
}

// Threads that run out together share one new slab, since none is ever given back.
template <class Take, class AddSlab>
auto* take_or_grow(const Take& take, std::mutex& adding, const AddSlab& add_slab) {
  if (auto* const taken = take()) return taken;
  const std::lock_guard lock(adding);
  while (true) {
    if (auto* const taken = take()) return taken;
    add_slab();
  }
}

}  // namespace

bool mapped_memory_lost = false;

void* try_take_mapped_cell() noexcept {
  if (mapped_memory_lost) return nullptr;
  const std::lock_guard lock(state().mutex);
  FreeCell* cell = free_cells.load();
  while (cell != nullptr && !free_cells.compare_exchange_weak(cell, cell->next)) {
  }
  return cell != nullptr ? std::memset(cell, 0, kMappedCellBytes) : nullptr;
}

void* take_mapped_cell() {
  return take_or_grow(try_take_mapped_cell, state().adding_mapped, add_mapped_slab);
}

void give_back_mapped_cell(void* cell) noexcept {
  if (cell == nullptr || mapped_memory_lost) return;
  auto* const freed = static_cast<FreeCell*>(cell);
  freed->next = free_cells.load();
  while (!free_cells.compare_exchange_weak(freed->next, freed)) {
  }
}

void* take_mapped_block(size_t bytes) {
  const auto take = [&] {
    const std::lock_guard lock(state().mutex);
    return pop_if_any(state().free_blocks[bytes]);
  };
  return take_or_grow(take, state().adding_mapped, [&] {
    char* const slab = allocate_mapped(std::max(bytes, kSlabBytes));
    for (size_t at = 0; at < kSlabBytes; at += bytes) give_back_mapped_block(slab + at, bytes);
  });
}

void give_back_mapped_block(void* block, size_t bytes) noexcept {
  const std::lock_guard lock(state().mutex);
  state().free_blocks[bytes].push_back(block);
}

Word* take_device_words(int device) {
  DeviceState& own = state_of(device);
  const auto take = [&] {
    const std::lock_guard lock(state().mutex);
    return pop_if_any(own.free_words);
  };
  return take_or_grow(take, own.adding_words, [&] { add_device_slab(device); });
}

void give_back_device_words(int device, Word* words) noexcept {
  if (words == nullptr || mapped_memory_lost) return;
  const std::lock_guard lock(state().mutex);
  state().devices[device].free_words.push_back(words);
}

std::string fetch_device_text(int device, const char* address, size_t size) try {
  const CUDAGuard guard(static_cast<DeviceIndex>(device));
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

}  // namespace c10::cuda::inline sconce::detail
