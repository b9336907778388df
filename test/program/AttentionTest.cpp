// Attention that is written out: how models spell it, and where it has NaN.

#include <program/Sketch.h>

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(WrittenAttention);

constexpr double kLowestFloat = std::numeric_limits<float>::lowest();

// Whether it became the operator, with the same answers.
testing::AssertionResult is_recognised(const Sketch& sketch, at::Device device, double slack = 20) {
  const Outcome optimised = sketch.run_optimised({device});
  if (std::ranges::count(optimised.steps, "scaled_dot_product_attention") != 1)
    return testing::AssertionFailure() << testing::PrintToString(optimised.steps);
  return agree(optimised, sketch.run_plain({device}), slack);
}

TEST_P(WrittenAttention, HeadsMayBeJoinedWithBatchesForTheProducts) {
  Sketch s;
  const auto heads = [&] {
    return s("reshape",
             {s("transpose.int", {s.input(at::randn({2, 5, 3, 8})), 1, 2}), list_of({6, 5, 8})});
  };
  const Term flat =
      s("baddbmm", {s.input(at::randn({6, 1, 5})), heads(), s("mT", {heads()}), 1, 0.35});
  const Term scores =
      s("add.Tensor", {s("view", {flat, list_of({2, 3, 5, 5})}), s.input(at::randn({2, 1, 5, 5}))});
  const Term weights = s("view", {s("softmax.int", {scores, -1}), list_of({6, 5, 5})});
  s.output(s("cos", {s("view", {s("bmm", {weights, heads()}), list_of({2, 3, 5, 8})})}));
  EXPECT_TRUE(is_recognised(s, device()));
  const std::vector<std::string> steps = s.run_optimised({device()}).steps;
  EXPECT_EQ(std::ranges::count(steps, "reshape") + std::ranges::count(steps, "flatten"), 0);
}

TEST_P(WrittenAttention, WindowsMayBeSplitFromBatchesForAMask) {
  Sketch s;
  const Term x = s.input(at::randn({6, 2, 4, 8}));
  const Term biased =
      s("add.Tensor", {s("matmul", {x, s("mT", {x})}), s.weight(at::randn({2, 4, 4}))});
  const Term masked = s("add.Tensor", {s("view", {biased, list_of({-1, 3, 2, 4, 4})}),
                                       s.weight(at::randn({3, 1, 4, 4}))});
  s.output(s("matmul", {s("softmax.int", {s("view", {masked, list_of({-1, 2, 4, 4})}), -1}), x}));
  EXPECT_TRUE(is_recognised(s, device()));
}

TEST_P(WrittenAttention, ScalesAndFillsMayBeTensorsAndScoresWiderThanHeads) {
  Sketch s;
  const Term x = s.input(at::randn({2, 3, 4, 8}, at::kHalf));
  const Term wide = s("to.dtype", {x, at::kFloat});
  const Term keys =
      s("div.Tensor", {s("mT", {wide}), s("sqrt", {s.weight(at::tensor(8.F).squeeze())})});
  const Term biased =
      s("add.Tensor", {s.input(at::randn({2, 3, 4, 4}, at::kHalf)), s("matmul", {wide, keys})});
  const Term scores = s("where.self", {s.weight(at::ones({4, 4}, at::kBool).tril()), biased,
                                       s.weight(at::full({}, kLowestFloat))});
  s.output(s("matmul", {s("to.dtype", {s("softmax.int", {scores, -1}), at::kHalf}), x}));
  EXPECT_TRUE(is_recognised(s, device(), 3));
}

TEST_P(WrittenAttention, AReshapeThatMixesRowsIsLeft) {
  Sketch s;
  const Term x = s.input(at::randn({2, 4, 8}));
  const Term rows = s("view", {s("bmm", {x, s("mT", {x})}), list_of({2, 2, 8})});
  s.output(s("bmm", {s("view", {s("softmax.int", {rows, -1}), list_of({2, 4, 4})}), x}));
  EXPECT_EQ(std::ranges::count(s.run_optimised({device()}).steps, "softmax"), 1);
}

TEST_P(WrittenAttention, ARowWhoseOnlyScoreIsMinusInfinityAveragesTheFilledKeys) {
  constexpr int64_t kKeys = 600;
  Sketch s;
  const at::Tensor key = at::randn({1, 1, kKeys, 8});
  key[0][0][0][0] = -INFINITY;
  const Term products =
      s("matmul", {s.input(at::rand({1, 1, 3, 8}) + 0.1), s("mT", {s.input(key)})});
  const Term filled = s("where.ScalarOther",
                        {s.weight(at::ones({3, kKeys}, at::kBool).tril()), products, kLowestFloat});
  const Term padded = s("add.Tensor", {filled, s.input(at::zeros({1, 1, 1, kKeys}))});
  s.output(s("matmul", {s("softmax.int", {padded, -1}), s.input(at::randn({1, 1, kKeys, 8}))}));
  EXPECT_TRUE(is_recognised(s, device()));
}

