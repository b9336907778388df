// Linked into every test, so that the kernel which an op runs never depends on timing. Under
// SCONCE_GENERAL_KERNELS=1 the same tests run the general ones.

#include <ATen/cuda/JitCache.h>

namespace {

[[maybe_unused]] const bool chosen = [] {
  using at::cuda::KernelChoice;
  if (at::cuda::kernel_choice() == KernelChoice::FirstReady)
    at::cuda::set_kernel_choice(KernelChoice::Specialised);
  return true;
}();

}  // namespace
