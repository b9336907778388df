#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAException.h>

#include <support/Gpu.h>

namespace {

template <class T>
__global__ void positive_maximum(T* pair) {
  const T larger = pair[0] < pair[1] ? pair[1] : pair[0];
  pair[0] = larger > 0 && 0.5 != larger ? larger : T(0);
}

TEST(HalfInKernels, ComparesWithItselfAndWithNumbers) {
  SCONCE_NEEDS_GPU();
  for (const at::ScalarType dtype : {at::kHalf, at::kBFloat16}) {
    const at::Tensor pair = at::tensor({-1, 2}, at::dtype(dtype).device(at::kCUDA));
    AT_DISPATCH_REDUCED_FLOATING_TYPES(dtype, "maximum", [&] {
      positive_maximum<<<1, 1, 0, at::cuda::getCurrentCUDAStream()>>>(pair.data_ptr<scalar_t>());
    });
    C10_CUDA_KERNEL_LAUNCH_CHECK();
    EXPECT_EQ(pair[0].item<float>(), 2);
  }
}

}  // namespace