enum class Hiding : uint8_t { Nothing, Causality, Padding, PaddingAndARow };

at::Tensor hidden_by(Hiding hiding, int64_t queries, int64_t keys) {
  at::Tensor hidden = at::ones({queries, keys}, at::kBool);
  if (hiding == Hiding::Causality) return hidden.triu(1);
  hidden.slice(1, 0, 3).fill_(false);
  if (hiding == Hiding::PaddingAndARow) hidden[1].fill_(true);
  return hidden;
}

// Each head has one kind of bad number, in its query, key or value.
Sketch with_bad_numbers(int64_t keys, Hiding hiding, bool adds, double low, const char* softmax,
                        at::ScalarType dtype) {
  constexpr int64_t kQueries = 20;
  const at::Tensor query = at::randn({1, 10, kQueries, 8}, dtype);
  const at::Tensor key = at::randn({1, 10, keys, 8}, dtype);
  const at::Tensor value = at::randn({1, 10, keys, 8}, dtype);
  key[0][0][keys - 10][1] = NAN;
  key[0][1][keys - 10][1] = INFINITY;
  query[0][1][1][1] = 1;
  key[0][2][2][1] = NAN;
  value[0][3][keys - 10][5] = NAN;
  value[0][4][keys - 10][0] = -INFINITY;
  value[0][5][2][5] = NAN;
  query[0][6][1][0] = NAN;
  query[0][7][2][0] = -INFINITY;
  key[0][7].abs_().add_(0.1);
  query[0][8][1][0] = INFINITY;
  if (hiding == Hiding::Causality) key[0][9][0][0] = -INFINITY;
  query[0][9].abs_().add_(0.1);

  Sketch s;
  Term scores = s("matmul", {s.input(query), s("mT", {s.input(key)})});
  if (hiding != Hiding::Nothing) {
    const at::Tensor hidden = hidden_by(hiding, kQueries, keys);
    scores = adds ? s("add.Tensor",
                      {scores, s.weight(at::zeros(hidden.sizes(), dtype).masked_fill(hidden, low))})
                  : s("masked_fill.Scalar", {scores, s.weight(hidden), low});
  }
  s.output(s("matmul", {s(softmax, {scores, -1}), s.input(value)}));
  return s;
}

TEST_P(WrittenAttention, AFillHidesANanBesideABiasForEachHead) {
  Sketch s;
  const at::Tensor key = at::randn({2, 3, 5, 8});
  key[0][1][4] = NAN;
  const Term x = s.input(at::randn({2, 3, 5, 20}));
  const Term biased =
      s("add.Tensor", {s("matmul", {s.input(at::randn({2, 3, 5, 8})), s("mT", {s.input(key)})}),
                       s.input(at::randn({2, 3, 5, 5}))});
  const Term scores =
      s("masked_fill.Scalar", {biased, s.input(at::ones({5, 5}, at::kBool).triu(1)), kLowestFloat});
  s.output(s("matmul", {s("softmax.int", {scores, -1}), x}));
  EXPECT_TRUE(is_recognised(s, device()));
}

TEST_P(WrittenAttention, HasNanInTheSamePlaces) {
  using enum Hiding;
  // Among many keys, whole tiles are skipped.
  for (const auto& [dtype, keys] :
       {std::pair{at::kFloat, 600}, {at::kFloat, 70}, {at::kBFloat16, 600}, {at::kBFloat16, 70}}) {
    for (const Hiding hiding : {Nothing, Causality, Padding, PaddingAndARow}) {
      for (int way = 0; way < (hiding == Nothing ? 2 : 8); ++way) {
        const Sketch sketch =
            with_bad_numbers(keys, hiding, (way & 2) != 0, (way & 4) != 0 ? -3e38 : -INFINITY,
                             (way & 1) != 0 ? "_safe_softmax" : "softmax.int", dtype);
        EXPECT_TRUE(is_recognised(sketch, device(), 100))
            << dtype << ' ' << keys << ", hiding " << static_cast<int>(hiding) << ", way " << way;
      }
    }
  }
}

}  // namespace
}  // namespace sconce_test
