#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using at::indexing::Ellipsis;
using at::indexing::None;
using at::indexing::Slice;

SCONCE_ON_EACH_DEVICE(IndexOps);
SCONCE_ON_EACH_DEVICE(Indexing);
SCONCE_ON_EACH_DEVICE(Losses);

// Small enough for sums and products of a few to be exact in every dtype.
Tensor small_numbers(at::IntArrayRef sizes, at::ScalarType dtype) {
  return at::randint(0, 4, sizes).to(dtype);
}

Tensor indices_below(int64_t limit, at::IntArrayRef sizes, at::ScalarType dtype = at::kLong) {
  return at::randint(limit, sizes, dtype);
}

// The references use only views, one element or slice at a time.
Tensor select_by_views(const Tensor& x, int64_t dim, const Tensor& index) {
  std::vector<Tensor> slices;
  for (const double i : values_of(index))
    slices.push_back(x.narrow(dim, static_cast<int64_t>(i), 1));
  return at::cat(slices, dim);
}

template <class Visit>
void for_each_index(const Tensor& index, Visit visit) {
  for (int64_t i = 0; i < index.size(0); ++i) {
    for (int64_t j = 0; j < index.size(1); ++j) visit(i, j, index[i][j].item<int64_t>());
  }
}

TEST_P(IndexOps, IndexSelectAndEmbeddingCopySlices) {
  for (const at::ScalarType dtype : {at::kHalf, at::kByte, at::kDouble}) {
    for (const int64_t dim : {0, 2}) {
      check_against_float64(
          device(), {at::randint(100, {5, 3, 16}).to(dtype), indices_below(5, {7})},
          [&](Tensors t) { return t[0].index_select(dim, t[1]); }, 0,
          [&](Tensors t) { return select_by_views(t[0], dim, t[1]); });
    }
  }
  check_against_float64(
      device(), {at::randn({9, 12}), indices_below(9, {4, 150}, at::kInt)},
      [](Tensors t) { return at::embedding(t[0], t[1]); }, 0,
      [](Tensors t) { return select_by_views(t[0], 0, t[1]).view({4, 150, 12}); });
}

TEST_P(IndexOps, GatherPicksElements) {
  check_against_float64(
      device(), {at::randn({6, 5}), indices_below(5, {4, 9})},
      [](Tensors t) { return t[0].gather(-1, t[1]); }, 0,
      [](Tensors t) {
        const Tensor out = at::empty(t[1].sizes(), at::kDouble);
        for_each_index(t[1], [&](int64_t i, int64_t j, int64_t k) { out[i][j].copy_(t[0][i][k]); });
        return out;
      });
}

TEST_P(IndexOps, ScatterCombinesRepeatedIndicesInEveryDtype) {
  for (const at::ScalarType dtype : {at::kFloat, at::kHalf, at::kBFloat16, at::kDouble, at::kLong,
                                     at::kInt, at::kShort, at::kChar, at::kBool}) {
    const Tensor base = small_numbers({4, 7}, dtype);
    const Tensor index = indices_below(4, {3, 7});
    const Tensor source = small_numbers({3, 8}, dtype);
    const Tensor sum = base.clone();
    const Tensor product = base.clone();
    for_each_index(index, [&](int64_t i, int64_t j, int64_t k) {
      sum[k][j].add_(source[i][j]);
      product[k][j].mul_(source[i][j]);
    });
    Placed out(base, Layout::Offset, device());
    EXPECT_TRUE(same(out.tensor().scatter_add_(0, index.to(device()), source.to(device())), sum))
        << dtype;
    EXPECT_TRUE(out.sentinels_intact());
    EXPECT_TRUE(same(
        base.to(device()).scatter(0, index.to(device()), source.to(device()), "multiply"), product))
        << dtype;
  }
}

TEST_P(IndexOps, ScatterWritesValuesInPlaceInAnyLayout) {
  const Tensor index = at::tensor({2, 0, 1, 3}).view({2, 2}).to(device());
  for (const Layout layout : {Layout::Transposed, Layout::Gapped}) {
    Placed out(at::zeros({2, 4}), layout, device());
    out.tensor()
        .scatter_(1, index, at::arange(1, 5, on()).view({2, 2}))
        .scatter_(1, index, 10, "add");
    EXPECT_EQ(values_of(out.tensor()), (std::vector<double>{12, 0, 11, 0, 0, 13, 0, 14}));
    EXPECT_TRUE(out.sentinels_intact());
  }
}

TEST_P(IndexOps, IndexAddAccumulatesScaledSlices) {
  for (const int64_t width : {5, 3000}) {
    const Tensor index = indices_below(4, {40});
    const Tensor source = small_numbers({40, width}, at::kFloat);
    const Tensor expected = at::ones({4, width});
    for (int64_t i = 0; i < 40; ++i) expected[index[i].item<int64_t>()].add_(source[i], -2);
    EXPECT_TRUE(
        same(at::ones({4, width}, on()).index_add(0, index.to(device()), source.to(device()), -2),
             expected));
  }
}

