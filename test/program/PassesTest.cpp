// What each of the optimiser's passes takes, and what it must leave.

#include <ATen/program/passes/Traits.h>

#include <program/Sketch.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(Passes);

using Steps = std::vector<std::string>;

// The optimised steps, if their answers are the plain ones.
Steps checked_steps(const Sketch& unfinished, const Term& result, const RunOptions& options,
                    double slack = 10) {
  Sketch sketch = unfinished;
  sketch.output(result);
  const Outcome optimised = sketch.run_optimised(options);
  EXPECT_TRUE(agree(optimised, sketch.run_plain(options), slack));
  return optimised.steps;
}

TEST_P(Passes, ActivationsAreKnownByTheirMeaning) {
  Sketch s;
  const Term x = s.input(at::tensor({-INFINITY, -30.F, -2.F, -0.F, 0.5F, 3.F, INFINITY, NAN}));
  const auto times = [&](const Term& a, const Term& b) { return s("mul.Tensor", {a, b}); };
  const auto plus = [&](const Term& a, const Term& b) { return s("add.Tensor", {a, b}); };
  const Sketch start = s;
  const auto finish = [&](const Term& result) {
    return checked_steps(std::exchange(s, start), result, {device()});
  };
  const auto erf_of = [&](double factor) { return s("erf", {times(x, factor)}); };

  EXPECT_EQ(finish(times(times(plus(erf_of(0.7071067811865476), 1), x), 0.5)), Steps{"gelu"});
  EXPECT_EQ(finish(times(x, plus(times(erf_of(0.7071067811865476), 0.5), 0.5))), Steps{"gelu"});
  const Term inner = times(times(x, 0.7978845608), plus(times(times(x, 0.044715), x), 1));
  EXPECT_EQ(finish(times(times(x, 0.5), plus(s("tanh", {inner}), 1))), Steps{"gelu"});
  EXPECT_EQ(finish(times(s("sigmoid", {x}), x)), Steps{"silu"});
  EXPECT_EQ(finish(s("div.Tensor", {s("clamp", {s("clamp", {plus(x, 3), 0}), {}, 6}), 6})),
            Steps{"hardsigmoid"});

  EXPECT_EQ(finish(times(x, s("sigmoid", {times(x, 1.702)}))), Steps{"mul+sigmoid+mul"});
  EXPECT_EQ(finish(times(times(plus(erf_of(0.707), 1), x), 0.5)), Steps{"mul+erf+add+mul+mul"});
}

TEST_P(Passes, OnlyAClampFromZeroToSixIsAnEpilogue) {
  const auto steps = [&](double top) {
    Sketch s;
    const Term y = s("linear", {s.input(at::randn({9, 16}) * 3), s.weight(at::randn({8, 16}))});
    return checked_steps(s, s("hardtanh", {y, 0, top}), {device()}, 100);
  };
  EXPECT_EQ(steps(6), Steps{"linear+relu6"});
  EXPECT_EQ(steps(5), (Steps{"linear", "hardtanh"}));
}

TEST_P(Passes, QuickGeluIsAnEpilogue) {
  const auto steps = [&](double factor) {
    Sketch s;
    const Term y = s("linear", {s.input(at::randn({9, 16})), s.weight(at::randn({8, 16}))});
    return checked_steps(s, s("mul.Tensor", {s("sigmoid", {s("mul.Tensor", {y, factor})}), y}),
                         {device()}, 100);
  };
  EXPECT_EQ(steps(1.702), Steps{"linear+quick_gelu"});
  EXPECT_EQ(steps(1.7), (Steps{"linear", "mul+sigmoid+mul"}));
}

TEST_P(Passes, ANormTakesItsCastsAndParameters) {
  Sketch s;
  const Term x = s("to.dtype", {s.input(at::randn({5, 16}, at::kBFloat16)), at::kFloat});
  const Term centred = s("sub.Tensor", {x, s("mean.dim", {x, 1, true})});
  const Term spread = s("add.Tensor", {s("var.dim", {x, -1, false, true}), 1e-5});
  Term y = s("to.dtype", {s("div.Tensor", {centred, s("sqrt", {spread})}), at::kBFloat16});
  for (const char* op : {"mul.Tensor", "add.Tensor"})
    y = s(op, {y, s.weight(at::randn({16}, at::kBFloat16))});
  EXPECT_EQ(checked_steps(s, y, {device()}, 3), Steps{"layer_norm"});
}

