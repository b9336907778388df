#include <ATen/native/index/Search.h>

#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/index/Search.h>
#include <ATen/native/cuda/index/kernels/SearchArgs.h>

namespace at::inline sconce::native::cuda {

KernelSource kernel_source(const SearchVariant& variant) {
  return at::cuda::jit::instantiate("index/kernels/Search.cuh", "search_lines",
                                    {c10::detail::cpp_name(variant.dtype)});
}

void run(const SearchProblem& problem) {
  const math::Search& search = problem.search;
  CurrentDevice().launch(SearchVariant{problem.dtype},
                         {.grid = sizing::dim3_of(sizing::groups_of(search.count, kSearchThreads)),
                          .block = {kSearchThreads},
                          .dependent = true},
                         SearchArgs{search, Divider::by(search.values_per_line)});
}

}  // namespace at::inline sconce::native::cuda