TEST_P(IndexOps, OneHot) {
  const Tensor labels = at::tensor({2, 0}, on(at::kLong));
  EXPECT_EQ(values_of(at::one_hot(labels)), (std::vector<double>{0, 0, 1, 1, 0, 0}));
  EXPECT_EQ(at::one_hot(labels.to(at::kMeta), 5).sizes(), at::IntArrayRef({2, 5}));
  EXPECT_THROW(at::one_hot(labels, 0), c10::Error);
}

TEST_P(IndexOps, ABadIndexNamesItsValueAndPlaceAndWritesNothingOutside) {
  const Tensor tokens = at::zeros({20, 5}, on(at::kLong)).t();
  tokens[3][17].fill_(50300);
  EXPECT_ERROR(
      c10::IndexError, at::embedding(at::ones({50257, 4}, on()), tokens).cpu(),
      "embedding: index 50300 is out of range for 50257 rows (element [3, 17] of the indices)");

  const Tensor whole = at::zeros({12}, on());
  const void* const data = whole.data_ptr();
  EXPECT_THROW(whole.narrow(0, 4, 4).scatter_(0, at::tensor({-1, 4}, on(at::kLong)), 1).cpu(),
               c10::IndexError);
  EXPECT_TRUE(same(at::from_blob(const_cast<void*>(data), {12}, on()), at::zeros({12})));
}

TEST_P(IndexOps, ShapesDtypesAndOverlapAreCheckedOnTheHost) {
  const Tensor x = at::zeros({3, 2}, on());
  const Tensor index = at::zeros({3, 2}, on(at::kLong));
  EXPECT_ERROR(c10::Error, x.gather(0, x), "must be Long or Int, not Float");
  EXPECT_ERROR(c10::Error, x.gather(0, index.t()), "[2, 3]", "[3, 2]");
  EXPECT_ERROR(c10::Error, x.scatter(0, index, x[0]), "source");
  EXPECT_ERROR(c10::Error, x.scatter(0, index, 1, "sum"), "\"sum\"");
  EXPECT_ERROR(c10::Error, x.index_add(0, index[0], x), "[3, 2]", "2 indices");
  EXPECT_THROW(x.scatter_(0, index, x), c10::Error);
  EXPECT_THROW(x[0].expand({3, 2}).scatter_(0, index, 1), c10::Error);
  EXPECT_EQ(x.index_select(1, index[0].narrow(0, 0, 0)).sizes(), at::IntArrayRef({3, 0}));
}

TEST_P(Indexing, IntegersAndSlicesGiveViews) {
  const Tensor x = at::arange(24, on()).view({2, 3, 4});
  const Tensor view = x.index({-1, None, Ellipsis, Slice(1, None, 2)});
  EXPECT_TRUE(view.is_alias_of(x));
  EXPECT_EQ(view.sizes(), at::IntArrayRef({1, 3, 2}));
  EXPECT_EQ(values_of(view), (std::vector<double>{13, 15, 17, 19, 21, 23}));
  EXPECT_EQ(x.index({false}).sizes(), at::IntArrayRef({0, 2, 3, 4}));
  EXPECT_THROW(x.index({0, 0, 0, 0}), c10::IndexError);
  EXPECT_THROW(x.index({2}), c10::IndexError);
  EXPECT_THROW(x.index({".."}), c10::ValueError);
}

TEST_P(Indexing, TensorsBroadcastAndGoFirstUnlessAdjacent) {
  const Tensor x = at::arange(24, on()).view({2, 3, 4});
  const Tensor column = at::tensor({1, 0}).view({2, 1});
  const Tensor row = at::tensor({-1, 0}, on(at::kLong));
  const Tensor adjacent = x.index({Slice(), column, row});
  EXPECT_EQ(values_of(adjacent), (std::vector<double>{7, 4, 3, 0, 19, 16, 15, 12}));
  const Tensor apart = x.index({column, Slice(0, 1), row});
  EXPECT_EQ(apart.sizes(), at::IntArrayRef({2, 2, 1}));
  EXPECT_EQ(values_of(apart), (std::vector<double>{15, 12, 3, 0}));
  EXPECT_THROW(x.index({row, at::tensor({0, 1, 2})}), c10::IndexError);
  EXPECT_THROW(x.index({x[0] > 0}), c10::IndexError);
}

TEST_P(Indexing, IndexPutAssignsOrAccumulates) {
  Tensor x = at::zeros({2, 3}, on());
  const Tensor twice = at::tensor({2, 2}, on(at::kLong));
  x.index_put_({0, Slice(1)}, 5)
      .index_put_({Ellipsis, at::tensor({0})}, at::ones({1, 1, 2, 1}, on()));
  x.index_put_({std::nullopt, twice}, at::tensor({1.F, 2.F}, on()), true);
  x.index_put_({x == 0}, 9);
  x.index_put_({x == 1}, at::tensor({6.F, 7.F}, on()));
  EXPECT_EQ(values_of(x), (std::vector<double>{6, 5, 8, 7, 9, 3}));
  EXPECT_THROW(x.index_put_({Slice(), twice}, at::ones({3}, on())), c10::Error);
}

