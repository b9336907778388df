#include <support/cuda/FakeState.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace sconce_test::fake_driver {
namespace {

struct Allocation {
  size_t size;
  CUmemorytype type;
  int device;
};

auto& allocations() {
  static auto& by_address = *new std::map<CUdeviceptr, Allocation, std::greater<>>;
  return by_address;
}

template <class T = char>
T* host(CUdeviceptr address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void count(const Allocation& allocation, int sign) {
  Counts& counts = state().counts;
  const bool on_device = allocation.type == CU_MEMORYTYPE_DEVICE;
  (on_device ? counts.device_allocations : counts.host_allocations) += sign;
  if (on_device) counts.device_bytes += sign * allocation.size;
}

// Mapped, so that memory which a test never touches costs nothing.
CUresult allocate(CUdeviceptr* out, size_t size, CUmemorytype type) {
  if (const CUresult status = check_unsafe_call()) return status;
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  const size_t taken = type == CU_MEMORYTYPE_DEVICE ? state().counts.device_bytes : 0;
  if (size > state().options.memory_bytes - taken) return CUDA_ERROR_OUT_OF_MEMORY;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  *out = reinterpret_cast<CUdeviceptr>(memory);
  count(allocations()[*out] = {size, type, current_device()}, 1);
  return CUDA_SUCCESS;
}

CUresult release(CUdeviceptr address) {
  const auto found = allocations().find(address);
  if (found == allocations().end()) return refuse(CUDA_ERROR_INVALID_VALUE, "not an allocation");
  if (const CUresult status = check_unsafe_call()) return status;
  finish_queued_work();
  munmap(host(address), found->second.size);
  count(found->second, -1);
  allocations().erase(found);
  return CUDA_SUCCESS;
}

void describe(CUdeviceptr address, CUpointer_attribute asked, void* out) {
  const auto entry = allocations().lower_bound(address);
  const bool known = entry != allocations().end() && address < entry->first + entry->second.size;
  if (asked == CU_POINTER_ATTRIBUTE_DEVICE_POINTER) {
    *static_cast<CUdeviceptr*>(out) = known ? address : 0;
  } else if (asked == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
    *static_cast<int*>(out) = known ? entry->second.device : CU_DEVICE_INVALID;
  } else {
    const bool is_type = asked == CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    *static_cast<unsigned*>(out) = known && is_type ? entry->second.type : 0;
  }
}

CUresult copy(void* to, const void* from, size_t size, CUstream stream) {
  return enqueue(stream, [=] { std::memmove(to, from, size); });
}

template <class T>
CUresult fill(CUdeviceptr to, T value, size_t count, CUstream stream) {
  return enqueue(stream, [=] { std::fill_n(host<T>(to), count, value); });
}

void define_allocation() {
  SCONCE_FAKE(CurrentContext, cuMemAlloc, [](CUdeviceptr* out, size_t size) {
    return allocate(out, size, CU_MEMORYTYPE_DEVICE);
  });
  SCONCE_FAKE(CurrentContext, cuMemHostAlloc, [](void** out, size_t size, auto) {
    CUdeviceptr address = 0;
    const CUresult status = allocate(&address, size, CU_MEMORYTYPE_HOST);
    *out = host(address);
    return status;
  });
  SCONCE_FAKE(LiveContext, cuMemFree, [](CUdeviceptr address) { return release(address); });
  SCONCE_FAKE(LiveContext, cuMemFreeHost,
              [](void* memory) { return release(reinterpret_cast<CUdeviceptr>(memory)); });
  SCONCE_FAKE(CurrentContext, cuMemHostGetDevicePointer, [](CUdeviceptr* out, void* memory, auto) {
    *out = reinterpret_cast<CUdeviceptr>(memory);
  });
  SCONCE_FAKE(CurrentContext, cuMemGetInfo, [](size_t* free, size_t* total) {
    *total = state().options.memory_bytes;
    *free = *total - state().counts.device_bytes;
  });
  SCONCE_FAKE(Nothing, cuPointerGetAttributes,
              [](unsigned count, CUpointer_attribute* asked, void** out, CUdeviceptr address) {
                for (unsigned i = 0; i < count; ++i) describe(address, asked[i], out[i]);
              });
}

void define_transfers() {
  SCONCE_FAKE(CurrentContext, cuMemcpyAsync, [](auto to, auto from, auto size, auto stream) {
    return copy(host(to), host(from), size, stream);
  });
  SCONCE_FAKE(CurrentContext, cuMemcpyDtoDAsync, [](auto to, auto from, auto size, auto stream) {
    return copy(host(to), host(from), size, stream);
  });
  SCONCE_FAKE(CurrentContext, cuMemcpyHtoDAsync, [](auto to, auto from, auto size, auto stream) {
    return copy(host(to), from, size, stream);
  });
  SCONCE_FAKE(CurrentContext, cuMemcpyDtoHAsync, [](auto to, auto from, auto size, auto stream) {
    return copy(to, host(from), size, stream);
  });
  SCONCE_FAKE(CurrentContext, cuMemsetD8Async, [](auto... args) { return fill(args...); });
  SCONCE_FAKE(CurrentContext, cuMemsetD16Async, [](auto... args) { return fill(args...); });
  SCONCE_FAKE(CurrentContext, cuMemsetD32Async, [](auto... args) { return fill(args...); });
  SCONCE_FAKE(CurrentContext, cuStreamBatchMemOp, [](auto, auto count, auto* operations, auto) {
    for (unsigned i = 0; i < count; ++i) {
      const auto& write = operations[i].writeValue;
      __atomic_store_n(host<uint64_t>(write.address), write.value64, __ATOMIC_RELEASE);
    }
  });
  SCONCE_FAKE(CurrentContext, cuStreamWriteValue32, [](auto stream, auto to, auto value, auto) {
    return enqueue(stream, [=] { __atomic_store_n(host<uint32_t>(to), value, __ATOMIC_RELEASE); });
  });
  SCONCE_FAKE(CurrentContext, cuStreamWriteValue64, [](auto stream, auto to, auto value, auto) {
    return enqueue(stream, [=] { __atomic_store_n(host<uint64_t>(to), value, __ATOMIC_RELEASE); });
  });
}

}  // namespace

void define_memory() {
  define_allocation();
  define_transfers();
}

}  // namespace sconce_test::fake_driver
