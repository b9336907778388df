// Sconce's own kernels for products: that they compile, and that every variant is right.

#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/matmul/HopperTuning.h>
#include <ATen/native/cuda/matmul/KernelSources.h>
#include <ATen/native/cuda/matmul/QuantizedRoutes.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/cuda/matmul/StreamedPolicy.h>
#include <ATen/native/cuda/matmul/SwappedPolicy.h>
#include <ATen/native/matmul/Activation.h>

#include <matmul/cuda/EveryCandidate.h>
#include <support/CompileKernel.h>

namespace sconce_test {
namespace {

using namespace at::native;
using namespace at::native::cuda;

TEST(ProductKernels, PortableOnesCompileEverywhere) {
  for (const KernelSource& source :
       {pause_source(), census_source(at::kHalf),
        skinny_source(at::kBFloat16, parse_activation("gelu", at::kBFloat16), 16, 8),
        quantized_source(at::kBFloat16, nullptr, 4, 1),
        small_gemm_source(at::kHalf, parse_activation("relu", at::kHalf)),
        thin_source(at::kHalf, parse_activation("silu", at::kHalf), 2, true),
        generic_gemm_source(at::kChar, parse_activation("relu", at::kChar))}) {
    EXPECT_TRUE(compiles_everywhere(source));
  }
}

TEST(ProductKernels, TheOthersCompileForHopper) {
  for (const KernelSource& source :
       {tiled_source(at::kHalf, nullptr, {2, 1, 2, 128, 2}, false),
        tiled_source(at::kBFloat16, parse_activation("gelu", at::kBFloat16), {1, 2, 1, 256}, true),
        split_source(at::kHalf, parse_activation("silu", at::kHalf), {32}),
        skinny_source(at::kHalf, nullptr, 1, 4), generic_gemm_source(at::kBFloat16, nullptr),
        generic_gemm_source(at::kByte, parse_activation("neg", at::kByte)),
        quantized_source(at::kHalf, parse_activation("silu", at::kHalf), 8, 4),
        kernel_source(
            StreamedVariant{parse_activation("silu", at::kHalf), at::kHalf, true, 4, 16, 16}),
        kernel_source(StreamedVariant{nullptr, at::kBFloat16, false, 16, 8, 8}),
        kernel_source(SwappedVariant{parse_activation("silu", at::kHalf), at::kHalf, 4, 64}),
        kernel_source(SwappedVariant{nullptr, at::kBFloat16, 8, 48}),
        kernel_source(SwappedVariant{nullptr, at::kBFloat16, 16, 16}),
        kernel_source(DequantizeVariant{at::kHalf, 4}),
        kernel_source(DequantizeVariant{at::kFloat, 8}), census_source(at::kBFloat16),
        census_source(at::kDouble)}) {
    EXPECT_FALSE(at::cuda::jit::compile(source, 90).image.empty());
  }
}

std::vector<HopperVariant> variants_of(const ConvShape& s) {
  return rank_hopper_variants({at::kHalf, s, s.in_channels, s.in_channels, s.out_channels,
                               s.out_channels % 8 == 0, nullptr, false},
                              132);
}

TEST(HopperTuning, SplitsOnlyWhatCannotFillTheCard) {
  const auto ranked = [](int64_t rows, int64_t columns, int64_t steps) {
    const ConvShape shape{.batch = rows, .in_channels = 64 * steps, .out_channels = columns};
    return variants_of(shape);
  };
  EXPECT_GT(ranked(49, 512, 72).front().split, 1);
  EXPECT_EQ(ranked(12544, 256, 36).front().tile.rows(), 192);  // Exactly one wave.
  for (const HopperVariant& variant : ranked(49, 511, 72)) EXPECT_EQ(variant.split, 0);
  for (const HopperVariant& variant : ranked(49, 64, 3)) EXPECT_LE(variant.split, 3);
}

TEST(HopperTuning, LeavesFewRaggedChannelsToTheLibrary) {
  const ConvAxis axis{.in = 200, .out = 200, .filter = 3, .padding = 1};
  const ConvShape shape{
      .batch = 8, .in_channels = 24, .out_channels = 24, .height = axis, .width = axis};
  EXPECT_LT(library_cost(shape, nullptr, 132).microseconds(),
            variants_of(shape).front().cost.microseconds());
}

class EveryProductCandidate : public EveryCandidate {
 protected:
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
                              .activation = activation_of(FunctorId::Relu, dtype)};
    const Tensor result = (at::linear(exact[0], exact[1], exact[2]) + exact[3]).relu();
    for (const auto list :
         {skinny_candidates, small_candidates, hopper_candidates, generic_candidates}) {
      check(list(problem, kAll), problem, buffer, result);
    }
    if (!with_libraries_) return;
    check(padded_candidates(problem, kAll), problem, buffer, result);
    check(cublaslt_candidates(problem, kAll), problem, buffer, result);
  }
};

TEST_F(EveryProductCandidate, OfSmallProducts) {
  check_product(at::kHalf, 1, 1003, 1096, false);
  check_product(at::kBFloat16, 13, 40, 2056, false);
  check_product(at::kHalf, 70, 136, 4104, true);
  check_product(at::kBFloat16, 35, 21, 83, true);
  expect_covered({"warps", "8 warps", "4 warps", "64x64 split 8", "64x64 split 4 in pairs"});
}

// For racecheck, under which a call of cuBLASLt faults.
TEST_F(EveryProductCandidate, ThatCallsNoLibrary) {
  with_libraries_ = false;
  check_product(at::kBFloat16, 13, 40, 2056, false);
  check_product(at::kBFloat16, 35, 21, 83, true);
  check_product(at::kHalf, 70, 136, 520, true);
  expect_covered({"warps", "8 warps"});
}

TEST_F(EveryProductCandidate, OfThinProducts) {
  with_libraries_ = false;
  check_product(at::kHalf, 2051, 72, 24, true);
  check_product(at::kBFloat16, 333, 8, 72, false);
  check_product(at::kHalf, 17, 40, 192, true);
  expect_covered({"thin"});
}

TEST_F(EveryProductCandidate, OfLargeProducts) {
  check_product(at::kHalf, 4100, 2056, 328, true);
  check_product(at::kBFloat16, 700, 5003, 136, false);
  check_product(at::kHalf, 1030, 1027, 259, true);
  expect_covered(
      {"128x128 alternating", "128x128 alternating in pairs", "192x128 together", "to 16 bytes"});
}

}  // namespace
}  // namespace sconce_test
