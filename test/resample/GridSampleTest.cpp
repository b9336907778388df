#include <support/Differential.h>
#include <support/Throws.h>
#include <support/numeric/Fixture.h>

namespace numeric_test {
namespace {

using sconce_test::check_against_float64;
using sconce_test::close;
using sconce_test::kFloatTypes;
using sconce_test::Tensors;

TEST_ON_EACH_DEVICE(GridSample);

constexpr int64_t kBilinear = 0;
constexpr int64_t kNearest = 1;
constexpr int64_t kBicubic = 2;
constexpr int64_t kZeros = 0;
constexpr int64_t kBorder = 1;
constexpr int64_t kReflection = 2;

/// Samples the row 10, 20, 30, 40 at these places, in pixels.
Tensor sample_row(const Doubles& pixels, int64_t mode, int64_t padding, bool align_corners) {
  Doubles points;
  for (const double x : pixels)
    points.insert(points.end(), {align_corners ? x / 1.5 - 1 : (x + 0.5) / 2 - 1, 0});
  const auto options = at::device(GridSample::GetParam()).dtype(at::kFloat);
  return at::grid_sampler(at::arange(10, 50, 10, options).view({1, 1, 1, 4}),
                          at::tensor(points, options).view({1, 1, -1, 2}), mode, padding,
                          align_corners);
}

TEST_P(GridSample, EachPadding) {
  const Doubles pixels = {-1.5, -0.25, 1.5, 3.75, 9};
  EXPECT_TRUE(is_close(sample_row(pixels, kBilinear, kZeros, false), {0, 7.5, 25, 10, 0}));
  EXPECT_TRUE(is_close(sample_row(pixels, kBilinear, kBorder, false), {10, 10, 25, 40, 40}));
  EXPECT_TRUE(is_close(sample_row(pixels, kBilinear, kReflection, false), {15, 10, 25, 40, 20}));
  EXPECT_TRUE(is_close(sample_row(pixels, kBilinear, kReflection, true), {25, 12.5, 25, 32.5, 40}));
  EXPECT_TRUE(
      is_close(sample_row({-0.5, 0.5, 1.5, 3.5}, kNearest, kZeros, false), {10, 10, 30, 0}));
  // The weights half-way between pixels are -3, 19, 19 and -3, over 32.
  EXPECT_TRUE(is_close(sample_row({0.5}, kBicubic, kZeros, false), {480. / 32}));
  EXPECT_TRUE(is_close(sample_row({0.5}, kBicubic, kBorder, false), {450. / 32}));
  EXPECT_TRUE(is_close(sample_row({0.5}, kBicubic, kReflection, true), {420. / 32}));
}

TEST_P(GridSample, WildCoordinatesStayInBounds) {
  const Doubles pixels = {1e30, -1e30, INFINITY, -INFINITY, NAN};
  for (const int64_t mode : {kBilinear, kNearest, kBicubic})
    EXPECT_TRUE(is_close(sample_row(pixels, mode, kZeros, false), Doubles(5, 0)));
  EXPECT_TRUE(is_close(sample_row(pixels, kBilinear, kBorder, false), {40, 10, 40, 10, 10}));
  for (const double value : values_of(sample_row(pixels, kNearest, kReflection, false)))
    EXPECT_TRUE(value >= 10 && value <= 40) << value;
}

TEST_P(GridSample, AnIdentityGridResizes) {
  const auto grid = [&](const Sizes& size) {
    const int64_t rank = std::ssize(size) - 2;
    const Tensor theta = at::eye(rank, rank + 1, options()).expand({size[0], -1, -1});
    return at::affine_grid_generator(theta, size, false);
  };
  const Tensor images = random({2, 3, 5, 7});
  const Tensor points = grid({2, 3, 9, 11});
  EXPECT_TRUE(close(at::grid_sampler_2d(images, points, kBilinear, kBorder, false),
                    at::upsample_bilinear2d(images, {9, 11}, false), 4));
  EXPECT_TRUE(close(at::grid_sampler_2d(images, points, kBicubic, kBorder, false),
                    at::upsample_bicubic2d(images, {9, 11}, false), 4));
  const Tensor volumes = random({2, 2, 3, 4, 5});
  EXPECT_TRUE(close(at::grid_sampler_3d(volumes, grid({2, 2, 4, 3, 7}), kBilinear, kBorder, false),
                    at::upsample_trilinear3d(volumes, {4, 3, 7}, false), 4));
}

TEST_P(GridSample, DtypesAndLayouts) {
  for (const at::ScalarType dtype : kFloatTypes) {
    for (const int64_t mode : {kBilinear, kNearest, kBicubic}) {
      const auto sample = [&](Tensors x) { return at::grid_sampler(x[0], x[1], mode, mode, true); };
      check_against_float64(
          GetParam(), {at::randn({2, 24, 3, 5}, dtype), at::randn({2, 3, 7, 2}, dtype)}, sample, 4);
      if (mode == kBicubic) continue;
      check_against_float64(GetParam(),
                            {at::randn({2, 3, 3, 2, 5}, dtype), at::randn({2, 2, 3, 2, 3}, dtype)},
                            sample, 4);
    }
  }
}

TEST_P(GridSample, AffineGrid) {
  const Tensor theta = at::tensor({1, 2, 3, 4, 5, 6}, options()).view({1, 2, 3});
  EXPECT_TRUE(
      is_close(at::affine_grid_generator(theta, {1, 1, 2, 2}, true), {0, -3, 2, 5, 4, 7, 6, 15}));
  EXPECT_TRUE(is_close(at::affine_grid_generator(theta, {1, 1, 1, 2}, false), {2.5, 4, 3.5, 8}));
  for (const at::ScalarType dtype : kFloatTypes) {
    check_against_float64(GetParam(), {at::randn({2, 3, 4}, dtype)}, [](Tensors x) {
      return at::affine_grid_generator(x[0], {2, 1, 3, 1, 5}, true);
    });
  }
}

TEST_P(GridSample, NamesWhatIsWrong) {
  const Tensor x = random({1, 2, 3, 3});
  const Tensor grid = random({1, 4, 4, 2});
  const Tensor volume = random({1, 3, 3, 3, 3});
  EXPECT_ERROR(c10::Error, at::grid_sampler(x, x, 0, 0, false), "[N, h, w, 2]", "[1, 2, 3, 3]");
  EXPECT_ERROR(c10::Error, at::grid_sampler(x, grid.to(at::kHalf), 0, 0, false), "Half");
  EXPECT_ERROR(c10::Error, at::grid_sampler(x, grid, 3, 0, false), "interpolation_mode", "is 3");
  EXPECT_ERROR(c10::Error, at::grid_sampler(x, grid, 0, -1, false), "padding_mode", "is -1");
  EXPECT_ERROR(c10::Error, at::grid_sampler(x.slice(2, 3), grid, 0, 0, false), "not empty");
  EXPECT_ERROR(c10::Error, at::grid_sampler(volume, volume, kBicubic, 0, false), "bicubically");
  EXPECT_ERROR(c10::Error, at::affine_grid_generator(x[0], {2, 1, 4, 4}, false), "[2, 2, 3]");
}

}  // namespace
}  // namespace numeric_test
