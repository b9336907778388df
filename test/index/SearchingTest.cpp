#include <index/Lists.h>
#include <support/Throws.h>

#include <map>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(Searching);

TEST_P(Searching, FindsHowManyElementsComeBefore) {
  for (const at::ScalarType dtype : {at::kHalf, at::kLong}) {
    for (const bool right : {false, true}) {
      check_against_float64(
          device(),
          {std::get<0>(at::randint(20, {3, 37}).to(dtype).sort()),
           at::randint(-1, 21, {3, 99}).to(dtype)},
          [&](Tensors t) { return at::searchsorted(t[0], t[1], right, right); }, 0,
          [&](Tensors t) {
            const Tensor line = t[0].unsqueeze(1);
            return (right ? line <= t[1].unsqueeze(2) : line < t[1].unsqueeze(2)).sum(2);
          });
    }
  }
}

TEST_P(Searching, PromotesAndFollowsASorter) {
  const Tensor line = vector_of({5, 1, 3});
  EXPECT_EQ(values_of(at::searchsorted(line, 3, false, false, "right", vector_of({1, 2, 0}))),
            List{2});
  EXPECT_EQ(values_of(at::bucketize(vector_of({1.5, NAN}, at::kFloat), vector_of({1, 2}))),
            (List{1, 2}));
  EXPECT_ERROR(c10::IndexError,
               at::searchsorted(line, 3, false, false, {}, vector_of({1, 2, 3})).cpu(), "index 3");
  EXPECT_ERROR(c10::Error, at::searchsorted(line, line, false, true, "left"), "right is true");
}

TEST_P(Searching, IsinFindsMembersAmongNaNs) {
  const Tensor x = vector_of({4, NAN, -0.0, 7}, at::kFloat);
  const Tensor set = vector_of({NAN, NAN, 4, NAN, 0}, at::kDouble);
  EXPECT_EQ(values_of(at::isin(x, set)), (List{1, 0, 1, 0}));
  EXPECT_EQ(values_of(at::isin(x, set.slice(0, 0, 0), false, true)), (List{1, 1, 1, 1}));
  EXPECT_EQ(values_of(at::isin(x, 7)), (List{0, 0, 0, 1}));
  EXPECT_EQ(values_of(at::isin(4, set, false, true)), List{0});
}

TEST_P(Searching, BincountAddsWeights) {
  const Tensor bins = vector_of({3, 0, 3}, at::kByte);
  EXPECT_EQ(values_of(bins.bincount()), (List{1, 0, 0, 2}));
  EXPECT_EQ(values_of(bins.bincount(vector_of({1, 2, 0.5}, at::kHalf), 5)),
            (List{2, 0, 0, 1.5, 0}));
  EXPECT_ERROR(c10::Error, vector_of({1, -2}).bincount(), "negative value -2");
}

TEST_P(Searching, UniqueMergesEqualElements) {
  for (const at::ScalarType dtype : {at::kBFloat16, at::kInt}) {
    const Tensor x = vector_of({5, 2, 5, 2, -1, 5}, dtype).view({2, 3}).t();
    const auto [values, inverse, counts] = at::_unique2(x, true, true, true);
    EXPECT_EQ(values_of(values), (List{-1, 2, 5}));
    EXPECT_TRUE(values.take(inverse).equal(x));
    EXPECT_EQ(values_of(counts), (List{1, 2, 3}));
    const auto [runs, places, lengths] = at::unique_consecutive(x, true, true);
    EXPECT_EQ(values_of(runs), (List{5, 2, -1, 5}));
    EXPECT_EQ(values_of(places), (List{0, 1, 1, 2, 3, 3}));
    EXPECT_EQ(values_of(lengths), (List{1, 2, 1, 2}));
  }
}

TEST_P(Searching, UniqueDimOrdersSlicesAsWords) {
  const Tensor x = at::randint(2, {5, 60});
  std::map<List, double> wanted;
  for (const Tensor& column : x.unbind(1)) ++wanted[values_of(column)];
  const auto [values, inverse, counts] = at::unique_dim(x.to(device()), 1, true, true, true);
  ASSERT_EQ(values.size(1), std::ssize(wanted));
  for (int64_t i = 0; const auto& [column, count] : wanted) {
    EXPECT_EQ(values_of(values.select(1, i)), column);
    EXPECT_EQ(counts[i++].item<double>(), count);
  }
  EXPECT_TRUE(same(values.index_select(1, inverse), x));
}

}  // namespace
}  // namespace sconce_test