TEST_P(Passes, AnUnbiasedVarianceIsNoLayerNorm) {
  Sketch s;
  const Term x = s.input(at::randn({5, 4}));
  const Term centred = s("sub.Tensor", {x, s("mean.dim", {x, 1, true})});
  const Term factor = s("rsqrt", {s("add.Tensor", {s("var.dim", {x, -1, true, true}), 1e-5})});
  EXPECT_EQ(
      std::ranges::count(checked_steps(s, s("mul.Tensor", {centred, factor}), {device()}), "var"),
      1);
}

TEST_P(Passes, ARowThatSeesNoKeyKeepsItsNanOrItsZeros) {
  for (const char* softmax : {"softmax.int", "_safe_softmax"}) {
    Sketch s;
    const Term x = s.input(at::randn({2, 3, 4, 8}));
    const Term scores = s("matmul", {x, s("mT", {x})});
    const Term mask = s.weight(at::full({4, 4}, -INFINITY).triu());
    const Term attended = s("matmul", {s(softmax, {s("add.Tensor", {scores, mask}), -1}), x});
    EXPECT_EQ(checked_steps(s, attended, {device()}), Steps{"scaled_dot_product_attention"});
  }
}

TEST_P(Passes, AFiniteFillHidesEvenANanAndLeavesABlindRowUniform) {
  for (const auto& [dtype, fill] : {std::pair{at::kFloat, -1e9},
                                    {at::kFloat, std::numeric_limits<float>::lowest()},
                                    {at::kHalf, -65504},
                                    {at::kDouble, -1e9}}) {
    for (int spelling = 0; spelling < 3; ++spelling) {
      Sketch s;
      const Term x = s.input(at::randn({2, 4, 8}, dtype) / 2);
      at::Tensor keys = at::randn({2, 4, 8}, dtype);
      keys[0][3] = NAN;
      at::Tensor hidden = at::ones({2, 4, 4}, at::kBool).triu(1);
      hidden[0][3][3] = true;
      hidden[1][2] = true;
      const Term scores = s("div.Tensor", {s("matmul", {x, s("mT", {s.input(keys)})}),
                                           s("full", {list_of({}), 3, dtype})});
      const Term filled =
          spelling == 0 ? s("masked_fill.Scalar", {scores, s.weight(hidden), fill})
          : spelling == 1
              ? s("where.self", {s.weight(hidden), s("scalar_tensor", {fill, dtype}), scores})
              : s("where.ScalarOther", {s.weight(~hidden), scores, fill});
      EXPECT_EQ(checked_steps(s, s("matmul", {s("softmax.int", {filled, -1}), x}), {device()}),
                Steps{"scaled_dot_product_attention"})
          << dtype << ' ' << fill << ' ' << spelling;
    }
  }
}

// As GPT-2 has them. With padding on the left, a row is uniform over keys that causality hides.
TEST_P(Passes, TwoMasksMergeOnlyIfTheFillIsTheLowest) {
  constexpr double kLowest = std::numeric_limits<float>::lowest();
  for (const double fill : {kLowest, -1e9, -5.0}) {
    Sketch s;
    const Term x = s.input(at::randn({2, 4, 8}));
    const Term padding = s.weight(at::zeros({1, 4}).index_fill(1, at::arange(2), kLowest));
    const Term scores =
        s("masked_fill.Scalar",
          {s("bmm", {x, s("mT", {x})}), s.weight(at::ones({4, 4}, at::kBool).triu(1)), fill});
    const Term weights = s("softmax.int", {s("add.Tensor", {scores, padding}), -1});
    EXPECT_EQ(checked_steps(s, s("bmm", {weights, x}), {device()}).size() == 1, fill == kLowest);
  }
}

