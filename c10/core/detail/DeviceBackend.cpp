#include <c10/core/detail/DeviceBackend.h>

namespace c10::detail::inline sconce {
namespace {

DeviceBackend* registered = nullptr;

}  // namespace

void register_cuda_backend(DeviceBackend* backend) noexcept { registered = backend; }

DeviceBackend& cuda_backend() {
  TORCH_CHECK(registered != nullptr, "CUDA is not available: this build of Sconce is CPU-only");
  return *registered;
}

bool has_cuda_device() noexcept { return registered != nullptr && registered->device_count() > 0; }

Device locate_memory(const void* data, size_t bytes, Device claimed) {
  const bool concerns_cuda = claimed.is_cuda() || (claimed.is_cpu() && registered != nullptr);
  if (concerns_cuda && bytes > 0) return cuda_backend().locate(data, bytes, claimed);
  if (claimed.is_cuda() && !claimed.has_index()) claimed.set_index(cuda_backend().current_device());
  return claimed;
}

}  // namespace c10::detail::inline sconce
