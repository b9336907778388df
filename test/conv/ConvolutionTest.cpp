#include <ATen/native/conv/ConvGeometry.h>
#include <ATen/native/conv/Reach.h>

#include <matmul/Support.h>
#include <support/Thrown.h>

#include <array>
#include <random>

namespace sconce_test {
namespace {

using at::Tensor;
using Sizes = std::vector<int64_t>;

struct Case {
  Tensor x, weight;
  Sizes stride, padding, dilation;
  int64_t groups;

  // By the definition: each tap adds a strided window of the padded input, times its weights.
  Tensor reference(const Tensor& input, const Tensor& filter) const {
    const int64_t dims = input.dim() - 2;
    Sizes pads;
    for (int64_t dim = dims; dim-- > 0;) pads.insert(pads.end(), 2, padding[dim]);
    const Tensor padded = at::constant_pad_nd(input, pads);
    const Tensor taps = filter.reshape({groups, filter.size(0) / groups, filter.size(1), -1, 1});
    Tensor total;
    for (int64_t tap = 0; tap < taps.size(3); ++tap) {
      Tensor window = padded;
      for (int64_t dim = dims - 1, rest = tap; dim >= 0; rest /= filter.size(2 + dim--)) {
        const int64_t at = rest % filter.size(2 + dim);
        window = window.slice(
            2 + dim, at * dilation[dim],
            padded.size(2 + dim) - (filter.size(2 + dim) - 1 - at) * dilation[dim], stride[dim]);
      }
      Sizes sizes = window.sizes().vec();
      sizes[1] = filter.size(0);
      const Tensor term =
          (window.reshape({input.size(0), groups, 1, filter.size(1), -1}) * taps.select(3, tap))
              .sum(3)
              .reshape(sizes);
      total = total.defined() ? total + term : term;
    }
    return total;
  }
};

class Convolutions : public OnEachDevice {
 protected:
  Case random_case() {
    const int64_t groups = std::array{1, 1, 2, 5}[pick(0, 3)];
    const auto channels = [&] { return std::array{1, 3, 8}[pick(0, 2)]; };
    Sizes weight{groups * channels(), channels()};
    Sizes x{pick(1, 3), groups * weight[1]};
    Case result{{}, {}, {}, {}, {}, groups};
    for (int64_t dims = pick(1, 3); dims > 0; --dims) {
      weight.push_back(pick(1, 3));
      result.stride.push_back(pick(1, 3));
      result.padding.push_back(pick(0, 2));
      result.dilation.push_back(pick(1, 2));
      x.push_back(std::max<int64_t>(1, (weight.back() - 1) * result.dilation.back() + 1 -
                                           2 * result.padding.back()) +
                  pick(0, 6));
    }
    result.x = whole_numbers(x);
    result.weight = whole_numbers(weight);
    return result;
  }

  // On the device: contiguous, channels-last, at an odd offset, or with gaps.
  Tensor placed(const Tensor& exact, at::ScalarType dtype) {
    const int64_t layout = pick(0, 4);
    if (layout < 3) return here(layout == 0 ? exact : channels_last(exact), dtype);
    if (layout == 3)
      return here(at::constant_pad_nd(exact.flatten(), {1, 0}), dtype)
          .slice(0, 1)
          .view(exact.sizes());
    return here(at::constant_pad_nd(exact, {0, 1}), dtype).slice(-1, 0, -1);
  }

  // cuDNN may go through FFT or Winograd transforms, or round before it adds the bias.
  static testing::AssertionResult agrees(const Tensor& got, const Tensor& exact) {
    testing::AssertionResult same = is_exactly(got, exact);
    if (same || !got.is_cuda() || !got.is_floating_point()) return same;
    const double limit =
        got.scalar_type() == at::kBFloat16 ? 4e-3 : (got.scalar_type() == at::kHalf ? 5e-4 : 2e-6);
    return relative_error(got, exact) < limit ? testing::AssertionSuccess() : same;
  }

  int64_t pick(int64_t least, int64_t most) {
    return std::uniform_int_distribution(least, most)(random_);
  }