TEST_P(Passes, ABatchedProductMayAddTheMask) {
  for (const int beta : {0, 1, 2}) {
    Sketch s;
    const Term x = s.input(at::randn({2, 4, 8}));
    const Term scores = s("baddbmm", {s.weight(at::randn({2, 1, 4})), x, s("mT", {x}), beta, 0.25});
    const Term attended = s("bmm", {s("softmax.int", {scores, -1}), x});
    EXPECT_EQ(checked_steps(s, attended, {device()}).size() == 1, beta < 2);
  }
}

TEST_P(Passes, RepeatedHeadsAreReadOnce) {
  Sketch s;
  const Term query = s.input(at::randn({2, 6, 3, 8}));
  const Term keys = s("repeat_interleave.self_int", {s.input(at::randn({2, 2, 5, 8})), 3, 1});
  EXPECT_EQ(checked_steps(s, s("scaled_dot_product_attention", {query, keys, keys}), {device()}),
            Steps{"scaled_dot_product_attention"});
}

TEST_P(Passes, AConstantMaskGoesIfItSaysNothingOrIsCausal) {
  const auto constants_left = [&](const at::Tensor& mask, int64_t queries = 5) {
    Sketch s;
    const Term keys = s.input(at::randn({2, 3, 7, 8}));
    s.output(s("scaled_dot_product_attention", {s.input(at::randn({2, 3, queries, 8})), keys, keys,
                                                s("mul.Tensor", {s.weight(mask), true})}));
    const Outcome optimised = s.run_optimised({device()});
    EXPECT_TRUE(agree(optimised, s.run_plain({device()}), 10));
    return optimised.constants;
  };
  const at::Tensor past = at::ones({5, 7}, at::kBool).tril();
  const auto added = [&](double hidden) { return at::zeros({5, 7}).masked_fill(~past, hidden); };
  EXPECT_EQ(constants_left(at::ones({2, 1, 1, 7}, at::kBool)), 0);
  EXPECT_EQ(constants_left(past), 0);
  EXPECT_EQ(constants_left(added(-INFINITY)), 0);
  EXPECT_EQ(constants_left(added(std::numeric_limits<float>::lowest())), 1);
  EXPECT_EQ(constants_left(at::ones({5, 7}, at::kBool).tril(2)), 1);
  EXPECT_EQ(constants_left(past.slice(0, 0, 1)), 1);
}

TEST_P(Passes, RotaryPositionsAreOneKernel) {
  const auto steps = [&](int64_t right_start) {
    Sketch s;
    const Term x = s("transpose.int", {s.input(at::randn({2, 5, 3, 8})), 1, 2});
    const Term right = s("neg", {s("slice.Tensor", {x, -1, right_start, right_start + 4})});
    const Term turned = s("cat", {list_of({right, s("slice.Tensor", {x, 3, 0, 4})}), -1});
    const Term straight = s("mul.Tensor", {x, s.weight(at::randn({5, 8}))});
    const Term crossed = s("mul.Tensor", {s.weight(at::randn({5, 8})), turned});
    return checked_steps(s, s("add.Tensor", {crossed, straight}), {device()});
  };
  EXPECT_EQ(steps(4),
            (Steps{"transpose", "unsqueeze", "narrow", "narrow", "mul+mul+add", "flatten"}));
  EXPECT_EQ(std::ranges::count(steps(3), "cat"), 1);
}

TEST_P(Passes, ACatOfOnePieceAndNothingGoesUnlessItsCopyShows) {
  const auto cats = [&](int64_t border, bool is_written) {
    Sketch s;
    const Term x = s.input(at::randn({3, 8}));
    const Term piece = s("sin", {s("slice.Tensor", {x, 1, 0, border})});
    const Term whole = s("cat", {list_of({piece, s("slice.Tensor", {x, 1, border, 8})}), 1});
    if (is_written) s("mul_.Tensor", {piece, 2});
    return std::ranges::count(checked_steps(s, s("cumsum", {whole, 1}), {device()}), "cat");
  };
  EXPECT_EQ(cats(8, false), 0);
  EXPECT_EQ(cats(8, true), 1);
  EXPECT_EQ(cats(6, false), 1);
}

