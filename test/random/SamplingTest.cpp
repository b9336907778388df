#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(Sampling);

// Expects each value from 0 on to make up its share, within 4.5 standard deviations.
void expect_shares(const Tensor& samples, const Values& shares) {
  const Values values = values_of(samples);
  const auto total = static_cast<double>(values.size());
  for (double value = 0; const double share : shares) {
    EXPECT_NEAR(static_cast<double>(std::ranges::count(values, value)), share * total,
                4.5 * std::sqrt(total * share * (1 - share)))
        << "of the value " << value;
    value += 1;
  }
}

TEST_P(Sampling, ExponentialHasItsDistribution) {
  for (const at::ScalarType dtype : kFloatTypes) {
    const Tensor waits = at::empty(10'000, on(dtype)).exponential_(std::log(2));
    expect_shares(waits.floor(), {0.5, 0.25, 0.125, 0.0625});
    EXPECT_GT(waits.min().item<double>(), 0);
  }
  EXPECT_ERROR(c10::Error, at::empty(1, on()).exponential_(0), "rate");
}

TEST_P(Sampling, BernoulliHasItsDistribution) {
  for (const at::ScalarType dtype : {at::kBool, at::kLong, at::kHalf})
    expect_shares(at::empty(5000, on(dtype)).bernoulli_(0.2), {0.8, 0.2});
  for (const at::ScalarType dtype : kFloatTypes) {
    const Tensor drawn = at::bernoulli(at::tensor({0.0, 0.25, 1.0}, on(dtype)).expand({3000, 3}));
    expect_shares(drawn.select(1, 0), {1, 0});
    expect_shares(drawn.select(1, 1), {0.75, 0.25});
    expect_shares(drawn.select(1, 2), {0, 1});
  }
  EXPECT_ERROR(c10::Error, at::bernoulli(at::empty(1, on()), 1.5), "1.5");
}

TEST_P(Sampling, MultinomialHasItsDistribution) {
  for (const at::ScalarType dtype : kFloatTypes) {
    const Tensor weights = at::tensor({0, 1, 0, 3, 4, 0}, on(dtype));
    const Values shares{0, 0.125, 0, 0.375, 0.5, 0};
    const Tensor both = at::stack({weights, weights.flip(0)}).multinomial(3000, true);
    expect_shares(both[0], shares);
    expect_shares(5 - both[1], shares);
    expect_shares(weights.expand({500, 6}).multinomial(1), shares);
  }
}

TEST_P(Sampling, MultinomialWithoutReplacementDrawsFromTheRest) {
  const Tensor drawn = at::tensor({1, 1, 2, 0}, on()).expand({1000, 4}).multinomial(3);
  expect_shares(drawn.select(1, 0), {0.25, 0.25, 0.5, 0});
  expect_shares(drawn.select(1, 1), {1.0 / 3, 1.0 / 3, 1.0 / 3, 0});
  expect_shares(drawn.sum(1), {0, 0, 0, 1});
  EXPECT_ERROR(c10::Error, at::ones(2, on()).multinomial(3), "3 of 2");
}

TEST_P(Sampling, MultinomialTakesWeightsOfAnyMagnitude) {
  for (const double scale : {1e-320, 1e308}) {
    const Tensor weights = at::tensor({0.0, scale, scale}, on(at::kDouble));
    expect_shares(weights.multinomial(500, true), {0, 0.5, 0.5});
    expect_shares(weights.expand({200, 3}).multinomial(1), {0, 0.5, 0.5});
  }
}

TEST_P(Sampling, LayoutsAndDevicesMakeNoDifference) {
  const auto seeded = [](const auto& draw) {
    return [draw](Tensors x) {
      at::manual_seed(3);
      return draw(x[0]);
    };
  };
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16}) {
    const std::vector chances{at::rand({3, 70}, dtype)};
    check_against_float64(device(), chances, seeded([](const Tensor& x) { return x.bernoulli(); }),
                          0);
    check_against_float64(device(), chances,
                          seeded([](const Tensor& x) { return x.multinomial(4); }));
    check_against_float64(device(), chances,
                          seeded([](const Tensor& x) { return x.multinomial(4, true); }));
  }
}

