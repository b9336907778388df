// A kernel from source must not be launched on the stand-ins of at::fuse, which have no memory.

#include <ATen/ATen.h>
#include <ATen/Fuse.h>
#include <ATen/cuda/ElementwiseKernel.h>

#include <support/FakeDriver.h>
#include <support/Throws.h>

namespace {

TEST(ElementwiseKernel, CannotBeFused) {
  SCONCE_ON_FAKE_DRIVER();
  const at::cuda::ElementwiseKernel same("template <class T> T same(T x) { return x; }", "same");
  const auto fused = at::fuse([&](const at::Tensor& x) { return same({x})[0]; });
  EXPECT_ERROR(c10::Error, fused(at::empty({4}, at::kCUDA)), "same cannot be fused");
  EXPECT_EQ(sconce_test::fake_driver::counts().launches, 0);
}

}  // namespace
