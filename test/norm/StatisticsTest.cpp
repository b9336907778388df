#include <support/Differential.h>

#include <cmath>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(NormStatistics);

constexpr double kSmallEpsilon = 1e-3;

/// A norm over the last dimension, from sums.
struct ByDefinition {
  explicit ByDefinition(const Tensor& lines)
      : exact(lines.to(at::kCPU, at::kDouble)),
        mean(exact.mean(-1, true)),
        inverse_deviation(((exact - mean).square().mean(-1, true) + kSmallEpsilon).rsqrt()),
        result((exact - mean) * inverse_deviation) {}

  void expect_statistics(const Tensor& its_mean, const Tensor& its_inverse_deviation) const {
    EXPECT_TRUE(close(its_mean.flatten(), mean.flatten()));
    EXPECT_TRUE(close(its_inverse_deviation.flatten(), inverse_deviation.flatten()));
  }

  Tensor exact, mean, inverse_deviation, result;
};

TEST_P(NormStatistics, OfLayerNormAtEachLength) {
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16}) {
    for (const int64_t length : {1, 7, 64, 1001, 20'000}) {
      const Tensor x = (at::randn({3, length}) + 2).to(on(dtype));
      const auto [result, mean, inverse] = at::native_layer_norm(x, length, {}, {}, kSmallEpsilon);
      const ByDefinition want(x);
      EXPECT_TRUE(close(result, want.result)) << length;
      EXPECT_EQ(mean.sizes(), at::IntArrayRef({3, 1}));
      want.expect_statistics(mean, inverse);
    }
  }
}

TEST_P(NormStatistics, OfRowsWhoseSquaresOverflow) {
  const Tensor x = at::tensor({1e30, 3e30}, at::kDouble).to(on()).view({1, 2});
  const auto [result, mean, inverse] = at::native_layer_norm(x, 2, {}, {}, kSmallEpsilon);
  EXPECT_TRUE(close(result, ByDefinition(x).result));
  ByDefinition(x).expect_statistics(mean, inverse);
}

TEST_P(NormStatistics, OfGroupNormAtEachSize) {
  // Vectors within channels and across them, then groups for a cluster and for a reduction.
  for (const int64_t pixels : {1, 16, 35, 333, 10'001, 11'000}) {
    const Tensor x = (at::randn({2, 6, pixels}) + 2).to(on(at::kHalf));
    const Tensor weight = at::randn({6, 1}).to(on());
    const Tensor bias = at::randn({6, 1}).to(on());
    const auto [result, mean, inverse] =
        at::native_group_norm(x, weight.flatten(), bias.flatten(), 2, 6, pixels, 2, kSmallEpsilon);
    const ByDefinition want(x.view({2, 2, -1}));
    EXPECT_TRUE(close(result, want.result.view(x.sizes()) * weight.cpu() + bias.cpu())) << pixels;
    EXPECT_EQ(mean.sizes(), at::IntArrayRef({2, 2}));
    want.expect_statistics(mean, inverse);
  }
}

TEST_P(NormStatistics, InstanceNormInEachDtypeAndLayout) {
  for (const at::ScalarType dtype : kFloatTypes) {
    check_against_float64(
        device(), {at::randn({2, 3, 4, 6}).to(dtype), at::randn({3}).to(dtype)},
        [](Tensors in) {
          return at::instance_norm(in[0], in[1], {}, {}, {}, true, 0, kSmallEpsilon, false);
        },
        1,
        [](Tensors in) {
          return (ByDefinition(in[0].flatten(2)).result * in[1].unsqueeze(1)).view(in[0].sizes());
        });
  }
}

TEST_P(NormStatistics, InstanceNormAveragesItsImagesIntoTheRunningOnes) {
  const Tensor x = at::tensor({0, 2, 3, 7}).to(on()).view({2, 1, 2});
  const Tensor mean = at::ones({1}, on());
  const Tensor variance = at::full({1}, 3, on());
  at::instance_norm(x, {}, {}, mean, variance, true, 0.5, 0, false);
  EXPECT_EQ(mean.item<float>(), 2);
  EXPECT_EQ(variance.item<float>(), 4);
  EXPECT_TRUE(
      close(at::instance_norm(x, {}, {}, mean, variance, false, 0.5, 0, false), (x - 2) / 2));
}

TEST_P(NormStatistics, OfBatchNormInEachForm) {
  for (const at::ScalarType dtype : kFloatTypes) {
    const Tensor x = (at::randn({10, 4}) + 2).to(on(dtype));
    const ByDefinition want(x.t());
    Tensor mean = at::zeros({4}, on(dtype == at::kDouble ? dtype : at::kFloat));
    Tensor variance = at::zeros_like(mean);
    for (const auto& [result, saved_mean, inverse] :
         {at::native_batch_norm(x, {}, {}, {}, {}, true, 1, kSmallEpsilon),
          at::_native_batch_norm_legit(x, {}, {}, true, 1, kSmallEpsilon),
          at::_native_batch_norm_legit(x, {}, {}, mean, variance, true, 1, kSmallEpsilon)}) {
      EXPECT_TRUE(close(result.t(), want.result));
      want.expect_statistics(saved_mean, inverse);
    }
    const auto [result, no_mean, no_inverse] =
        at::_native_batch_norm_legit_no_training(x, {}, {}, mean, variance * 0.9, 0, kSmallEpsilon);
    EXPECT_TRUE(close(result.t(), want.result));
    EXPECT_EQ(no_mean.numel() + no_inverse.numel(), 0);
  }
}

TEST_P(NormStatistics, SafeSoftmaxZeroesALineThatIsWhollyMasked) {
  const Tensor weights = at::tensor({1, 3, 0, 0, 0, 2}).to(at::kDouble).view({3, 2});
  const Tensor want = weights / weights.sum(1, true).clamp_min(1);
  for (const at::ScalarType dtype : kFloatTypes) {
    const Tensor x = weights.log().to(on(dtype));
    EXPECT_TRUE(close(at::_safe_softmax(x, 1), want));
    EXPECT_TRUE(close(at::_safe_softmax(x.t(), 0), want.t()));
    EXPECT_TRUE(close(at::_softmax(x, 1, false), weights / weights.sum(1, true)));
    EXPECT_TRUE(close(at::_log_softmax(x[0], 0, false), want[0].log()));
  }
  EXPECT_EQ(at::_softmax(at::ones({2}, on(at::kHalf)), 0, true).scalar_type(), at::kFloat);
}

TEST_P(NormStatistics, WeightNormInEachDtypeAndLayout) {
  for (const at::ScalarType dtype : kFloatTypes) {
    check_against_float64(
        device(), {at::randn({3, 4, 5}).to(dtype), at::randn({1, 4, 1}).to(dtype)},
        [](Tensors in) { return at::_weight_norm(in[0], in[1], 1); }, 1,
        [](Tensors in) { return in[0] * in[1] / in[0].square().sum({0, 2}, true).sqrt(); });
  }
  const Tensor v = at::tensor({3, 4}).to(on());
  EXPECT_TRUE(close(at::_weight_norm(v, at::full({}, 10, on()), -1), v * 2));
}

}  // namespace
}  // namespace sconce_test
