#include <index/Lists.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(IndexedWrites);

TEST_P(IndexedWrites, IndexCopyAndFillReplaceSlices) {
  for (const at::ScalarType dtype : {at::kHalf, at::kByte, at::kDouble}) {
    for (const int64_t dim : {0, 2}) {
      const Tensor x = at::randint(100, {5, 3, 16}).to(dtype);
      check_against_float64(
          device(), {x, x.narrow(dim, 0, 2) + 1},
          [&](Tensors t) {
            const Tensor index = at::tensor({4, 1, -3}, at::kLong).to(t[0].device());
            return t[0]
                .index_fill(dim, index.slice(0, 2), 7)
                .index_copy(dim, index.slice(0, 0, 2), t[1]);
          },
          0,
          [&](Tensors t) {
            Tensor want = t[0].clone();
            want.select(dim, -3).fill_(7);
            want.select(dim, 4).copy_(t[1].select(dim, 0));
            want.select(dim, 1).copy_(t[1].select(dim, 1));
            return want;
          });
    }
  }
  Tensor x = vector_of({1, 2, 3}, at::kFloat);
  EXPECT_EQ(values_of(x.index_fill_(0, vector_of({0, 1}), x[1])), (List{2, 2, 3}));
  EXPECT_EQ(values_of(x.index_fill_(0, vector_of({2}), vector_of({9})[0])), (List{2, 2, 9}));
  EXPECT_ERROR(c10::IndexError, x.index_copy(0, vector_of({0}), x), "does not fit 1 indices");
}

TEST_P(IndexedWrites, TakeAndPutCountInRowMajorOrder) {
  for (const Layout layout : {Layout::Contiguous, Layout::Transposed, Layout::Gapped}) {
    Placed placed(at::arange(6, at::kFloat).view({2, 3}), layout, device());
    Tensor& x = placed.tensor();
    EXPECT_EQ(values_of(x.take(vector_of({4, -1, 1, 1}).view({2, 2}))), (List{4, 5, 1, 1}));
    x.put_(vector_of({1, -3}), vector_of({10, 30}, at::kFloat));
    x.put_(vector_of({2, 2}), vector_of({10, 30}, at::kFloat), true);
    EXPECT_ERROR(c10::IndexError, x.take(vector_of({6})).cpu(), "index 6", "6 elements");
    EXPECT_ERROR(c10::IndexError, x.put_(vector_of({0, -7}), x.new_ones({2})).cpu(), "index -7");
    EXPECT_EQ(values_of(x), (List{0, 10, 42, 30, 4, 5}));
    EXPECT_TRUE(placed.sentinels_intact());
  }
}

TEST_P(IndexedWrites, TakeAlongDimBroadcastsAndChecks) {
  const Tensor x = at::arange(6, on()).view({2, 3});
  EXPECT_EQ(values_of(x.take_along_dim(vector_of({-1, 1}).view({1, 2}), 1)), (List{2, 1, 5, 4}));
  for (const double bad : {3, -4}) {
    EXPECT_ERROR(c10::IndexError, x.take_along_dim(vector_of({0, bad}).view({1, 2}), 1).cpu(),
                 c10::str("index ", bad), "dimension 1 of size 3", "element [0, 1]");
  }
  EXPECT_EQ(values_of(x.t().take_along_dim(vector_of({1, 2}))), (List{3, 1}));
}

TEST_P(IndexedWrites, MaskedScatterTakesTheSourceInOrder) {
  for (const at::ScalarType dtype : {at::kBFloat16, at::kShort}) {
    check_against_float64(
        device(),
        {at::randint(9, {4, 7}).to(dtype), at::rand({4, 7}) > 0.5, at::arange(30).to(dtype)},
        [](Tensors t) { return t[0].masked_scatter(t[1], t[2]); }, 0,
        [](Tensors t) {
          List want = values_of(t[0]);
          const List mask = values_of(t[1]);
          const List source = values_of(t[2]);
          for (size_t i = 0, next = 0; i < want.size(); ++i) {
            if (mask[i] != 0) want[i] = source[next++];
          }
          return at::tensor(want).view({4, 7});
        });
  }
}

