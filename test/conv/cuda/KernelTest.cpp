// Sconce's own kernels for convolutions: that they compile, and that every variant is right.

#include <ATen/native/common/Allocate.h>
#include <ATen/native/conv/ConvGeometry.h>
#include <ATen/native/cuda/conv/KernelSources.h>
#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/matmul/Activation.h>

#include <matmul/cuda/EveryCandidate.h>
#include <support/CompileKernel.h>

namespace sconce_test {
namespace {

using namespace at::native;
using namespace at::native::cuda;

TEST(ConvolutionKernels, PortableOnesCompileEverywhere) {
  EXPECT_TRUE(compiles_everywhere(
      repair_conv_source(at::kHalf, parse_activation("relu", at::kHalf), ConvPass::Forward)));
  EXPECT_TRUE(compiles_everywhere(generic_conv_source(at::kHalf, ConvPass::InputGradient)));
  EXPECT_TRUE(compiles_everywhere(depthwise_source(
      at::kBFloat16, parse_activation("silu", at::kBFloat16), {4, 2, 3, 3, 2, 2, true, false})));
}

TEST(ConvolutionKernels, TheOthersCompileForHopper) {
  for (const KernelSource& source :
       {few_channels_source(at::kHalf, nullptr, {3, 7, 7, 2, 2, 4}),
        few_channels_source(at::kBFloat16, parse_activation("silu", at::kBFloat16),
                            {8, 1, 3, 2, 1, 2}),
        repair_conv_source(at::kDouble, nullptr, ConvPass::InputGradient),
        repair_conv_source(at::kBFloat16, nullptr, ConvPass::WeightGradient),
        repair_conv_source(at::kFloat, parse_activation("gelu_tanh", at::kFloat),
                           ConvPass::Forward),
        generic_conv_source(at::kLong, ConvPass::InputGradient),
        generic_conv_source(at::kChar, ConvPass::Forward),
        generic_conv_source(at::kDouble, ConvPass::WeightGradient)}) {
    EXPECT_FALSE(at::cuda::jit::compile(source, 90).image.empty());
  }
}

class EveryConvolutionCandidate : public EveryCandidate {
 protected:
  void check_convolution(at::ScalarType dtype, at::IntArrayRef sizes, at::IntArrayRef filter,
                         const ConvArguments& arguments, bool adds, bool is_channels_last = true) {
    SCOPED_TRACE(c10::str(dtype, sizes, filter));
    const auto arranged = [&](const Tensor& t) { return is_channels_last ? channels_last(t) : t; };
    const Tensor x = arranged(whole_numbers(sizes));
    const Tensor weight = arranged(whole_numbers(filter));
    const Tensor bias = whole_numbers({filter[0]});
    const ConvGeometry geometry(x, weight, arguments);
    const Tensor z = arranged(whole_numbers(geometry.result_sizes) * (adds ? 1 : 0));
    const Tensor result =
        at::fused_convolution(x, weight, bias, z, arguments.stride, arguments.padding,
                              arguments.dilation, arguments.groups, "relu");
    const Tensor on_gpu[] = {upload(x, dtype), upload(weight, dtype), upload(bias, dtype),
                             upload(z, dtype)};
    const Tensor buffer = at::empty({z.numel() + 2 * kMargin}, on_gpu[0].options());
    const ConvProblem problem{ConvPass::Forward,
                              dtype,
                              geometry.shape,
                              raw_data(on_gpu[0]),
                              raw_data(on_gpu[1]),
                              raw_data(buffer[kMargin]),
                              raw_data(on_gpu[2]),
                              adds ? raw_data(on_gpu[3]) : nullptr,
                              activation_of(FunctorId::Relu, dtype)};
    const Tensor wanted = is_channels_last ? result.permute({0, 2, 3, 1}) : result;
    check(depthwise_candidates(problem, kAll), problem, buffer, wanted);
    check(few_channels_candidates(problem, kAll), problem, buffer, wanted);
    const Tensor planes = on_gpu[0].contiguous();
    PlanarInputProblem planar{problem};
    planar.rest.input = raw_data(planes);
    check(few_planes_candidates(planar, kAll), planar, buffer, wanted);
    check(hopper_candidates(problem, kAll), problem, buffer, wanted);
    if (!with_libraries_) return;
    check(padded_candidates(problem, kAll), problem, buffer, wanted);
    check(patch_candidates(problem, kAll), problem, buffer, wanted);
  }
};

// For racecheck.
TEST_F(EveryConvolutionCandidate, ThatCallsNoLibrary) {
  with_libraries_ = false;
  check_convolution(at::kHalf, {2, 3, 21, 150}, {72, 3, 7, 7}, {{2}, {3, 2}, {1}}, false);
  check_convolution(at::kHalf, {2, 24, 9, 11}, {24, 1, 3, 3}, {{1}, {1}, {1}, 24}, false);
  expect_covered({"2 rows", "4 lanes"});
}

TEST_F(EveryConvolutionCandidate, OfConvolutions) {
  check_convolution(at::kHalf, {3, 72, 19, 23}, {88, 72, 3, 2}, {{1, 2}, {2, 0}, {2, 3}}, true);
  check_convolution(at::kHalf, {40, 64, 31, 33}, {64, 64, 3, 3}, {{1}, {1}, {1}}, true);
  check_convolution(at::kHalf, {2, 64, 5, 4}, {8, 64, 1, 1}, {{3}, {2}, {1}}, false);
  expect_covered({"128x64 alternating", "64x32 split 1"});
}

TEST_F(EveryConvolutionCandidate, OfConvolutionsWithFewChannels) {
  check_convolution(at::kHalf, {16, 3, 75, 150}, {72, 3, 7, 7}, {{2}, {3, 2}, {1}}, false);
  check_convolution(at::kBFloat16, {2, 5, 9, 70}, {16, 5, 2, 3}, {{2, 1}, {0, 1}, {1}}, false);
  expect_covered({"4 rows", "2 rows", "channels"});
}

TEST_F(EveryConvolutionCandidate, OfConvolutionsByChannel) {
  for (const bool last : {true, false}) {
    check_convolution(at::kHalf, {3, 520, 9, 11}, {520, 1, 3, 3}, {{1}, {1}, {1}, 520}, true, last);
    check_convolution(at::kBFloat16, {2, 6, 37, 30}, {6, 1, 5, 5}, {{2}, {2, 0}, {1}, 6}, false,
                      last);
    check_convolution(at::kHalf, {2, 131, 15, 16}, {131, 1, 7, 7}, {{1}, {3}, {1}, 131}, true,
                      last);
    check_convolution(at::kFloat, {40, 12, 2, 3}, {12, 1, 1, 4}, {{2, 1}, {3, 5}, {1}, 12}, true,
                      last);
  }
  expect_covered({"1 lanes", "2 lanes", "4 lanes"});
}

TEST_F(EveryConvolutionCandidate, OfConvolutionsOverPatches) {
  for (const bool last : {true, false})
    check_convolution(at::kHalf, {3, 3, 30, 43}, {24, 3, 7, 14}, {{7, 14}, {0}, {1}}, last, last);
  expect_covered({"as rows"});
}

}  // namespace
}  // namespace sconce_test
