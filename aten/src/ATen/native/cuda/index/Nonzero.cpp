#include <ATen/native/index/Nonzero.h>

#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/native/cuda/index/Nonzero.h>
#include <ATen/native/cuda/index/kernels/NonzeroArgs.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

namespace at::inline sconce::native::cuda {

static_assert(kNonzeroThreads * kNonzeroItemsPerThread == NonzeroProblem::kTile);

at::cuda::jit::KernelSource kernel_source(const NonzeroVariant& variant) {
  return at::cuda::jit::instantiate("index/kernels/Nonzero.cuh", "nonzero_tiles",
                                    {variant.writes ? "true" : "false"});
}

void run(const NonzeroProblem& problem) {
  const NonzeroVariant variant{problem.positions != nullptr};
  c10::cuda::launch(at::cuda::jit::get_kernel(c10::cuda::current_device(), variant),
                    {.grid = {static_cast<unsigned>(problem.tiles())},
                     .block = {kNonzeroThreads},
                     .dependent = true},
                    NonzeroArgs{problem.mask, problem.size, problem.counts, problem.positions});
}

}  // namespace at::inline sconce::native::cuda
