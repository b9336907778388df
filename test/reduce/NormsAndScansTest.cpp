#include <support/Differential.h>
#include <support/Thrown.h>

#include <cmath>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(NormsAndScans);

constexpr double kInfinity = INFINITY;

Tensor doubles(std::initializer_list<double> values) { return at::tensor(values, at::kDouble); }

TEST_P(NormsAndScans, VectorNormsOfKnownValues) {
  const Tensor x = doubles({3, 0, -4}).to(on());
  for (const auto [order, norm] : {std::array<double, 2>{2, 5},
                                   {1, 7},
                                   {0, 2},
                                   {3, std::cbrt(91)},
                                   {kInfinity, 4},
                                   {-kInfinity, 0},
                                   {-1, 0}}) {
    EXPECT_TRUE(close(at::linalg_vector_norm(x, order), at::scalar_tensor(norm, at::kDouble)))
        << order;
  }
  EXPECT_EQ(x.norm().item<float>(), 5);
  EXPECT_EQ(x.norm(1, at::kDouble).scalar_type(), at::kDouble);
  EXPECT_TRUE(same(x.view({3, 1}).norm(2, {1}), doubles({3, 0, 4})));
  // The squares are beyond Half.
  EXPECT_EQ((x * 1000).to(at::kHalf).norm().item<float>(), 5000);
}

TEST_P(NormsAndScans, VectorNormsInEachDtypeAndLayout) {
  for (const at::ScalarType dtype : kFloatTypes) {
    const Tensor x = at::randn({5, 3, 24}).to(dtype);
    for (const int64_t dim : {0, 2}) {
      const double order = dim == 0 ? 2.5 : 2;
      check_against_float64(
          device(), {x}, [&](Tensors in) { return at::linalg_vector_norm(in[0], order, dim); }, 1,
          [&](Tensors in) { return in[0].abs().pow(order).sum(dim).pow(1 / order); });
    }
  }
}