TEST_P(Passes, ABatchNormIsFoldedOnlyIntoFiniteWeights) {
  for (const double variance : {1.0, 1e-12}) {
    Sketch s;
    const Term x = s.input(at::randn({2, 2, 6}, at::kHalf) * 1e-3);
    const Term y = s("conv1d", {x, s.weight(at::ones({2, 2, 3}, at::kHalf))});
    const Term z = s("batch_norm", {y,
                                    {},
                                    {},
                                    s.weight(at::zeros({2})),
                                    s.weight(at::full({2}, variance)),
                                    false,
                                    0.1,
                                    0.0,
                                    false});
    EXPECT_EQ(checked_steps(s, z, {device()}, 3),
              (variance == 1 ? Steps{"conv1d"} : Steps{"conv1d", "batch_norm"}));
  }
}

TEST_P(Passes, AProjectedResidualJoinsTheConvolutionThatAddsIt) {
  const auto steps = [&](int64_t side, int64_t filter, int64_t stride, int64_t padding) {
    Sketch s;
    const auto convolved = [&](int64_t channels, int64_t size, int64_t taps, int64_t step,
                               int64_t pad) {
      return s("conv2d", {s.input(at::randn({3, channels, size, size}, at::kHalf)),
                          s.weight(at::randn({72, channels, taps, taps}, at::kHalf) / (8 * taps)),
                          s.weight(at::randn({72}, at::kHalf)), step, list_of({pad, pad})});
    };
    const Term main = convolved(64, side, filter, 1, filter / 2);
    const Term sum =
        s("add.Tensor", {main, convolved(136, side * stride - 2 * padding, 1, stride, padding)});
    Steps all = checked_steps(s, s("relu", {sum}), {device()}, 10);
    std::erase(all, "contiguous");
    return all;
  };
  const Steps apart{"conv2d", "convolution+add+relu"};
  const Steps joined = device().is_cuda() ? Steps{"projected_convolution+relu"} : apart;
  EXPECT_EQ(steps(5, 3, 2, 0), joined);
  EXPECT_EQ(steps(device().is_cuda() ? 70 : 6, 1, 1, 0), joined);
  EXPECT_EQ(steps(5, 1, 1, 1), apart);
}

TEST_P(Passes, APatternThatNeedsItsOwnPartIsLeft) {
  Sketch s;
  const Term normalised = s("layer_norm", {s.input(at::randn({8})), list_of({8})});
  s.output(s("mul.Tensor", {normalised, normalised}));
  const Term x = s.input(at::randn({2, 4, 4}));
  const Term weights = s("softmax.int", {s("matmul", {x, s("mT", {x})}), -1});
  s.output(s("matmul", {weights, weights}));
  const Term y = s("cos", {x});
  const Term scores = s("matmul", {y, s("mT", {y})});
  const Steps steps = checked_steps(
      s, s("matmul", {s("softmax.int", {s("add.Tensor", {scores, scores}), -1}), x}), {device()});
  EXPECT_EQ(std::ranges::count(steps, "scaled_dot_product_attention"), 0);
}

TEST_P(Passes, ARowOfPaddingStaysUniformInSixteenBits) {
  for (const at::ScalarType dtype : {at::kHalf, at::kFloat}) {
    Sketch s;
    const Term x = s.input(at::randn({2, 4, 8}, dtype) / 2);
    const Term is_padding = s.input(at::ones({4, 4}, at::kBool).triu());
    const Term lowest = s("scalar_tensor", {dtype == at::kHalf ? -65504 : -3e38, dtype});
    const Term scores = s("add.Tensor", {s("matmul", {x, s("mT", {x})}),
                                         s("where.ScalarOther", {is_padding, lowest, 0})});
    s.output(s("to.dtype", {s("matmul", {s("softmax.int", {scores, -1}), x}), at::kHalf}));
    const RunOptions options{device(),
                             dtype == at::kHalf ? std::nullopt : std::optional(at::kHalf)};
    EXPECT_TRUE(agree(s.run_optimised(options), s.run_plain(options), 5)) << dtype;
  }
}

