#include <ATen/native/cuda/resample/ResamplePolicy.h>

#include <support/numeric/Policies.h>

namespace numeric_test {
namespace {

using namespace at::native;
using namespace at::native::cuda;

auto plan_doubling(int64_t images, int64_t output_width, int64_t channels) {
  const at::math::ResampleAxis axis{output_width / 2, output_width, 0.5, 0.5};
  return plan_resampling({ResampleFilter::Linear,
                          at::kHalf,
                          2,
                          address(),
                          address(),
                          {images, {}, axis, axis, channels}},
                         kHopper);
}

TEST(ResamplePolicy, StoresVectorsWhereTheRowsAllow) {
  const auto strip = [](int64_t output_width, int64_t channels) {
    const ResampleVariant variant = plan_doubling(8, output_width, channels).variant;
    return std::pair(variant.kind, int{variant.width});
  };
  EXPECT_EQ(strip(127, 64), std::pair(StripKind::Channels, 8));
  EXPECT_EQ(strip(128, 1), std::pair(StripKind::Adjacent, 8));
  EXPECT_EQ(strip(128, 3), std::pair(StripKind::Adjacent, 8));
  EXPECT_EQ(strip(127, 1), std::pair(StripKind::Spread, 4));
}

TEST(ResamplePolicy, BandsAndIndicesGrowWithTheJob) {
  EXPECT_EQ(plan_doubling(1, 128, 64).args.band_rows, 1);
  EXPECT_EQ(plan_doubling(2000, 128, 64).args.band_rows, 16);
  EXPECT_FALSE(plan_doubling(2000, 128, 64).variant.wide_index);
  EXPECT_TRUE(plan_doubling(2048, 128, 64).variant.wide_index);
  RandomSizes size;
  for (int i = 0; i < 200; ++i)
    expect_launchable(plan_doubling(size(8), 2 + size(9), size(6)).config);
}

TEST(ResampleKernels, Compile) {
  using enum ResampleFilter;
  expect_compiles<ResampleVariant>({
      {Nearest, 2, at::kByte, 16, StripKind::Adjacent, false},
      {Linear, 3, at::kBFloat16, 8, StripKind::Channels, false},
      {Cubic, 2, at::kDouble, 2, StripKind::Spread, true},
  });
  expect_compiles<SmoothVariant>({{SmoothCubic, at::kHalf, at::kFloat, {8, true}, false}});
  expect_compiles<SmoothRowsVariant>({{SmoothLinear, at::kBFloat16, 8}});
  expect_compiles<GridSampleVariant>({
      {Linear, 2, at::kHalf, 8, false},
      {Nearest, 3, at::kFloat, 1, true},
  });
}

}  // namespace
}  // namespace numeric_test
