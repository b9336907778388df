// Sconce's own matrix kernels: that they compile, and that every variant is right.

#include <ATen/native/common/Allocate.h>
#include <ATen/native/conv/ConvGeometry.h>
#include <ATen/native/cuda/matmul/HopperTuning.h>
#include <ATen/native/cuda/matmul/KernelSources.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>

#include <support/CompileKernel.h>

#include <set>

#include "../Support.h"

namespace sconce_test {
namespace {

using namespace at::native;
using namespace at::native::cuda;
using at::Tensor;

TEST(MatrixKernels, PortableOnesCompileEverywhere) {
  for (const KernelSource& source :
       {pause_source(), skinny_source(at::kBFloat16, 16, 8), small_gemm_source(at::kHalf),
        generic_gemm_source(at::kChar), repair_conv_source(at::kHalf, ConvPass::Forward),
        generic_conv_source(at::kHalf, ConvPass::InputGradient)}) {
    EXPECT_TRUE(compiles_everywhere(source));
  }
}

TEST(MatrixKernels, TheOthersCompileForHopper) {
  for (const KernelSource& source :
       {tiled_source(at::kHalf, {2, 1, 2, 128}, false),
        tiled_source(at::kBFloat16, {1, 2, 1, 256}, true), split_source(at::kHalf, {32}),
        few_channels_source(at::kHalf, {3, 7, 7, 2, 2, 4}),
        few_channels_source(at::kBFloat16, {8, 1, 3, 2, 1, 2}), skinny_source(at::kHalf, 1, 4),
        generic_gemm_source(at::kBFloat16),
        repair_conv_source(at::kDouble, ConvPass::InputGradient),
        repair_conv_source(at::kBFloat16, ConvPass::Forward),
        repair_conv_source(at::kFloat, ConvPass::Forward),
        generic_conv_source(at::kLong, ConvPass::Forward),
        generic_conv_source(at::kDouble, ConvPass::WeightGradient)}) {
    EXPECT_FALSE(at::cuda::jit::compile(source, 90).image.empty());
  }
}

TEST(HopperTuning, SplitsOnlyWhatCannotFillTheCard) {
  EXPECT_GT(rank_hopper_variants({49, 512, 72}, 132).front().split, 1);
  EXPECT_EQ(rank_hopper_variants({12544, 256, 36}, 132).front().tile.rows(),
            192);  // Exactly one wave.
  for (const HopperVariant& variant : rank_hopper_variants({49, 511, 72, false}, 132))
    EXPECT_EQ(variant.split, 0);
  for (const HopperVariant& variant : rank_hopper_variants({49, 64, 3}, 132))
    EXPECT_LE(variant.split, 3);
}

class EveryCandidate : public testing::Test {
 protected:
  static constexpr PlanOptions kAll{.timed = true};
  static constexpr int64_t kMargin = 4096;

  void SetUp() override { SCONCE_NEEDS_GPU(); }

  static Tensor upload(const Tensor& exact, at::ScalarType dtype) {
    return as_dtype(exact, dtype).to(at::kCUDA);
  }

  // Each candidate writes between sentinels.
  template <class Problem>
  void check(const Candidates& candidates, const Problem& problem, const Tensor& buffer,
             const Tensor& exact) {
    const Tensor wanted =
        upload(at::constant_pad_nd(exact.flatten(), {kMargin, kMargin}, 99), buffer.scalar_type());
    for (const Candidate& candidate : candidates) {
      buffer.fill_(99);
      const Runner run = candidate.build();
      if (!run) continue;
      run(&problem);
      EXPECT_TRUE(at::equal(buffer, wanted)) << candidate.name;
      names_.insert(candidate.name);
    }
  }

  void check_product(at::ScalarType dtype, int64_t m, int64_t n, int64_t k, bool adds) {
    SCOPED_TRACE(c10::str(dtype, " ", m, "x", n, "x", k));
    const Tensor exact[] = {whole_numbers({m, k}), whole_numbers({n, k}), whole_numbers({n}),
                            whole_numbers({m, n}) * (adds ? 1 : 0)};
    const Tensor on_gpu[] = {upload(exact[0], dtype), upload(exact[1], dtype),
                             upload(exact[2], dtype), upload(exact[3], dtype)};
    const Tensor buffer = at::empty({m * n + 2 * kMargin}, on_gpu[0].options());
    const GemmProblem problem{.dtype = dtype,
                              .m = m,
                              .n = n,
                              .k = k,
                              .a = {raw_data(on_gpu[0]), k},
                              .b = {raw_data(on_gpu[1]), k, 0, true},
                              .out = {raw_data(buffer[kMargin]), n},
                              .addend = adds ? Matrix{raw_data(on_gpu[3]), n} : Matrix{},
                              .bias = raw_data(on_gpu[2]),
                              .activation = Activation::Relu};
    const Tensor result = (at::linear(exact[0], exact[1], exact[2]) + exact[3]).relu();
    using List = Candidates (*)(const GemmProblem&, PlanOptions);
    for (const List list : std::initializer_list<List>{skinny_candidates, small_candidates,
                                                       hopper_candidates, generic_candidates}) {
      check(list(problem, kAll), problem, buffer, result);
    }
    if (!with_libraries_) return;
    check(padded_candidates(problem, kAll), problem, buffer, result);
    check(cublaslt_candidates(problem, kAll), problem, buffer, result);
  }

