#include <c10/core/DeviceBackend.h>

namespace c10::inline sconce::detail {
namespace {

DeviceBackend* registered = nullptr;

}  // namespace

void register_cuda_backend(DeviceBackend* backend) noexcept { registered = backend; }

DeviceBackend& cuda_backend() {
  TORCH_CHECK(registered != nullptr, "CUDA is not available: this build of Sconce is CPU-only");
  return *registered;
}

bool has_cuda_device() noexcept { return registered != nullptr && registered->device_count() > 0; }

}  // namespace c10::inline sconce::detail
