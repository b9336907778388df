#include <support/Differential.h>
#include <support/Throws.h>
#include <support/numeric/Fixture.h>

#include <algorithm>

namespace numeric_test {
namespace {

using sconce_test::check_against_float64;
using sconce_test::kFloatTypes;
using sconce_test::Layout;
using sconce_test::Tensors;

TEST_ON_EACH_DEVICE(Upsample);

double tent(double x) { return std::max(1 - std::abs(x), 0.0); }

double keys(double x, double a) {
  x = std::abs(x);
  if (x < 1) return (a + 2) * x * x * x - (a + 3) * x * x + 1;
  return x < 2 ? a * (x * x * x - 5 * x * x + 8 * x - 4) : 0;
}

/// The value of output pixel `i` of a line that shrinks by `scale`.
using PixelRule = std::function<double(const Doubles& line, double i, double scale)>;

PixelRule picking(double offset) {
  return [=](const Doubles& line, double i, double scale) {
    return line[static_cast<size_t>((i + offset) * scale)];
  };
}

PixelRule blending(double (*kernel)(double)) {
  return [=](const Doubles& line, double i, double scale) {
    double sum = 0;
    for (int64_t k = -2; k < std::ssize(line) + 2; ++k) {
      sum += kernel((i + 0.5) * scale - 0.5 - k) *
             line[std::clamp<int64_t>(k, 0, std::ssize(line) - 1)];
    }
    return sum;
  };
}

PixelRule smoothing(double (*kernel)(double)) {
  return [=](const Doubles& line, double i, double scale) {
    double sum = 0;
    double total = 0;
    for (int64_t k = 0; k < std::ssize(line); ++k) {
      const double weight = kernel(((i + 0.5) * scale - 0.5 - k) / std::max(scale, 1.0));
      sum += weight * line[k];
      total += weight;
    }
    return sum / total;
  };
}

Tensor resized_by(const PixelRule& rule, Tensor x, const Sizes& output_size) {
  Sizes sizes = x.sizes().vec();
  for (int64_t dim = 2; dim < x.dim(); ++dim) {
    sizes[dim] = output_size[dim - 2];
    const Doubles values = map_lines(x, dim, [&](const Doubles& line) {
      Doubles results(sizes[dim]);
      for (double i = 0; double& result : results)
        result = rule(line, i++, static_cast<double>(line.size()) / sizes[dim]);
      return results;
    });
    x = at::tensor(values).view(sizes);
  }
  return x;
}

struct Resizing {
  Sizes input;
  Sizes output;
};

// Rows that vectors divide and odd ones; many, three and few channels; growing and shrinking. No
// boundary between nearest pixels is so close that rounding decides it.
const std::vector<Resizing> kSignals = {{{2, 3, 9}, {16}}, {{1, 5, 70}, {37}}};
const std::vector<Resizing> kImages = {
    {{2, 8, 3, 5}, {8, 16}}, {{1, 3, 11, 23}, {4, 35}}, {{2, 2, 5, 27}, {5, 4}}};
const std::vector<Resizing> kVolumes = {{{2, 4, 3, 5, 3}, {4, 2, 8}}};

using Resize = Tensor (*)(const Tensor&, at::IntArrayRef);

void expect_follows(const PixelRule& rule, const std::vector<Resizing>& resizings, Resize resize) {
  for (const Resizing& resizing : resizings) {
    for (const at::ScalarType dtype : kFloatTypes) {
      check_against_float64(
          at::Device(Upsample::GetParam()), {at::randn(resizing.input, dtype)},
          [&](Tensors x) { return resize(x[0], resizing.output); }, 4,
          [&](Tensors x) { return resized_by(rule, x[0], resizing.output); },
          {Layout::Contiguous, Layout::Offset, Layout::ChannelsLast, Layout::Gapped});
    }
  }
}

#define RESIZE(op, ...) \
  [](const Tensor& x, at::IntArrayRef size) { return at::op(x, size __VA_OPT__(, ) __VA_ARGS__); }

TEST_P(Upsample, Nearest) {
  expect_follows(picking(0), kSignals, RESIZE(upsample_nearest1d));
  expect_follows(picking(0), kImages, RESIZE(upsample_nearest2d));
  expect_follows(picking(0), kVolumes, RESIZE(upsample_nearest3d));
}

TEST_P(Upsample, NearestExact) {
  expect_follows(picking(0.5), {kSignals[0]}, RESIZE(_upsample_nearest_exact1d));
  expect_follows(picking(0.5), kImages, RESIZE(_upsample_nearest_exact2d));
  expect_follows(picking(0.5), kVolumes, RESIZE(_upsample_nearest_exact3d));
}

TEST_P(Upsample, Linear) {
  expect_follows(blending(tent), kSignals, RESIZE(upsample_linear1d, false));
  expect_follows(blending(tent), kImages, RESIZE(upsample_bilinear2d, false));
  expect_follows(blending(tent), kVolumes, RESIZE(upsample_trilinear3d, false));
}

TEST_P(Upsample, Cubic) {
  expect_follows(blending([](double x) { return keys(x, -0.75); }), kImages,
                 RESIZE(upsample_bicubic2d, false));
}

TEST_P(Upsample, Antialiased) {
  expect_follows(smoothing(tent), kImages, RESIZE(_upsample_bilinear2d_aa, false));
  expect_follows(smoothing([](double x) { return keys(x, -0.5); }), {{{1, 4, 21, 6}, {4, 1}}},
                 RESIZE(_upsample_bicubic2d_aa, false));
}

TEST_P(Upsample, AlignedCornersAndScaleFactors) {
  const Tensor x = at::arange(4, options()).view({1, 1, 4});
  EXPECT_TRUE(is_close(at::upsample_linear1d(x, {7}, true), {0, 0.5, 1, 1.5, 2, 2.5, 3}));
  EXPECT_TRUE(is_close(at::upsample_linear1d(x, {1}, true), {0}));
  // The factor places the pixels, and not the ratio of the sizes that it leads to.
  EXPECT_TRUE(is_close(at::upsample_linear1d(x, std::nullopt, false, Doubles{0.625}), {0.3, 1.9}));
  EXPECT_TRUE(is_close(at::upsample_linear1d(x, {2}, false), {0.5, 2.5}));
  EXPECT_TRUE(is_close(at::upsample_nearest1d(x, {3}, std::optional(1e-320)), {0, 3, 3}));
}

TEST_P(Upsample, BytesAreRoundedAndClamped) {
  const Tensor x = at::tensor({0, 255}, options(at::kByte)).view({1, 1, 1, 2});
  EXPECT_TRUE(is_close(at::upsample_nearest2d(x, {1, 4}), {0, 0, 255, 255}));
  EXPECT_TRUE(is_close(at::upsample_bilinear2d(x, {1, 4}, false), {0, 64, 191, 255}));
  EXPECT_TRUE(is_close(at::upsample_bicubic2d(x, {1, 4}, false), {0, 58, 197, 255}));
}

TEST_P(Upsample, KeepsTheFormatAndNeverAliases) {
  const Tensor x = random({2, 3, 4, 4}).contiguous(at::MemoryFormat::ChannelsLast);
  EXPECT_EQ(at::upsample_nearest2d(x, {8, 8}).strides(), at::IntArrayRef({192, 1, 24, 3}));
  const Tensor unchanged = at::upsample_bicubic2d(x, {4, 4}, false);
  EXPECT_TRUE(is_close(unchanged, values_of(x)));
  EXPECT_NE(unchanged.data_ptr(), x.data_ptr());
  EXPECT_EQ(at::upsample_nearest2d(x.slice(0, 2), {5, 6}).sizes(), at::IntArrayRef({0, 3, 5, 6}));
}

TEST_P(Upsample, NamesWhatIsWrong) {
  const Tensor x = random({1, 2, 3, 3});
  const Doubles tiny{0.1, 2};
  EXPECT_ERROR(c10::Error, at::upsample_nearest1d(x, {2}), "[N, C, L]", "[1, 2, 3, 3]");
  EXPECT_ERROR(c10::Error, at::upsample_nearest2d(x, {2, 0}), "positive size", "[2, 0]");
  EXPECT_ERROR(c10::Error, at::upsample_nearest2d(x.slice(1, 2), {2, 2}), "only the batch");
  EXPECT_ERROR(c10::Error, at::upsample_nearest2d(x.to(at::kInt), {2, 2}), "Int");
  EXPECT_ERROR(c10::Error, at::upsample_nearest2d(x, Sizes{2, 2}, tiny), "both");
  EXPECT_ERROR(c10::Error, at::upsample_nearest2d(x, std::nullopt, tiny), "scale factor 0.1");
}

}  // namespace
}  // namespace numeric_test
