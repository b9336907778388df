#include <support/numeric/Fixture.h>

#include <algorithm>
#include <numeric>

namespace numeric_test {
namespace {

TEST_ON_EACH_DEVICE(Sorting);

/// The indices of a line's first `keep` elements in stable order, where NaN is the largest.
Doubles order_of(const Doubles& line, size_t keep, bool descending) {
  const auto less = [](double a, double b) { return a < b || (!std::isnan(a) && std::isnan(b)); };
  std::vector<size_t> order(line.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) {
    return descending ? less(line[b], line[a]) : less(line[a], line[b]);
  });
  order.resize(keep);
  return {order.begin(), order.end()};
}

void expect_ordered(const std::tuple<Tensor, Tensor>& results, const Tensor& x, int64_t dim,
                    size_t keep, bool descending) {
  SCOPED_TRACE(c10::str(x.scalar_type(), x.sizes(), x.strides(), " keep ", keep));
  const auto& [values, indices] = results;
  ASSERT_TRUE(is_close(indices, map_lines(x, dim, [&](const Doubles& line) {
                         return order_of(line, keep, descending);
                       })));
  EXPECT_TRUE(is_close(values, values_of(x.cpu().gather(dim, indices.cpu()))));
}

TEST_P(Sorting, IsStableAtEveryLength) {
  for (const Sizes& sizes :
       {Sizes{5, 1, 1}, {300, 3, 1}, {3, 100, 4}, {2, 2048, 1}, {2, 2049, 2}, {1, 35'000, 1}}) {
    const Tensor x = random(sizes, at::kFloat, -50, 50).floor();
    const bool descending = sizes[0] % 2 == 0;
    expect_ordered(x.sort(true, 1, descending), x, 1, sizes[1], descending);
  }
}

TEST_P(Sorting, EachDtypeAndLayout) {
  for (const at::ScalarType dtype : {at::kBool, at::kChar, at::kLong, at::kBFloat16, at::kDouble}) {
    const Tensor x = random({2, 2500}, at::kFloat, -100, 100).floor().to(dtype);
    expect_ordered(x.sort(1, true), x, 1, 2500, true);
  }
  for (const Tensor& x : layouts_of(random({4, 5, 6}))) expect_ordered(x.sort(0), x, 0, 4, false);
}

TEST_P(Sorting, NaNIsLargestAndZerosAreEqual) {
  const Tensor x = at::tensor({NAN, 0.F, -INFINITY, -NAN, -0.F, INFINITY, 0.F}).to(GetParam());
  EXPECT_TRUE(is_close(x.argsort(), {2, 1, 4, 6, 5, 0, 3}));
  EXPECT_TRUE(is_close(x.argsort(0, true), {0, 3, 5, 1, 4, 6, 2}));
}

TEST_P(Sorting, TopKOfEverySize) {
  for (const int64_t length : {7, 1000, 10'001}) {
    const Tensor x = random({2, length}, at::kFloat, 0, 3000).floor();
    for (const int64_t k : {1, 2, 5, 64, 700, 3000}) {
      if (k <= length) expect_ordered(x.topk(k, 1, k != 5), x, 1, k, k != 5);
    }
    EXPECT_EQ(std::get<0>(x.topk(0)).sizes(), at::IntArrayRef({2, 0}));
    EXPECT_THROW(x.topk(length + 1), c10::Error);
  }
}

TEST_P(Sorting, LongLinesOfEachDtype) {
  for (const at::ScalarType dtype :
       {at::kByte, at::kShort, at::kInt, at::kLong, at::kHalf, at::kFloat, at::kDouble}) {
    const auto length = static_cast<int64_t>(2048 * at::elementSize(dtype) + 77);
    const Tensor x = random({length, 2}, at::kFloat, dtype == at::kByte ? 0 : -250, 250).to(dtype);
    const bool descending = at::isFloatingType(dtype);
    expect_ordered(x.sort(0, descending), x, 0, length, descending);
    expect_ordered(x.topk(50, 0, !descending), x, 0, 50, !descending);
  }
}

TEST_P(Sorting, LongLinesKeepTheBitsOfZerosAndNaNs) {
  const Tensor special = at::tensor({NAN, 0.F, -INFINITY, -NAN, -0.F, INFINITY, 1e-42F, -1e-42F});
  const Tensor x = special.repeat({1100}).to(GetParam());
  for (const auto& [values, indices] : {x.sort(), x.topk(1000)}) {
    EXPECT_TRUE(values.view(at::kInt).equal(x.view(at::kInt).index_select(0, indices)));
  }
  expect_ordered(x.sort(), x, 0, 8800, false);
}

TEST_P(Sorting, TopKTakesTheFirstOfEqualValues) {
  const Tensor x = at::ones({70'000}, options(at::kBFloat16));
  x[66'000].fill_(2);
  expect_ordered(x.topk(1024), x, 0, 1024, true);
  const Tensor rising = at::arange(9000, options());
  expect_ordered(rising.topk(3), rising, 0, 3, true);
}

TEST_P(Sorting, KthValueAndMedianPickFromTheStableOrder) {
  for (const int64_t length : {1, 6, 301, 9000}) {
    const Tensor x = random({2, length, 2}, at::kFloat, -40, 40).floor();
    const auto expect_kth = [&](const std::tuple<Tensor, Tensor>& results, int64_t k) {
      const auto& [values, indices] = results;
      ASSERT_TRUE(is_close(indices, map_lines(x, 1, [&](const Doubles& line) {
                             return Doubles{order_of(line, k, false).back()};
                           })));
      EXPECT_TRUE(values.equal(x.gather(1, indices)));
    };
    for (const int64_t k : {length / 10 + 1, length}) expect_kth(x.kthvalue(k, 1, true), k);
    expect_kth(x.median(1, true), (length + 1) / 2);
    EXPECT_THROW(x.kthvalue(length + 1, 1), c10::Error);
  }
}

TEST_P(Sorting, TheFirstNaNIsTheMedian) {
  const Tensor x = at::tensor({1.F, NAN, 2.F, NAN, 4.F, 3.F, 1.F, 2.F}).view({2, 4}).to(GetParam());
  const auto [values, indices] = x.median(1);
  EXPECT_TRUE(is_close(values, {NAN, 2}));
  EXPECT_TRUE(is_close(indices, {1, 3}));
  EXPECT_TRUE(is_close(x[1].to(at::kInt).median(), {2}));
  EXPECT_TRUE(is_close(x.narrow(1, 0, 0).median(), {NAN}));
  EXPECT_THROW(x.narrow(1, 0, 0).median(1), c10::IndexError);
}

}  // namespace
}  // namespace numeric_test