  void check_convolution(at::ScalarType dtype, at::IntArrayRef sizes, at::IntArrayRef filter,
                         const ConvArguments& arguments, bool adds) {
    SCOPED_TRACE(c10::str(dtype, sizes, filter));
    const Tensor x = channels_last(whole_numbers(sizes));
    const Tensor weight = channels_last(whole_numbers(filter));
    const Tensor bias = whole_numbers({filter[0]});
    const ConvGeometry geometry(x, weight, arguments);
    const Tensor z = channels_last(whole_numbers(geometry.result_sizes) * (adds ? 1 : 0));
    const Tensor result = at::fused_convolution(x, weight, bias, z, arguments.stride,
                                                arguments.padding, arguments.dilation, 1, "relu");
    const Tensor on_gpu[] = {upload(x, dtype), upload(weight, dtype), upload(bias, dtype),
                             upload(z, dtype)};
    const Tensor buffer = at::empty({z.numel() + 2 * kMargin}, on_gpu[0].options());
    const ConvProblem problem{ConvPass::Forward,   dtype,
                              geometry.shape,      raw_data(on_gpu[0]),
                              raw_data(on_gpu[1]), raw_data(buffer[kMargin]),
                              raw_data(on_gpu[2]), adds ? raw_data(on_gpu[3]) : nullptr,
                              Activation::Relu};
    const Tensor wanted = result.permute({0, 2, 3, 1});
    check(few_channels_candidates(problem, kAll), problem, buffer, wanted);
    check(hopper_candidates(problem, kAll), problem, buffer, wanted);
    if (with_libraries_) check(padded_candidates(problem, kAll), problem, buffer, wanted);
  }

  void expect_covered(std::initializer_list<const char*> names) const {
    for (const char* name : names)
      EXPECT_TRUE(!is_hopper() || names_.contains(name)) << name << " never ran";
  }

  std::set<std::string> names_;
  bool with_libraries_ = true;
};

TEST_F(EveryCandidate, OfSmallProducts) {
  check_product(at::kHalf, 1, 1003, 1096, false);
  check_product(at::kBFloat16, 13, 40, 2056, false);
  check_product(at::kHalf, 70, 136, 4104, true);
  check_product(at::kBFloat16, 35, 21, 83, true);
  expect_covered({"warps", "8 warps", "4 warps", "64x64 split 8"});
}

// For racecheck, under which a call of cuBLASLt faults.
TEST_F(EveryCandidate, ThatCallsNoLibrary) {
  with_libraries_ = false;
  check_product(at::kBFloat16, 13, 40, 2056, false);
  check_product(at::kBFloat16, 35, 21, 83, true);
  check_product(at::kHalf, 70, 136, 520, true);
  check_convolution(at::kHalf, {2, 3, 21, 150}, {72, 3, 7, 7}, {{2}, {3, 2}, {1}}, false);
  expect_covered({"warps", "8 warps", "2 rows"});
}

TEST_F(EveryCandidate, OfLargeProducts) {
  check_product(at::kHalf, 4100, 2056, 328, true);
  check_product(at::kBFloat16, 700, 5003, 136, false);
  check_product(at::kHalf, 1030, 1027, 259, true);
  expect_covered({"128x128 alternating", "192x128 together", "to 16 bytes"});
}

TEST_F(EveryCandidate, OfConvolutions) {
  check_convolution(at::kHalf, {3, 72, 19, 23}, {88, 72, 3, 2}, {{1, 2}, {2, 0}, {2, 3}}, true);
  check_convolution(at::kHalf, {40, 64, 31, 33}, {64, 64, 3, 3}, {{1}, {1}, {1}}, true);
  check_convolution(at::kHalf, {2, 64, 5, 4}, {8, 64, 1, 1}, {{3}, {2}, {1}}, false);
  expect_covered({"128x64 alternating", "64x32 split 1"});
}

TEST_F(EveryCandidate, OfConvolutionsWithFewChannels) {
  check_convolution(at::kHalf, {16, 3, 75, 150}, {72, 3, 7, 7}, {{2}, {3, 2}, {1}}, false);
  check_convolution(at::kBFloat16, {2, 5, 9, 70}, {16, 5, 2, 3}, {{2, 1}, {0, 1}, {1}}, false);
  expect_covered({"4 rows", "2 rows", "channels"});
}

}  // namespace
}  // namespace sconce_test