TEST_P(Indexing, AFillMayTakeItsValueFromTheSameTensor) {
  Tensor x = at::arange(1, 5, on());
  EXPECT_EQ(values_of(x.masked_fill_(x > 3, x[0])), (std::vector<double>{1, 2, 3, 1}));
  EXPECT_EQ(values_of(x.index_put_({x != 2}, x[2])), (std::vector<double>{3, 2, 3, 3}));
  EXPECT_EQ(values_of(x.index_put_({Slice()}, x[1])), (std::vector<double>{2, 2, 2, 2}));
}

TEST_P(Indexing, NonzeroAndMaskedSelectKeepRowMajorOrder) {
  const Tensor x = small_numbers({70, 3, 61}, at::kFloat).permute({2, 1, 0});
  std::vector<double> coordinates;
  std::vector<double> selected;
  for (int64_t i = 0; const double value : values_of(x)) {
    if (value != 0) {
      for (const int64_t coordinate : {i / 210, i / 70 % 3, i % 70})
        coordinates.push_back(static_cast<double>(coordinate));
      selected.push_back(value);
    }
    ++i;
  }
  const Tensor placed = x.to(device());
  EXPECT_EQ(values_of(placed.nonzero()), coordinates);
  EXPECT_EQ(values_of(placed.masked_select(placed != 0)), selected);
  EXPECT_EQ(values_of(placed.index({placed != 0})), selected);
  EXPECT_EQ(at::ones({}, on()).nonzero().sizes(), at::IntArrayRef({1, 0}));
}

TEST_P(Losses, MatchTheirDefinition) {
  constexpr int64_t kIgnored = 2;
  for (const int64_t batch : {6, 3000}) {
    for (const int64_t reduction : {at::Reduction::None, at::Reduction::Mean, at::Reduction::Sum}) {
      const at::ScalarType dtype = batch == 6 ? at::kHalf : at::kFloat;
      const auto definition = [&](Tensors t) {
        const Tensor kept = t[1] != kIgnored;
        const Tensor hot = t[1].unsqueeze(1) == at::arange(5).view({5, 1});
        const Tensor weight = t[2].view({5, 1});
        Tensor each = -(t[0].log_softmax(1) * weight * (hot * 0.75 + 0.25 / 5)).sum(1) * kept;
        if (reduction == at::Reduction::None) return each;
        const Tensor total_weight = ((hot * weight).sum(1) * kept).sum();
        return reduction == at::Reduction::Sum ? each.sum() : each.sum() / total_weight;
      };
      check_against_float64(
          device(),
          {at::randn({batch, 5, 3}).to(dtype), at::arange(batch * 3).view({batch, 3}) % 5,
           (at::rand({5}) + 0.5).to(dtype)},
          [&](Tensors t) {
            return at::cross_entropy_loss(t[0], t[1], t[2], reduction, kIgnored, 0.25);
          },
          2, definition);
    }
  }
}

TEST_P(Losses, ProbabilitiesThatAreOneHotAgreeWithLabels) {
  const Tensor logits = at::randn({7, 4}).to(device());
  const Tensor labels = indices_below(4, {7}).to(device());
  EXPECT_TRUE(close(at::cross_entropy_loss(logits, at::one_hot(labels, 4).to(at::kFloat)),
                    at::nll_loss(logits.log_softmax(1), labels)));
  EXPECT_TRUE(
      std::isnan(at::nll_loss(logits.narrow(0, 0, 0), labels.narrow(0, 0, 0)).item<float>()));
  EXPECT_ERROR(c10::IndexError, at::nll_loss(logits, labels * 0 + 4).cpu(),
               "class 4 is out of range for 4 classes");
  EXPECT_ERROR(c10::ValueError, at::nll_loss(logits, labels[0]), "needs labels of sizes [7]");
}

TEST_P(Losses, WeightsThatCancelDoNotMagnifyTheRoundingOfHalves) {
  const Tensor logits = at::tensor({0.0, 8.0, 8.0078125, 0.0}).view({2, 2}).to(device(), at::kHalf);
  const Tensor weight = at::tensor({1.0, -1.0}).to(device(), at::kHalf);
  const Tensor labels = at::arange(2, device());
  for (const Tensor& target : {labels, at::eye(2, logits.options())}) {
    const Tensor loss = at::cross_entropy_loss(logits, target, weight, at::Reduction::Sum);
    EXPECT_EQ(loss.scalar_type(), at::kHalf);
    EXPECT_NEAR(loss.item<double>(), -0.0078099, 3e-6);
  }
}

TEST(LargeIndexing, ReachesPastFourBillionElements) {
  SCONCE_NEEDS_GPU();
  constexpr int64_t kWidth = (int64_t{1} << 31) + 3;
  const Tensor rows = at::ones({2, kWidth}, at::device(at::kCUDA).dtype(at::kByte));
  rows[1][-1].fill_(7);
  const Tensor swapped = rows.index_select(0, at::tensor({1, 0}).cuda());
  EXPECT_EQ(values_of(swapped.narrow(1, kWidth - 2, 2)), (std::vector<double>{1, 7, 1, 1}));
}

}  // namespace
}  // namespace sconce_test