TEST_P(Sampling, ABadChanceFailsOneCallOfMultinomialOrBernoulli) {
  const Tensor good = at::full({3, 9000}, 0.5, on());
  const auto with = [&](double value) {
    Tensor bad = good.clone();
    bad[2][8500] = value;
    return bad;
  };
  EXPECT_ERROR(c10::Error, with(-0.25).multinomial(1).cpu(), "multinomial", "-0.25", "[2, 8500]",
               "SamplingTest.cpp");
  EXPECT_ERROR(c10::Error, with(NAN).multinomial(2, true).cpu(), "nan", "[2, 8500]");
  EXPECT_ERROR(c10::Error, with(INFINITY).multinomial(2, true).cpu(), "inf");
  EXPECT_ERROR(c10::Error, at::eye(3, 2, on()).multinomial(5, true).cpu(), "row 2");
  EXPECT_ERROR(c10::Error, with(1.5).bernoulli().cpu(), "bernoulli", "1.5", "[2, 8500]");
  EXPECT_LT(good.multinomial(1).max().item<int>(), 9000);
}

TEST_P(Sampling, ABadProbabilityWritesNothingToASharedTensor) {
  const Tensor shared = at::full({2, 2}, 7, on());
  EXPECT_ERROR(c10::Error, shared[0].bernoulli_(at::tensor({1, 2}, on())).cpu(), "probability 2");
  EXPECT_EQ(values_of(shared), Values(4, 7));
}

TEST_P(Sampling, EveryPermutationIsAsLikely) {
  const Tensor shuffled = at::randperm(1000, on(at::kInt));
  EXPECT_TRUE(same(std::get<0>(shuffled.sort()), at::arange(1000)));
  EXPECT_EQ(at::randperm(0).scalar_type(), at::kLong);
  std::vector<Tensor> orders(300);
  for (Tensor& order : orders) order = at::randperm(3, on(at::kLong));
  const Tensor all = at::stack(orders);
  expect_shares(2 * all.select(1, 0) + (all.select(1, 1) > all.select(1, 2)), Values(6, 1.0 / 6));
  EXPECT_ERROR(c10::Error, at::randperm(2050, on(at::kHalf)), "Half", "2050");
}

TEST_P(Sampling, IntegersWithoutAnEndFillTheirDtype) {
  constexpr std::optional<int64_t> kNoEnd;
  EXPECT_EQ(at::empty(3000, on(at::kChar)).random_().max().item<int>(), 127);
  EXPECT_EQ(at::empty(99, on(at::kHalf)).random_(2047, kNoEnd).max().item<int>(), 2048);
  expect_shares(at::empty(999, on(at::kBool)).random_(), {0.5, 0.5});
  expect_shares(at::empty(999, on(at::kLong)).random_(INT64_MIN, kNoEnd) < 0, {0.5, 0.5});
  expect_shares(at::empty(999, on()).random_(4), Values(4, 0.25));
}

TEST_P(Sampling, DropoutActsOnlyInTraining) {
  Tensor x = at::full({4000}, 3, on());
  EXPECT_TRUE(at::dropout(x, 0.5, false).is_same(x));
  expect_shares(at::dropout_(x, 0.5, false), {0, 0, 0, 1});
  const auto [dropped, kept] = at::native_dropout(x, 0.25, true);
  EXPECT_TRUE(same(dropped, kept * 4));
  expect_shares(kept, {0.25, 0.75});
  expect_shares(at::dropout(x, 1, true), {1});
  expect_shares(at::dropout_(x, 0.25, true), {0.25, 0, 0, 0, 0.75});
  EXPECT_ERROR(c10::Error, at::dropout(x, 2, false), "probability 2");
}

TEST_P(Sampling, RandomReluDrawsItsSlopesOnlyInTraining) {
  Tensor x = at::full({4000}, -1, on());
  expect_shares(at::rrelu(x, 1, 3).neg(), {0, 0, 1});
  expect_shares(at::rrelu(x.neg(), 1, 3, true), {0, 1});
  expect_shares(at::rrelu_(x, 1, 3, true).neg().floor(), {0, 0.5, 0.5});
  EXPECT_ERROR(c10::Error, at::rrelu(x, 3, 1), "from 3 to 1");
}

TEST_P(Sampling, OtherDropoutsTakeWholeChannelsOrKeepTheMoments) {
  Tensor x = at::randn({100, 100, 2}, on());
  EXPECT_TRUE(at::alpha_dropout(x, 0.5, false).is_same(x));
  EXPECT_TRUE(at::feature_dropout(x, 0.5, false).is_same(x));
  for (const Tensor& y :
       {at::alpha_dropout(x, 0.25, true), at::feature_alpha_dropout(x, 0.25, true)}) {
    EXPECT_NEAR(y.mean().item<double>(), 0, 0.05);
    EXPECT_NEAR(y.var().item<double>(), 1, 0.08);
  }
  x.fill_(0.75);
  expect_shares(at::feature_dropout_(x, 0.25, true).sum(2), {0.25, 0, 0.75});
  EXPECT_ERROR(c10::Error, at::feature_dropout(x[0][0], 0.5, true), "no channels");
}

}  // namespace
}  // namespace sconce_test
