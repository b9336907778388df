#include <support/Thrown.h>
#include <support/numeric/Fixture.h>

#include <algorithm>
#include <numeric>

namespace numeric_test {
namespace {

using sconce_test::mentions;
using sconce_test::thrown;

TEST_ON_EACH_DEVICE(Reductions);

double sum_of(const Doubles& line) { return std::accumulate(line.begin(), line.end(), 0.0); }
Doubles line_sum(const Doubles& line) { return {sum_of(line)}; }
Doubles line_mean(const Doubles& line) { return {sum_of(line) / static_cast<double>(line.size())}; }
Doubles line_max(const Doubles& line) { return {std::ranges::max(line)}; }
Doubles line_min(const Doubles& line) { return {std::ranges::min(line)}; }
Doubles line_argmax(const Doubles& line) {
  return {static_cast<double>(std::ranges::max_element(line) - line.begin())};
}
Doubles line_argmin(const Doubles& line) {
  return {static_cast<double>(std::ranges::min_element(line) - line.begin())};
}

Doubles line_variance(Doubles line) {
  const double mean = line_mean(line)[0];
  for (double& value : line) value = (value - mean) * (value - mean);
  return {sum_of(line) / static_cast<double>(line.size() - 1)};
}

Doubles running_sums(Doubles line) {
  std::partial_sum(line.begin(), line.end(), line.begin());
  return line;
}

TEST_P(Reductions, SumOverEachSetOfDimensionsInEachLayout) {
  const Tensor base = random({3, 4, 5, 2, 24});
  for (int mask = 1; mask < 32; ++mask) {
    Sizes kept;
    Sizes reduced;
    for (int dim = 0; dim < 5; ++dim) (mask >> dim & 1 ? reduced : kept).push_back(dim);
    Sizes order = kept;
    order.insert(order.end(), reduced.begin(), reduced.end());
    const Tensor gathered = base.cpu().permute(order).flatten(std::ssize(kept));
    const Doubles expected = map_lines(gathered, gathered.dim() - 1, line_sum);
    for (const Tensor& input : layouts_of(base)) {
      EXPECT_TRUE(is_close(input.sum(reduced), expected)) << mask << " " << input.strides();
    }
  }
}

TEST_P(Reductions, SumsOfShortLongAndOddRowsAndColumns) {
  for (const Sizes& sizes : {Sizes{1, 1},
                             {1, 700'001},
                             {3, 100'000},
                             {999, 100},
                             {70'000, 3},
                             {37, 2051},
                             {1027, 1029},
                             {1030, 1026},
                             {2048, 256}}) {
    // Whole numbers sum exactly, so one element missed or counted twice shows.
    const Tensor x = random(sizes, at::kFloat, 1, 9).floor().to(at::kBFloat16);
    for (const int64_t dim : {0, 1}) {
      EXPECT_EQ(values_of(x.sum(dim, false, at::kFloat)), map_lines(x, dim, line_sum))
          << x.sizes() << dim;
    }
  }
}

TEST_P(Reductions, StatisticsInEachFloatingDtype) {
  for (const at::ScalarType dtype : {at::kHalf, at::kBFloat16, at::kFloat, at::kDouble}) {
    const Tensor x = random({70, 264}, dtype);
    for (const int64_t dim : {0, 1}) {
      EXPECT_TRUE(is_close(x.mean(dim), map_lines(x, dim, line_mean)));
      EXPECT_TRUE(is_close(x.var(at::IntArrayRef{dim}), map_lines(x, dim, line_variance)));
    }
  }
}

TEST_P(Reductions, VarianceSurvivesALargeMeanAndManyElements) {
  const Tensor x = random({350'001, 3}, at::kFloat, 100, 104);
  EXPECT_TRUE(is_close(x.var(at::IntArrayRef{0}), map_lines(x, 0, line_variance)));
  EXPECT_TRUE(is_close(x.std(), {std::sqrt(line_variance(values_of(x))[0])}));
}

TEST_P(Reductions, ExtremesReportTheFirstOfTies) {
  for (const at::ScalarType dtype : {at::kChar, at::kLong, at::kHalf}) {
    const Tensor x = random({80, 208}, at::kFloat, -30, -3).floor().to(dtype);
    for (const int64_t dim : {0, 1}) {
      const auto [values, indices] = x.max(dim);
      EXPECT_TRUE(is_close(values, map_lines(x, dim, line_max)));
      EXPECT_TRUE(is_close(indices, map_lines(x, dim, line_argmax)));
      EXPECT_TRUE(is_close(x.amin(dim), map_lines(x, dim, line_min)));
    }
  }
  const Tensor many = random({301, 501}, at::kFloat, 0, 20'000).floor();
  for (const Tensor& x : layouts_of(many)) {
    EXPECT_TRUE(is_close(x.argmin(), line_argmin(values_of(many)))) << x.strides();
  }
}

TEST_P(Reductions, TheFirstNaNIsTheExtreme) {
  const Tensor x = random({5000});
  x.slice(0, 3001, 5000, 500).fill_(NAN);
  EXPECT_TRUE(is_close(x.max(), {NAN}));
  EXPECT_TRUE(is_close(x.argmin(), {3001}));
  EXPECT_TRUE(is_close(x.fill_(INFINITY).argmin(), {0}));
  EXPECT_TRUE(is_close(x.var(), {NAN}));
}

TEST_P(Reductions, AllAndAnyNoticeOneElement) {
  const Tensor x = at::ones({3, 4001}, options(at::kBool));
  x[1][4000].fill_(false);
  EXPECT_TRUE(is_close(x.all(1), {1, 0, 1}));
  EXPECT_TRUE(is_close(x.logical_not().any(1), {0, 1, 0}));
  EXPECT_EQ(x.to(at::kByte).all().scalar_type(), at::kByte);
}

TEST_P(Reductions, IntegersWidenAndWrap) {
  const Tensor threes = at::full({41}, 3, options(at::kByte));
  uint64_t power = 1;
  for (int i = 0; i < 41; ++i) power *= 3;
  EXPECT_EQ(threes.prod().item<int64_t>(), static_cast<int64_t>(power));
  EXPECT_EQ(at::full({3}, 0.6, options()).sum(at::kLong).item<int64_t>(), 0);
}

TEST_P(Reductions, EmptyScalarAndBroadcastInputs) {
  const Tensor empty = at::empty({0, 3}, options());
  EXPECT_TRUE(is_close(empty.prod(0), {1, 1, 1}));
  EXPECT_TRUE(is_close(empty.mean(), {NAN}));
  EXPECT_EQ(empty.amax(1).sizes(), at::IntArrayRef{0});
  EXPECT_TRUE(is_close(at::full({}, 7, options()).sum(-1, true), {7}));

  const Tensor row = random({1, 40});
  for (const Tensor& x : {row.expand({50, 40}), row.as_strided({20, 20}, {1, 1}),
                          row.as_strided({1, 40}, {977, 1})}) {
    for (const int64_t dim : {0, 1}) EXPECT_TRUE(is_close(x.sum(dim), map_lines(x, dim, line_sum)));
  }
}

TEST_P(Reductions, CumulativeSums) {
  for (const Sizes& sizes :
       {Sizes{1, 1, 1}, {300, 3, 1}, {2, 5001, 1}, {1, 300'001, 1}, {3, 2001, 5}, {2, 9, 700}}) {
    const Tensor x = random(sizes, at::kInt, 1, 9);
    EXPECT_TRUE(is_close(x.cumsum(1), map_lines(x, 1, running_sums))) << x.sizes();
  }
  for (const Tensor& x : layouts_of(random({30, 700}, at::kHalf))) {
    EXPECT_TRUE(is_close(x.cumsum(1), map_lines(x, 1, running_sums)));
  }
}

TEST(Reduction, OnMetaGivesShapesAndChecksArguments) {
  const Tensor x = at::empty({2, 0, 4}, at::TensorOptions(at::kInt).device(at::kMeta));
  EXPECT_EQ(x.sum({0, 2}, true).sizes(), at::IntArrayRef({1, 0, 1}));
  EXPECT_EQ(x.sum().scalar_type(), at::kLong);
  EXPECT_TRUE(mentions(thrown<c10::IndexError>([&] { x.amax(1); }).what(), {"amax", "[2, 0, 4]"}));
  EXPECT_TRUE(mentions(thrown<c10::Error>([&] { x.mean(); }).what(), {"mean", "Int"}));
  EXPECT_THROW(x.sum(3), c10::IndexError);
  EXPECT_THROW(x.sum({0, -3}), c10::Error);
}

}  // namespace
}  // namespace numeric_test
