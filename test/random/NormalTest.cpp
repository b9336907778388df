#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(NormalDraws);

void expect_moments(const Tensor& drawn, double mean, double deviation) {
  EXPECT_NEAR(drawn.to(at::kDouble).mean().item<double>(), mean, 0.1 * deviation);
  EXPECT_NEAR(drawn.to(at::kDouble).std().item<double>(), deviation, 0.1 * deviation);
}

TEST_P(NormalDraws, HaveTheirMeansAndDeviations) {
  for (const at::ScalarType dtype : kFloatTypes) {
    const Tensor fives = at::full({50, 1}, 5, on(dtype));
    const Tensor twos = at::full(2500, 2, on(dtype));
    expect_moments(at::normal(fives, twos.slice(0, 0, 50)), 5, 2);
    expect_moments(at::normal(twos, 3.0), 2, 3);
    expect_moments(at::normal(-1.0, twos), -1, 2);
    expect_moments(at::normal(1.0, 4.0, {2500}, std::nullopt, on(dtype)), 1, 4);
    expect_moments(at::normal_functional(twos, 7, 3), 7, 3);
    EXPECT_EQ(values_of(at::normal(fives, fives * 0)), Values(50, 5));
  }
}

TEST_P(NormalDraws, ABadDeviationFailsOneCall) {
  const Tensor deviations = at::tensor({4.0, -2.5}, on());
  EXPECT_ERROR(c10::Error, at::normal(0.0, deviations).cpu(), "normal", "-2.5", "position 1");
  EXPECT_ERROR(c10::Error, at::normal(deviations, deviations.sqrt()).cpu(), "nan");
  EXPECT_EQ(values_of(at::normal(deviations, 0.0)), (Values{4, -2.5}));
}

}  // namespace
}  // namespace sconce_test
