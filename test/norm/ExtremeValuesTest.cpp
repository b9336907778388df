// Statistics of values that are far from 1, or close to each other.

#include <support/numeric/Fixture.h>

namespace numeric_test {
namespace {

TEST_ON_EACH_DEVICE(ExtremeValues);

TEST_P(ExtremeValues, AConstantIsNormalisedToZero) {
  for (const at::ScalarType dtype : {at::kFloat, at::kHalf, at::kBFloat16, at::kDouble}) {
    for (const int64_t length : {7, 1001, 300'003}) {
      SCOPED_TRACE(c10::str(dtype, " ", length));
      const Tensor rows = at::full({3, length}, 3000.7, options(dtype));
      const Tensor images = rows.unsqueeze(0);
      for (const Tensor& result :
           {at::layer_norm(rows, length), rows.std(1), rows.var(0), at::group_norm(images, 3),
            at::batch_norm(images, {}, {}, {}, {}, true, 0, 1e-5, false)}) {
        EXPECT_FALSE(result.any().item<bool>());
      }
    }
  }
}

TEST_P(ExtremeValues, AnOffsetOrAnOutlierCostsNoPrecision) {
  const Tensor offset = random({4, 777}, at::kFloat, 3000, 3000.1);
  const Tensor outlier = random({4, 4096});
  outlier.select(1, 0).fill_(1e5);
  for (const Tensor& x : {offset, outlier}) {
    const Tensor exact = x.cpu().to(at::kDouble);
    EXPECT_TRUE(
        is_close(at::layer_norm(x, x.size(1)), values_of(at::layer_norm(exact, x.size(1)))));
    EXPECT_TRUE(is_close(x.var(1), values_of(exact.var(1))));
  }
}

TEST_P(ExtremeValues, SquaresNeitherOverflowNorVanish) {
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16}) {
    for (const double size : {0x1p66, 0x1p-100}) {
      const Tensor pair = at::tensor({0.0, size}, options(dtype));
      EXPECT_TRUE(is_close(pair.std() / size, {std::sqrt(0.5)}));
      EXPECT_TRUE(
          is_close(pair.unsqueeze(1).repeat({1, 16}).std(0) / size, Doubles(16, std::sqrt(0.5))));
    }
  }
  for (const auto& [dtype, size] : {std::pair(at::kFloat, 6e19), {at::kDouble, 1e200}}) {
    for (const int64_t pairs : {1, 20'000}) {
      const Tensor signs = at::tensor({-1, 1}, options(dtype)).repeat(pairs);
      EXPECT_TRUE(is_close(at::layer_norm((signs + 1) * size, 2 * pairs), values_of(signs)));
      EXPECT_TRUE(is_close(at::rms_norm(signs * size, 2 * pairs), values_of(signs)));
    }
  }
  const Tensor image = at::tensor({0.0, 6e19}, options()).view({1, 1, 2});
  EXPECT_TRUE(is_close(at::group_norm(image, 1), {-1, 1}));
  EXPECT_TRUE(is_close(at::batch_norm(image, {}, {}, {}, {}, true, 0, 1e-5, false), {-1, 1}));
}

TEST_P(ExtremeValues, StatisticsOfTheLargestNumbersAreThoseOfSmallOnes) {
  for (const auto& [dtype, size] : {std::pair(at::kFloat, 0x1p127),
                                    {at::kBFloat16, 0x1p127},
                                    {at::kDouble, 0x1p1023},
                                    {at::kDouble, 0x1p600}}) {
    for (const int64_t length : {2, 3, 1001, 20'000}) {
      SCOPED_TRACE(c10::str(dtype, " ", size, " ", length));
      const Tensor small = random({9, length}, dtype, 0.5, 1.9);
      small.select(1, 0).fill_(-1.9);
      small.select(1, 1).clamp_max_(0.7);
      const Tensor large = small * size;
      const std::function<Tensor(const Tensor&)> norms[] = {
          [&](const Tensor& x) { return at::layer_norm(x, length, {}, {}, 0); },
          [&](const Tensor& x) { return at::rms_norm(x, length, {}, 0); },
          [](const Tensor& x) { return at::group_norm(x.unsqueeze(0), 9, {}, {}, 0); },
          [](const Tensor& x) {
            return at::batch_norm(x.t().contiguous(), {}, {}, {}, {}, true, 0, 0, false);
          }};
      const Tensor exact = small.cpu().to(at::kDouble);
      for (const auto& norm : norms) EXPECT_TRUE(is_close(norm(large), values_of(norm(exact))));
      EXPECT_TRUE(is_close(large.std(1, false) / size, values_of(exact.std(1, false))));
    }
  }
}

TEST_P(ExtremeValues, AVarianceIsInfiniteOnlyIfNoDoubleHoldsIt) {
  const Tensor signs = at::tensor({-1, 1}, options(at::kDouble)).repeat(500);
  EXPECT_TRUE(is_close((signs * 0x1p511).var(false) / 0x1p1022, {1}));
  EXPECT_TRUE(is_close((signs * 0x1p513).var(false), {INFINITY}));
  EXPECT_TRUE(is_close((signs * INFINITY).var(false), {NAN}));
}

TEST_P(ExtremeValues, AnInfiniteEpsilonGivesZeros) {
  for (const at::ScalarType dtype : {at::kFloat, at::kHalf, at::kDouble}) {
    const Tensor x = random({1, 1, 2}, dtype);
    EXPECT_TRUE(is_close(at::layer_norm(x, 2, {}, {}, INFINITY), {0, 0}));
    EXPECT_TRUE(is_close(at::rms_norm(x, 2, {}, INFINITY), {0, 0}));
    EXPECT_TRUE(is_close(at::group_norm(x, 1, {}, {}, INFINITY), {0, 0}));
  }
}

TEST_P(ExtremeValues, EqualLogitsGetEqualProbabilities) {
  for (const at::ScalarType dtype : {at::kFloat, at::kDouble}) {
    const Tensor rows = random({50, 1}, dtype, -9, 0).repeat({1, 37});
    rows.select(1, 0).zero_();
    for (const Tensor& result : {rows.softmax(1), rows.t().contiguous().softmax(0).t()}) {
      EXPECT_TRUE(result.slice(1, 1).eq(result.slice(1, 1, 2)).all().item<bool>());
    }
  }
}

}  // namespace
}  // namespace numeric_test
