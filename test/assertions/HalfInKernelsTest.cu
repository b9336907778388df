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

__global__ void quantise(c10::Float8_e4m3fn* out, float value) {
  const float largest = std::numeric_limits<c10::Float8_e4m3fn>::max();
  out[0] = fminf(value, largest);
  out[1] = out[0] / 4 - out[0];
}

TEST(Float8InKernels, ConvertsAndComputes) {
  SCONCE_NEEDS_GPU();
  const at::Tensor out = at::empty(2, at::dtype(at::kFloat8_e4m3fn).device(at::kCUDA));
  quantise<<<1, 1, 0, at::cuda::getCurrentCUDAStream()>>>(out.data_ptr<c10::Float8_e4m3fn>(), 1000);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  EXPECT_EQ(out[0].item<float>(), 448);
  EXPECT_EQ(out[1].item<float>(), -320);
}

}  // namespace