TEST_P(NormsAndScans, LongRowsAndColumnsTakeOneRoot) {
  const Tensor x = at::full({90'000, 2}, -2, on());
  EXPECT_TRUE(same(x.norm(2, {0}), doubles({600, 600})));
  EXPECT_TRUE(close(x.norm(), at::scalar_tensor(600 * std::sqrt(2.0), at::kDouble)));
  EXPECT_EQ(x.count_nonzero().item<int64_t>(), 180'000);
  EXPECT_TRUE(close(x.logsumexp({0, 1}), at::scalar_tensor(std::log(180'000.0) - 2, at::kDouble)));
}

TEST_P(NormsAndScans, LogSumExpNeitherOverflowsNorLosesInfinities) {
  const Tensor x =
      doubles({1000, 1000, -kInfinity, -kInfinity, kInfinity, kInfinity, NAN, 1, -kInfinity, 3})
          .view({5, 2})
          .to(on());
  const Tensor want = doubles({1000 + std::log(2.0), -kInfinity, kInfinity, NAN, 3});
  EXPECT_TRUE(close(x.logsumexp(1), want));
  EXPECT_TRUE(close(x.t().contiguous().logsumexp(0), want));
  for (const at::ScalarType dtype : kFloatTypes) {
    check_against_float64(
        device(), {at::randn({6, 40}).to(dtype)}, [](Tensors in) { return in[0].logsumexp(1); }, 1,
        [](Tensors in) { return in[0].exp().sum(1).log(); });
  }
}

TEST_P(NormsAndScans, RunningLogSumExpKeepsValuesFarBelowTheLargest) {
  const Tensor x =
      doubles({-kInfinity, -kInfinity, -1000, -1000, 1000, kInfinity, kInfinity, NAN, 1});
  EXPECT_TRUE(close(x.to(on()).logcumsumexp(0),
                    doubles({-kInfinity, -kInfinity, -1000, std::log(2.0) - 1000, 1000, kInfinity,
                             kInfinity, NAN, NAN})));
  for (const at::ScalarType dtype : kFloatTypes) {
    for (const int64_t dim : {0, 1}) {
      check_against_float64(
          device(), {at::rand({6, 40}).add(1).to(dtype)},
          [&](Tensors in) { return in[0].logcumsumexp(dim); }, 2,
          [&](Tensors in) { return in[0].exp().cumsum(dim).log(); });
    }
  }
  EXPECT_THROW(x.to(on(at::kLong)).logcumsumexp(0), c10::Error);
}

TEST_P(NormsAndScans, MeansPastNanOutliveASumThatOverflows) {
  const Tensor x = doubles({60'000, NAN, 60'000, NAN, NAN, NAN}).view({2, 3}).to(on(at::kHalf));
  EXPECT_TRUE(same(x.nanmean(1), doubles({60'000, NAN})));
  EXPECT_EQ(x.nanmean().scalar_type(), at::kHalf);
}

TEST_P(NormsAndScans, CountsExtremesAndSumsPastNan) {
  const Tensor x = doubles({2, 0, NAN, -1, 0, 4}).view({2, 3});
  for (const at::ScalarType dtype : kFloatTypes) {
    for (const Layout layout : {Layout::Contiguous, Layout::Transposed, Layout::Gapped}) {
      const Tensor placed = Placed(x.to(dtype), layout, device()).tensor();
      EXPECT_TRUE(same(placed.nansum(1), doubles({2, 3})));
      EXPECT_TRUE(same(placed.count_nonzero(at::IntArrayRef{0}), doubles({2, 0, 2})));
      const auto [least, most] = placed.aminmax(0);
      EXPECT_TRUE(same(least, doubles({-1, 0, NAN})));
      EXPECT_TRUE(same(most, doubles({2, 0, NAN})));
    }
  }
  for (const at::ScalarType dtype : {at::kBool, at::kByte, at::kLong}) {
    EXPECT_EQ(doubles({0, 7, 1, 0}).to(on(dtype)).count_nonzero().item<int64_t>(), 2);
  }
}

TEST_P(NormsAndScans, SpreadsComeWithTheirMeans) {
  for (const at::ScalarType dtype : kFloatTypes) {
    const Tensor x = at::randn({7, 16}).to(dtype);
    check_against_float64(
        device(), {x},
        [](Tensors in) {
          const auto [deviation, mean] = at::std_mean(in[0], 1, true);
          return at::stack({deviation, mean, std::get<0>(at::var_mean(in[0], 1, false))});
        },
        1,
        [](Tensors in) {
          const Tensor squares = (in[0] - in[0].mean(1, true)).square().sum(1);
          return at::stack({(squares / 15).sqrt(), in[0].mean(1), squares / 16});
        });
  }
}

TEST_P(NormsAndScans, RunningExtremesPointAtTheLatestOfEquals) {
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16, at::kByte, at::kLong}) {
    const Tensor x = doubles({2, 1, 2, 5, 1, 0}).to(on(dtype));
    const auto [most, most_at] = x.cummax(0);
    EXPECT_TRUE(same(most, doubles({2, 2, 2, 5, 5, 5})));
    EXPECT_TRUE(same(most_at, doubles({0, 0, 2, 3, 3, 3})));
    const auto [least, least_at] = x.view({3, 2}).cummin(0);
    EXPECT_TRUE(same(least.flatten(), doubles({2, 1, 2, 1, 1, 0})));
    EXPECT_TRUE(same(least_at.flatten(), doubles({0, 0, 1, 0, 2, 2})));
  }
  const auto [values, indices] = doubles({1, NAN, 3, NAN}).to(on()).cummax(0);
  EXPECT_TRUE(same(values, doubles({1, NAN, NAN, NAN})));
  EXPECT_TRUE(same(indices, doubles({0, 1, 1, 3})));
}

TEST_P(NormsAndScans, RunningProductsInEachDtypeAndLayout) {
  EXPECT_TRUE(same(doubles({2, -3, 4}).to(on(at::kInt)).cumprod_(0), doubles({2, -6, -24})));
  EXPECT_TRUE(same(doubles({2, -3, 4}).to(on()).cumsum_(0), doubles({2, -1, 3})));
  for (const at::ScalarType dtype : kFloatTypes) {
    check_against_float64(
        device(), {(at::rand({9, 12}) + 0.5).to(dtype)},
        [](Tensors in) { return in[0].cumprod(1); }, 1,
        [](Tensors in) { return in[0].log().cumsum(1).exp(); });
  }
}

TEST_P(NormsAndScans, RunningTotalsCarryAcrossALongLine) {
  const Tensor steps = at::arange(20'001, on());
  const Tensor odd = steps.remainder(2);
  EXPECT_TRUE(same(at::full_like(steps, -1).cumprod(0), odd * 2 - 1));
  // The odd steps go down, and the even ones stay up.
  const auto [least, least_at] = (steps * -odd + 30'000).cummin(0);
  const Tensor latest_odd = (steps + odd - 1).clamp_min(0);
  EXPECT_TRUE(same(least, 30'000 - latest_odd));
  EXPECT_TRUE(same(least_at, latest_odd));
}

TEST(NormsAndScansArguments, AreNamedWhenAtFault) {
  const auto error = [](const auto& call) { return std::string(thrown<c10::Error>(call).what()); };
  EXPECT_TRUE(mentions(error([] { at::ones({2}, at::kLong).norm(); }), {"floating-point", "Long"}));
  EXPECT_TRUE(mentions(error([] { at::ones({0}).norm(kInfinity); }), {"[0]", "order inf"}));
  EXPECT_TRUE(mentions(error([] { at::ones({2}).norm(2, at::kHalf); }), {"Half", "Float"}));
  EXPECT_TRUE(mentions(error([] { at::ones({2}).cumprod_(0, at::kDouble); }), {"Double", "Float"}));
}

}  // namespace
}  // namespace sconce_test
