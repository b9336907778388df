#include <c10/cuda/internal/device/PointerDevice.h>

#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/device/Devices.h>

#include <sys/uio.h>
#include <unistd.h>

#include <array>

namespace c10::cuda::inline sconce::detail {
namespace {

// All zero for memory that the driver does not know.
struct Whereabouts {
  unsigned type = 0;
  unsigned is_managed = 0;
  int device = 0;
  CUdeviceptr address_in_kernels = 0;

  bool is_on_one_gpu() const { return type == CU_MEMORYTYPE_DEVICE && is_managed == 0; }
};

CUresult ask_whereabouts(const void* pointer, Whereabouts& where) {
  std::array questions{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER};
  std::array<void*, 4> answers{&where.type, &where.is_managed, &where.device,
                               &where.address_in_kernels};
  return driver().cuPointerGetAttributes(questions.size(), questions.data(), answers.data(),
                                         device_address(pointer));
}

Whereabouts whereabouts_of(const void* pointer) {
  Whereabouts where;
  C10_CUDA_DRIVER_CHECK(ask_whereabouts(pointer, where));
  return where;
}

// What cudaMallocAsync returns during a capture is unknown to the driver until the graph runs.
// Unlike pageable memory, the host cannot read it.
bool may_belong_to_graph(const void* data, DeviceIndex device) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{const_cast<void*>(data), 1};
  return getCurrentCUDAStream(device).is_capturing() &&
         process_vm_readv(getpid(), &to, 1, &from, 1, 0) != 1;
}

// The CPU must work whatever state CUDA is in, and must not start it.
void check_not_on_gpu(const void* data) {
  Whereabouts where;
  if (!DriverAPI::library.is_running() || ask_whereabouts(data, where) != CUDA_SUCCESS) return;
  TORCH_CHECK(!where.is_on_one_gpu(), "the memory at ", data, " is on cuda:", where.device,
              ", not on the CPU; name its device in the options");
}

}  // namespace

Device locate_memory(const void* data, size_t bytes, Device claimed) {
  if (claimed.is_cpu()) {
    check_not_on_gpu(data);
    return claimed;
  }
  DeviceIndex device = resolve_device(claimed.index());
  const Whereabouts first = whereabouts_of(data);
  if (first.type == 0 && may_belong_to_graph(data, device)) return {kCUDA, device};
  TORCH_CHECK(first.type != 0, "the memory at ", data,
              " is neither on a GPU nor pinned; view it as a CPU tensor, and copy that");
  const Whereabouts last = whereabouts_of(static_cast<const char*>(data) + bytes - 1);
  TORCH_CHECK(last.type == first.type && last.device == first.device, "the ", bytes, " bytes at ",
              data, " run past the end of their allocation");
  if (first.is_on_one_gpu()) {
    TORCH_CHECK(!claimed.has_index() || device == first.device, "the memory at ", data,
                " is on cuda:", first.device, ", not on ", claimed);
    device = resolve_device(static_cast<DeviceIndex>(first.device));
  } else if (first.is_managed == 0) {
    const CUDAGuard guard(device);
    TORCH_CHECK(whereabouts_of(data).address_in_kernels == device_address(data),
                "the pinned memory at ", data,
                " is not mapped at that address on cuda:", int{device},
                "; view it as a CPU tensor, and copy that");
  }
  return {kCUDA, device};
}

}  // namespace c10::cuda::inline sconce::detail