TEST_P(IndexedWrites, ScatterReduceInEachMode) {
  struct Case {
    const char* reduce;
    List with_self;
    List without;
  };
  for (const at::ScalarType dtype : {at::kHalf, at::kFloat, at::kChar, at::kLong}) {
    const Tensor x = vector_of({-1, 7, 9}, dtype);
    const Tensor source = vector_of({-2, 3, -6}, dtype);
    for (const auto& [reduce, with_self, without] :
         {Case{"sum", {-9, 7, 12}, {-8, 7, 3}}, Case{"prod", {-12, 7, 27}, {12, 7, 3}},
          Case{"mean", {-3, 7, 6}, {-4, 7, 3}}, Case{"amax", {-1, 7, 9}, {-2, 7, 3}},
          Case{"amin", {-6, 7, 3}, {-6, 7, 3}}}) {
      SCOPED_TRACE(c10::str(reduce, " of ", dtype));
      const Tensor index = vector_of({0, 2, 0});
      EXPECT_EQ(values_of(x.scatter_reduce(0, index, source, reduce)), with_self);
      EXPECT_EQ(values_of(x.scatter_reduce(0, index, source, reduce, false)), without);
    }
  }
  const Tensor terms = vector_of({1, NAN, 2}, at::kFloat);
  EXPECT_TRUE(at::zeros({1}, on())
                  .scatter_reduce(0, vector_of({0, 0, 0}), terms, "amax")
                  .isnan()
                  .item<bool>());
  EXPECT_ERROR(c10::Error, terms.scatter_reduce(0, vector_of({0}), terms, "median"), "\"median\"");
}

TEST_P(IndexedWrites, BadDataLeavesAnOlderTensorAsItWas) {
  Tensor x = vector_of({1, 2, 3}, at::kFloat);
  const Tensor bad = vector_of({0, 3});
  const Tensor two = vector_of({8, 9}, at::kFloat);
  EXPECT_ERROR(c10::IndexError, x.index_copy_(0, bad, two).cpu(), "index_copy_", "index 3");
  EXPECT_ERROR(c10::IndexError, x.index_fill_(0, bad, 5).cpu(), "index_fill_", "index 3");
  EXPECT_ERROR(c10::IndexError, x.scatter_reduce_(0, bad, two, "mean", false).cpu(), "index 3");
  EXPECT_ERROR(c10::IndexError, x.scatter_reduce_(0, bad, two, "amax").cpu(), "index 3");
  EXPECT_ERROR(c10::Error, x.masked_scatter_(x > 0, two).cpu(), "selects 3", "source has 2");
  EXPECT_ERROR(c10::Error, x.masked_scatter_(x > 2, x.new_empty({0})).cpu(), "source has 0");
  EXPECT_EQ(values_of(x), (List{1, 2, 3}));
}

TEST_P(IndexedWrites, RepeatInterleave) {
  const Tensor x = at::arange(6, on()).view({2, 3});
  const Tensor repeats = vector_of({2, 0, 1}, at::kInt);
  EXPECT_EQ(values_of(at::repeat_interleave(repeats)), (List{0, 0, 2}));
  EXPECT_EQ(values_of(x.repeat_interleave(repeats, 1, 3)), (List{0, 0, 2, 3, 3, 5}));
  EXPECT_EQ(values_of(x.t().repeat_interleave(2, 0)), (List{0, 3, 0, 3, 1, 4, 1, 4, 2, 5, 2, 5}));
  EXPECT_ERROR(c10::Error, x.repeat_interleave(repeats, 1, 5).cpu(), "output_size by -2");
  for (const std::optional<int64_t> size : {std::optional<int64_t>(), std::optional<int64_t>(1)}) {
    EXPECT_ERROR(c10::Error, x.repeat_interleave(vector_of({3, -2}), 0, size).cpu(),
                 "cannot repeat -2 times", "element [1]");
  }
}

TEST_P(IndexedWrites, MseLossIsTheMeanSquaredDifference) {
  for (const at::ScalarType dtype : {at::kHalf, at::kDouble}) {
    const Tensor x = vector_of({1, 2, 3, 300}, dtype);
    const Tensor target = vector_of({2}, dtype);
    EXPECT_TRUE(close(at::mse_loss(x, target), at::scalar_tensor(22201.5)));
    EXPECT_EQ(values_of(at::mse_loss(x.slice(0, 0, 3), target, at::Reduction::None)),
              (List{1, 0, 1}));
    EXPECT_EQ(values_of(at::mse_loss(x.slice(0, 0, 3), target, at::Reduction::Sum)), List{2});
  }
}

}  // namespace
}  // namespace sconce_test