  std::mt19937 random_{2};
};
SCONCE_ON_EACH_DEVICE(Convolutions);

Tensor per_channel(const Tensor& bias, int64_t rank) {
  Sizes sizes(rank - 1, 1);
  sizes[0] = -1;
  return bias.view(sizes);
}

// Sizes reach past a tile of the CPU's kernel in channels, rows and columns.
TEST_P(Convolutions, DepthwiseMatchesTheDefinition) {
  for (int round = 0; round < 40; ++round) {
    const int64_t groups = std::array{4, 16, 19, 272}[round % 4];
    Sizes weight_sizes{groups * (round % 5 == 0 ? 2 : 1), 1};
    Sizes sizes{pick(1, 2), groups};
    Case c{{}, {}, {}, {}, {}, groups};
    for (int64_t dims = round % 7 == 0 ? 1 : 2; dims > 0; --dims) {
      weight_sizes.push_back(pick(1, dims == 1 ? 7 : 3));
      c.stride.push_back(pick(1, 2));
      c.padding.push_back(pick(0, 4));
      c.dilation.push_back(pick(1, 2));
      sizes.push_back((weight_sizes.back() - 1) * c.dilation.back() +
                      (round % 3 == dims && groups < 100 ? pick(70, 200) : pick(1, 9)));
    }
    SCOPED_TRACE(c10::str("round ", round, ", ", sizes, weight_sizes));
    c.x = whole_numbers(sizes);
    c.weight = whole_numbers(weight_sizes);
    const Tensor bias = whole_numbers({weight_sizes[0]});
    const Tensor exact = c.reference(c.x, c.weight);
    const Tensor z = whole_numbers(exact.sizes());
    const at::ScalarType dtype = round % 3 == 0 ? at::kHalf : at::kFloat;
    const Tensor x = placed(c.x, dtype);
    const Tensor weight = placed(c.weight, dtype);
    ASSERT_TRUE(
        agrees(at::convolution(x, weight, {}, c.stride, c.padding, c.dilation, false, {0}, groups),
               exact));
    ASSERT_TRUE(agrees(at::fused_convolution(x, weight, here(bias, dtype), placed(z, dtype),
                                             c.stride, c.padding, c.dilation, groups, "relu"),
                       (exact + per_channel(bias, c.x.dim()) + z).relu()));
  }
}

// Each filter and stride that has a loop of its own, in both layouts. The long sides take several
// tiles, and the padding hides whole rows of the filter.
TEST_P(Convolutions, DepthwiseSlidesEachCommonFilter) {
  const Sizes images[] = {{2, 40, 9, 11}, {1, 17, 90, 70}, {1, 5, 3, 600}};
  for (int round = 0; round < 18; ++round) {
    const Sizes& sizes = images[round / 6];
    const int64_t filter = 3 + round % 3 * 2;
    const Case c{whole_numbers(sizes),
                 whole_numbers({sizes[1], 1, 2, filter}),
                 {pick(1, 2), 1 + round % 2},
                 {pick(0, 3), pick(0, filter + 1)},
                 {pick(1, 2), 1},
                 sizes[1]};
    const Tensor exact = c.reference(c.x, c.weight);
    for (const Tensor& x : {c.x, channels_last(c.x)}) {
      ASSERT_TRUE(agrees(at::conv2d(here(x, at::kFloat), here(c.weight, at::kFloat), {}, c.stride,
                                    c.padding, c.dilation, c.groups),
                         exact))
          << "round " << round;
    }
  }
}

TEST_P(Convolutions, ForwardAndFusedFormsMatchTheDefinition) {
  for (int round = 0; round < 90; ++round) {
    const at::ScalarType dtype = kProductDtypes[round % std::size(kProductDtypes)];
    const Case c = random_case();
    SCOPED_TRACE(c10::str("round ", round, ", ", dtype, c.x.sizes(), c.weight.sizes()));
    const Tensor bias = whole_numbers({c.weight.size(0)});
    const Tensor exact = c.reference(c.x, c.weight) + per_channel(bias, c.x.dim());
    const Tensor z = whole_numbers(exact.sizes());
    const Tensor x = placed(c.x, dtype);
    const Tensor weight = placed(c.weight, dtype);
    ASSERT_TRUE(agrees(at::convolution(x, weight, here(bias, dtype), c.stride, c.padding,
                                       c.dilation, false, {0}, c.groups),
                       exact));
    ASSERT_TRUE(agrees(at::fused_convolution(x, weight, here(bias, dtype), placed(z, dtype),
                                             c.stride, c.padding, c.dilation, c.groups, "relu"),
                       as_dtype(exact + z, dtype).relu().to(at::kDouble)));
    EXPECT_EQ(at::convolution(x.to(at::kMeta), weight.to(at::kMeta), {}, c.stride, c.padding,
                              c.dilation, false, {0}, c.groups)
                  .sizes(),
              exact.sizes());
  }
}

TEST_P(Convolutions, TakeABiasAtAnyOffset) {
  const auto ones = [&](at::IntArrayRef sizes) { return here(at::ones(sizes), at::kHalf); };
  const Tensor bias = ones({17}).slice(0, 1);
  const int64_t unpadded = 0;
  EXPECT_TRUE(
      is_exactly(at::conv2d(ones({2, 33, 12, 6}), ones({16, 33, 3, 3}), bias, 1, unpadded, 2),
                 at::full({2, 16, 8, 2}, 298.0)));
  EXPECT_TRUE(
      is_exactly(at::conv3d(ones({2, 33, 5, 12, 6}), ones({16, 33, 3, 3, 3}), bias, 1, unpadded, 2),
                 at::full({2, 16, 1, 8, 2}, 892.0)));
}

TEST_P(Convolutions, FindAnyActivationByName) {
  for (const int64_t groups : {1, 16}) {
    const Tensor x = whole_numbers({2, 16, 9, 40}) / 8;
    const Tensor weight = whole_numbers({16, 16 / groups, 3, 3}) / 8;
    const Tensor bias = whole_numbers({16});
    const Tensor z = whole_numbers(x.sizes());
    const Tensor sums = at::convolution(x, weight, bias, 1, 1, 1, false, {0}, groups) + z;
    for (const at::ScalarType dtype : {at::kHalf, at::kFloat}) {
      for (const Tensor& image : {here(x, dtype), channels_last(here(x, dtype))}) {
        for (const char* name : kActivations) {
          const Tensor y = at::fused_convolution(image, here(weight, dtype), here(bias, dtype),
                                                 here(z, dtype), 1, 1, 1, groups, name);
          EXPECT_LT(relative_error(y, activated(sums, name)), dtype == at::kHalf ? 2e-3 : 1e-5)
              << name << ", " << dtype << ", " << groups << ", " << image.strides();
        }
      }
    }
  }
}

TEST_P(Convolutions, ReluLetsNaNThrough) {
  for (const at::ScalarType dtype : {at::kHalf, at::kBFloat16, at::kFloat, at::kDouble}) {
    for (const int64_t channels : {3, 16, 64}) {
      const Tensor x = here(at::full({2, channels, 8, 40}, NAN), dtype);
      const Tensor weight = here(at::ones({16, channels, 3, 3}), dtype);
      const Tensor bias = here(at::ones({16}), dtype);
      for (const Tensor& image : {x, channels_last(x)}) {
        const Tensor y = at::fused_convolution(image, weight, bias, {}, 1, 1, 1, 1, "relu");
        EXPECT_TRUE(y.isnan().all().item<bool>()) << dtype << ", " << channels;
      }
    }
  }
}

TEST_P(Convolutions, AHalfThatOverflowsIsInfinite) {
  const Tensor x = channels_last(here(at::full({2, 3, 15, 20}, 1000), at::kHalf));
  const Tensor weight = here(at::ones({16, 3, 7, 7}), at::kHalf);
  EXPECT_TRUE(at::conv2d(x, weight, {}, 2).isinf().all().item<bool>());
  EXPECT_TRUE(at::conv2d(-x, weight, {}, 2).isinf().all().item<bool>());
}

TEST_P(Convolutions, AnInfinitePixelReachesOnlyItsOwnWindows) {
  const Tensor x = at::ones({1, 3, 32, 128}, at::kDouble);
  x[0][1][16][64].fill_(INFINITY);
  const Tensor weight = at::ones({64, 3, 7, 7}, at::kDouble);
  for (const at::ScalarType dtype : {at::kHalf, at::kBFloat16, at::kFloat}) {
    const Tensor y = at::conv2d(channels_last(here(x, dtype)), here(weight, dtype), {}, 2, 3);
    EXPECT_EQ(y.isinf().sum().item<int64_t>(), 64 * 3 * 3);
    EXPECT_TRUE(is_exactly(y, at::conv2d(x, weight, {}, 2, 3)));
  }
}

TEST_P(Convolutions, AnInfiniteWeightOfATransposeReachesOnlyWhereItsTapLands) {
  const Tensor x = at::ones({1, 16, 5, 6}, at::kDouble);
  const Tensor weight = at::ones({16, 8, 3, 3}, at::kDouble);
  weight[2][1][0][0].fill_(INFINITY);
  for (const at::ScalarType dtype : {at::kHalf, at::kFloat, at::kDouble}) {
    const Tensor y = at::conv_transpose2d(here(x, dtype), here(weight, dtype), {}, 2);
    EXPECT_EQ(y.isinf().sum().item<int64_t>(), 5 * 6);
    EXPECT_FALSE(y.isnan().any().item<bool>());
  }
}

TEST(ConvolutionReach, CountsTheResultsThatOnesMakePositive) {
  std::mt19937 random(1);
  const auto up_to = [&](int64_t most) { return static_cast<int64_t>(1 + random() % most); };
  for (int round = 0; round < 300; ++round) {
    const int64_t stride = up_to(5);
    const int64_t padding = up_to(8) - 1;
    const int64_t dilation = up_to(6);
    const Tensor x = at::ones({2, 1, up_to(9)});
    const Tensor weight = at::ones({3, 1, up_to(5)});
    if ((weight.size(2) - 1) * dilation >= x.size(2) + 2 * padding) continue;
    const Tensor y = at::conv1d(x, weight, {}, stride, padding, dilation);
    const auto [of_x, of_weight, none] =
        at::convolution_backward(at::ones_like(y), x, weight, {}, stride, padding, dilation, false,
                                 {0}, 1, {true, true, false});
    const at::native::ConvGeometry geometry(x, weight, {stride, padding, dilation});
    int pass = 0;
    for (const Tensor& result : {y, of_x, of_weight}) {
      const at::native::ConvProblem problem{.pass = static_cast<at::native::ConvPass>(pass++),
                                            .shape = geometry.shape};
      EXPECT_EQ(reached_results(problem), (result > 0).sum().item<int64_t>()) << round;
    }
  }
}

// A gradient is right if it gives the same inner product with a random probe as the forward pass.
TEST_P(Convolutions, GradientsAndTransposesAreAdjoints) {
  const auto inner = [](const Tensor& a, const Tensor& b) { return (a * b).sum().item<double>(); };
  for (int round = 0; round < 60; ++round) {
    const at::ScalarType dtype = kProductDtypes[round % std::size(kProductDtypes)];
    const Case c = random_case();
    SCOPED_TRACE(c10::str("round ", round, ", ", dtype, c.x.sizes(), c.weight.sizes()));
    const Tensor grad = whole_numbers(c.reference(c.x, c.weight).sizes());
    const auto backward = [&](const Tensor& g, const Tensor& x, const Tensor& weight) {
      return at::convolution_backward(g, x, weight, {}, c.stride, c.padding, c.dilation, false, {0},
                                      c.groups, {true, true, true});
    };
    const auto [exact_x, exact_weight, exact_bias] = backward(grad, c.x, c.weight);
    const Tensor x_probe = at::randint(1000, c.x.sizes()).to(at::kDouble);
    const Tensor weight_probe = at::randint(1000, c.weight.sizes()).to(at::kDouble);
    ASSERT_EQ(inner(exact_x, x_probe), inner(grad, c.reference(x_probe, c.weight)));
    ASSERT_EQ(inner(exact_weight, weight_probe), inner(grad, c.reference(c.x, weight_probe)));

    const auto [grad_x, grad_weight, grad_bias] =
        backward(placed(grad, dtype), placed(c.x, dtype), placed(c.weight, dtype));
    ASSERT_TRUE(agrees(grad_x, exact_x));
    ASSERT_TRUE(agrees(grad_weight, exact_weight));
    ASSERT_TRUE(agrees(grad_bias, grad.transpose(0, 1).flatten(1).sum(1)));

    Sizes extra;
    for (size_t dim = 0; dim < c.stride.size(); ++dim) {
      extra.push_back((c.x.size(2 + dim) + 2 * c.padding[dim] -
                       (c.weight.size(2 + dim) - 1) * c.dilation[dim] - 1) %
                      c.stride[dim]);
    }
    const Tensor bias = whole_numbers({c.x.size(1)});
    ASSERT_TRUE(
        agrees(at::convolution(placed(grad, dtype), placed(c.weight, dtype), here(bias, dtype),
                               c.stride, c.padding, c.dilation, true, extra, c.groups),
               exact_x + per_channel(bias, c.x.dim())));
  }
}

TEST_P(Convolutions, LargeImagesAreCutIntoRuns) {
  const Case c{
      whole_numbers({1, 24, 61, 59}), whole_numbers({6, 24, 3, 3}), {1, 1}, {1, 1}, {1, 1}, 1};
  const Tensor exact = c.reference(c.x, c.weight);
  for (const Tensor& x : {here(c.x), channels_last(here(c.x))}) {
    const Tensor y =
        at::cudnn_convolution_add_relu(x, here(c.weight), here(exact), 2, {}, {1}, {1}, {1}, 1);
    EXPECT_TRUE(agrees(y, (exact * 3).relu()));
    EXPECT_EQ(y.suggest_memory_format(), x.suggest_memory_format());
  }
}

TEST_P(Convolutions, SamePaddingUnbatchedAndEmptyInputs) {
  const Case c{whole_numbers({1, 2, 5, 6}), whole_numbers({3, 2, 2, 3}), {1, 1}, {1, 1}, {1, 1}, 1};
  EXPECT_TRUE(agrees(at::conv2d(here(c.x[0]), here(c.weight), {}, {1}, "same"),
                     c.reference(c.x, c.weight)[0].slice(1, 1)));
  const Tensor none = here(at::empty({0, 2, 5, 6}));
  const Tensor y = at::cudnn_convolution_relu(none, here(c.weight), {}, {1}, {0}, {1}, 1);
  EXPECT_EQ(y.sizes(), at::IntArrayRef({0, 3, 4, 4}));
  const auto grads = at::convolution_backward(y, none, here(c.weight), {}, {1}, {0}, {1}, false,
                                              {0}, 1, {false, true, false});
  EXPECT_FALSE(std::get<0>(grads).defined());
  EXPECT_TRUE(is_exactly(std::get<1>(grads), c.weight * 0));
}

TEST(ConvolutionErrors, NameTheOpAndTheValues) {
  const auto message = [](auto call) { return std::string(thrown<c10::Error>(call).what()); };
  const Tensor x = at::ones({1, 4, 5, 5});
  const Tensor weight = at::ones({6, 4, 3, 3});
  const Sizes one{1};
  EXPECT_TRUE(mentions(message([&] { at::conv2d(x, weight, {}, one, one, one, 2); }),
                       {"conv2d", "8 input channels", "[1, 4, 5, 5]"}));
  EXPECT_TRUE(
      mentions(message([&] { at::conv2d(x, weight, at::ones({5}), one, one); }), {"[6]", "[5]"}));
  EXPECT_TRUE(
      mentions(message([&] { at::conv2d(x, weight, {}, {1, 0}, one); }), {"stride", "[1, 0]"}));
  EXPECT_TRUE(
      mentions(message([&] { at::conv2d(x, weight, {}, one, one, {4}); }), {"does not fit"}));
  EXPECT_TRUE(
      mentions(message([&] { at::conv2d(x, weight, {}, one, {INT64_MAX, 1}); }), {"padding"}));
  EXPECT_TRUE(mentions(message([&] { at::conv2d(x, weight, {}, {2}, "same"); }), {"same", "[2]"}));
  EXPECT_TRUE(
      mentions(message([&] { at::fused_convolution(x, weight, {}, x, one, one, one, 1, "relu"); }),
               {"[1, 6, 5, 5]"}));
}

}  // namespace
}  // namespace sconce_test
