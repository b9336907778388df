#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(Random);

TEST_P(Random, ValuesFollowTheSeedOnEveryDevice) {
  const Tensor first = at::randint(1000, {64}, device());
  EXPECT_FALSE(first.equal(at::randint(1000, {64}, device())));
  at::manual_seed(1);
  EXPECT_TRUE(same(first, at::randint(1000, {64})));
}

TEST_P(Random, TheDefaultSeedBeginsWithAnOrdinaryDraw) {
  at::manual_seed(0);
  EXPECT_EQ(at::bernoulli(at::full({1}, 1e-9, on())).item<double>(), 0);
}

TEST_P(Random, DrawsOnOtherDevicesDoNotShiftTheSequence) {
  const Tensor first = at::randn(8, on());
  at::manual_seed(1);
  at::randn(8, at::kMeta);
  if (has_gpu()) at::randn(8, device().is_cpu() ? at::kCUDA : at::kCPU);
  EXPECT_TRUE(same(at::randn(8, on()), first));
}

TEST_P(Random, IntegersAreLongOnlyWithoutOptions) {
  EXPECT_EQ(at::randint(5, {2}).scalar_type(), at::kLong);
  EXPECT_EQ(at::randint(1, 5, {2}).scalar_type(), at::kLong);
  EXPECT_EQ(at::randint(5, {2}, device()).scalar_type(), at::kFloat);
}

TEST_P(Random, ValuesHaveTheirDistribution) {
  const Tensor normal = at::randn(100'000, on());
  EXPECT_NEAR(normal.mean().item<double>(), 0, 0.015);
  EXPECT_NEAR(normal.std().item<double>(), 1, 0.015);
  EXPECT_NEAR((normal.abs() > 1.96).to(at::kFloat).mean().item<double>(), 0.05, 0.004);
  EXPECT_NEAR((normal.slice(0, 1) * normal.slice(0, 0, -1)).mean().item<double>(), 0, 0.015);
  const Tensor uniform = at::rand(100'000, on(at::kBFloat16));
  EXPECT_GE(uniform.min().item<double>(), 0);
  EXPECT_LT(uniform.max().item<double>(), 1);
  const Tensor dice = at::randint(1, 7, {60'000}, device());
  for (int face = 1; face <= 6; ++face) EXPECT_NEAR((dice == face).sum().item<int>(), 10'000, 400);
}

TEST_P(Random, ValuesAreNotRoundedOutOfTheirRange) {
  const auto ends = [](const Tensor& x) { return values_of(at::stack({x.min(), x.max()})); };
  EXPECT_EQ(ends(at::randint(300, {9999}, on(at::kBFloat16))), (Values{0, 298}));
  EXPECT_EQ(ends(at::randint(-299, -280, {999}, on(at::kBFloat16))), (Values{-298, -282}));
  EXPECT_EQ(ends(at::randint(2049, 2056, {999}, on(at::kHalf))), (Values{2050, 2054}));
  constexpr int64_t kLarge = int64_t{1} << 53;
  EXPECT_EQ(ends(at::randint(kLarge + 1, kLarge + 4, {999}, on(at::kDouble))),
            Values(2, 0x1p53 + 2));
  EXPECT_LT(at::randint(INT64_MIN, INT64_MAX, {99}, on()).max().item<double>(), 0x1p63);
  EXPECT_EQ(ends(at::empty(999, on(at::kBFloat16)).uniform_(296.5, 304)), (Values{298, 302}));
  EXPECT_ERROR(c10::Error, at::randint(299, 300, {1}, on(at::kBFloat16)), "no value in [299, 300)");
  EXPECT_EQ(ends(at::empty(99, on(at::kBFloat16)).uniform_(1.001, 1.002)), (Values{1, 1}));
  EXPECT_EQ(ends(at::empty(99, on()).uniform_(2, 2)), (Values{2, 2}));
}

}  // namespace
}  // namespace sconce_test