TEST_P(Passes, ALayerThatIsUsedOftenIsFoldedOnce) {
  Sketch s;
  Term x = s.input(at::randn({1, 2, 6}));
  const Term filter = s.weight(at::randn({2, 2, 1}));
  const std::vector<Term> statistics = s.siblings(at::rand({3, 2}) + 0.5);
  for (const int variance : {1, 1, 2, 1})
    x = s("batch_norm", {s("conv1d", {x, filter}),
                         {},
                         {},
                         statistics[0],
                         statistics[variance],
                         false,
                         0.1,
                         1e-5,
                         false});
  EXPECT_EQ(checked_steps(s, x, {device()}),
            (Steps{"conv1d", "conv1d", "conv1d", "batch_norm", "conv1d"}));
  s.output(x);
  EXPECT_EQ(s.run_optimised({device()}).constants, 2);
}

TEST_P(Passes, AnOpThatMayFailDoesNotMovePastAWriteThatLasts) {
  Sketch s;
  const Term y =
      s("conv1d", {s("neg", {s.input(at::ones({1, 1, 4}))}), s.weight(at::ones({1, 1, 3}))});
  s("add_.Scalar", {s.input(at::zeros({1})), 1});
  s.output(s("relu", {y}));
  const Outcome outcome =
      s.run_optimised({.device = device(), .inputs = {at::ones({1, 1, 2}), at::zeros({1})}});
  EXPECT_TRUE(mentions(outcome.error, {"does not fit", "at sketch.py:2"}));
  EXPECT_EQ(outcome.inputs[1].item<float>(), 0);
}

TEST_P(Passes, AConvolutionThatMayBeTooSmallFailsBeforeALaterOp) {
  Sketch s;
  const Term x = s.input(at::ones({1, 1, 4}));
  s.let_vary(x, 2);
  const Term y = s("conv1d", {x, s.weight(at::ones({1, 1, 3}))});
  s.output(s("select.int", {x, 2, 3}));
  s.output(s("relu", {y}));
  EXPECT_TRUE(mentions(s.run_optimised({.device = device(), .inputs = {at::ones({1, 1, 2})}}).error,
                       {"does not fit", "at sketch.py:1"}));
}

TEST_P(Passes, ACastThatSixteenBitsMakeIdleStillGivesANewOutput) {
  Sketch s;
  const Term x = s.input(at::ones({3}));
  for (int i = 0; i < 2; ++i) s.output(s("to.dtype", {s("clone", {x}), at::kHalf}));
  const Outcome outcome = s.run_optimised({device(), at::kHalf});
  EXPECT_FALSE(outcome.outputs[0].is_alias_of(outcome.outputs[1]));
  EXPECT_FALSE(outcome.outputs[0].is_alias_of(outcome.inputs[0]));
}

TEST_P(Passes, ANormMayLeaveACastToPromotion) {
  Sketch s;
  const Term x = s.input(at::randn({5, 16}, at::kBFloat16));
  const Term spread = s("mean.dim", {s("square", {s("to.dtype", {x, at::kFloat})}), -1, true});
  const Term y = s("mul.Tensor", {x, s("rsqrt", {s("add.Tensor", {spread, 1e-6})})});
  EXPECT_EQ(checked_steps(s, s("to.dtype", {y, at::kBFloat16}), {device()}, 1), Steps{"rms_norm"});
}

TEST(Layouts, TheCpuGoesChannelsLastOnlyIfEveryOpSuitsIt) {
  Sketch s;
  const Term y = s("conv2d", {s.input(at::randn({1, 4, 5, 5})), s.weight(at::randn({4, 4, 3, 3}))});
  Sketch pooled = s;
  const Term peaks = pooled("max_pool2d", {y, 2});
  EXPECT_EQ(checked_steps(pooled, peaks, {}), (Steps{"contiguous", "conv2d", "max_pool2d"}));
  const Term normalised = s("group_norm", {y, 2});
  EXPECT_EQ(checked_steps(s, normalised, {}), (Steps{"conv2d", "group_norm"}));
}

TEST(Layouts, AReturnedFeatureMapReachesLaterLayersAsItWasComputed) {
  Sketch s;
  const Term y = s("conv2d", {s.input(at::randn({1, 4, 5, 5})), s.weight(at::randn({4, 4, 3, 3}))});
  s.output(y);
  s.output(s("conv2d", {y, s.weight(at::randn({4, 4, 1, 1}))}));
  const Built built = s.build();
  std::vector<const at::program::Node*> convolutions;
  for (const at::program::Node& node : built.plan->model.graph.main.nodes) {
    if (is_one_of(node, {"conv2d"})) convolutions.push_back(&node);
  }
  ASSERT_EQ(convolutions.size(), 2);
  EXPECT_EQ(convolutions[1]->operands[0].slot, convolutions[0]->result());

  const Outcome optimised = s.run_optimised();
  EXPECT_TRUE(agree(optimised, s.run_plain(), 10));
  for (const at::Tensor& output : optimised.outputs) EXPECT_TRUE(output.is_contiguous());
}

TEST_P(Passes, ConstantsAreFoldedUnlessTheCallerCouldTell) {
  Sketch s;
  const Term x = s.input(at::randn({4}));
  const Term table = s("cos", {s("arange", {4})});
  s.output(s("sin", {table}));
  s.output(s("sin", {table}));
  const Term sum = s("add_.Tensor", {s("exp", {table}), x});
  EXPECT_EQ(checked_steps(s, sum, {device()}), (Steps{"sin", "sin", "exp+add_"}));
}

TEST_P(Passes, RandomDrawsAreNeitherFoldedNorShared) {
  Sketch s;
  s.output(s("sub.Tensor", {s("rand", {8}), s("rand", {8})}));
  EXPECT_EQ(s.run_optimised({device()}).steps, (Steps{"rand", "rand", "sub"}));
}

TEST_P(Passes, AConstantThatFailsDoesSoAtItsPlaceInEachCall) {
  Sketch s;
  const Term x = s.input(at::zeros({3}));
  const at::Tensor indices = at::tensor({0L, 1L, 2L});
  s("add_.Scalar", {x, 1});
  const Term picked = s("index_select", {s.weight(at::ones({3})), 0, s.weight(indices)});
  s.output(s("add.Tensor", {s("add_.Scalar", {x, 1}), picked}));
  indices.add_(1);
  const Outcome outcome = s.run_optimised({device()});
  EXPECT_TRUE(mentions(outcome.error, {"index 3 is out of range", "at sketch.py:2"}));
  EXPECT_TRUE(same(outcome.inputs[0], at::ones({3})));
}

TEST_P(Passes, AnIntegerDivisionKeepsItsOwnLine) {
  Sketch s;
  const Term x = s.input(at::tensor({3L, 4L}));
  s.output(s("neg", {s("floor_divide", {x, s("sub.Tensor", {x, 1})})}));
  EXPECT_TRUE(
      mentions(s.run_optimised({.device = device(), .inputs = {at::tensor({1L, 4L})}}).error,
               {"division by zero", "at sketch.py:2"}));
}

TEST_P(Passes, AResidualThatIsKeptInFloat32IsNotNarrowed) {
  Sketch s;
  const Term x = s.input(at::ones({2, 8}));
  const Term large = s("mul.Tensor", {s("to.dtype", {x, at::kFloat}), 1e5});
  const Term sum = s("add.Tensor", {s("linear", {x, s.weight(at::ones({8, 8}))}), large});
  EXPECT_EQ(checked_steps(s, sum, {device(), at::kHalf}, 0), (Steps{"linear", "to+mul+add"}));
}

TEST_P(Passes, OneInputMayBeAnotherThatIsWrittenTo) {
  Sketch s;
  const Term a = s.input(at::ones({2, 8}));
  const Term b = s.input(at::ones({2, 8}));
  const Term product = s("linear", {a, s.weight(at::ones({8, 8}))});
  s("zero_", {b});
  EXPECT_EQ(checked_steps(s, s("relu", {product}), {device()}), (Steps{"linear", "zero_", "relu"}));
}

}  // namespace
}  // namespace sconce_test
