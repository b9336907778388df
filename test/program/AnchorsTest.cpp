// Chains as the prologues and epilogues of norms, softmaxes and reductions.

#include <program/Sketch.h>
#include <support/Throws.h>

#if SCONCE_WITH_CUDA
#include <ATen/cuda/JitCache.h>
#include <c10/util/ScopeGuard.h>

#include <support/ChildProcess.h>
#include <support/Gpu.h>
#include <support/TempFolder.h>
#endif

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(Anchors);

using Names = std::vector<std::string>;

// The optimised steps, if their answers are the plain ones.
Names fused_steps(const Sketch& sketch, const RunOptions& options, double slack = 4) {
  const Outcome optimised = sketch.run_optimised(options);
  EXPECT_TRUE(agree(optimised, sketch.run_plain(options), slack));
  return optimised.steps;
}

// A residual sum that is needed again, its norm, and a scale and a shift for each image.
Sketch modulated_block(int64_t rows, int64_t length, at::ScalarType dtype) {
  Sketch s;
  const Term sum = s("add.Tensor", {s.input(at::randn({2, rows, length}, dtype)),
                                    s.input(at::randn({2, rows, length}, dtype))});
  const Term normalised = s("layer_norm", {sum, list_of({length})});
  const Term scaled = s("mul.Tensor", {normalised, s.input(at::randn({2, 1, length}, dtype))});
  s.output(s("add.Tensor", {scaled, s.input(at::randn({2, 1, length}, dtype))}));
  s.output(s("neg", {sum}));
  return s;
}

TEST_P(Anchors, ANormTakesASumThatOthersUseAndTheChainAfterIt) {
  for (const auto& [length, dtype] :
       {std::pair{768, at::kHalf}, {197, at::kBFloat16}, {3, at::kFloat}, {5000, at::kDouble}}) {
    EXPECT_EQ(fused_steps(modulated_block(5, length, dtype), {device()}, 20),
              (Names{"add+layer_norm+mul+add", "neg"}))
        << length;
  }
}

TEST_P(Anchors, ASumThatIsReadBeforeTheNormStaysApart) {
  Sketch s;
  const Term sum = s("add.Tensor", {s.input(at::randn({4, 8})), 1});
  s.output(s("cumsum", {sum, 0}));
  s.output(s("rms_norm", {sum, list_of({8})}));
  EXPECT_EQ(fused_steps(s, {device()}), (Names{"add", "cumsum", "rms_norm"}));
}

TEST_P(Anchors, AnEpilogueMayWriteInPlaceAndReadThePrologue) {
  Sketch s;
  const Term x = s("sin", {s.input(at::randn({6, 40}))});
  const Term y = s("rms_norm", {x, list_of({40}), s.weight(at::randn({40}))});
  s.output(s("to.dtype", {s("add_.Tensor", {s("relu_", {y}), x}), at::kHalf}));
  EXPECT_EQ(fused_steps(s, {device()}), Names{"sin+rms_norm+relu_+add_+to"});
}

TEST_P(Anchors, ANormInSixteenBitsTakesTheCastsThatTheExportSawAsIdle) {
  Sketch s;
  const Term x = s("to.dtype", {s("cumsum", {s.input(at::randn({6, 40})), 0}), at::kFloat});
  const Term y = s("to.dtype", {s("rms_norm", {x, list_of({40})}), at::kFloat});
  s.output(s("mul.Tensor", {y, s.input(at::randn({6, 40}))}));
  EXPECT_EQ(fused_steps(s, {device(), at::kHalf}, 20), (Names{"cumsum", "to+rms_norm+to+mul"}));
}

TEST_P(Anchors, AGroupNormTakesItsActivationByEitherMethod) {
  for (const auto format : {at::MemoryFormat::Contiguous, at::MemoryFormat::ChannelsLast}) {
    for (const int64_t side : {4, 5}) {
      Sketch s;
      const Term x = s("add.Tensor", {s.input(at::randn({2, 16, side, side}).contiguous(format)),
                                      s.input(at::randn({2, 16, 1, 1}))});
      s.output(s("silu",
                 {s("group_norm", {x, 4, s.weight(at::randn({16})), s.weight(at::randn({16}))})}));
      EXPECT_EQ(fused_steps(s, {device()}, 20), Names{"add+group_norm+silu"});
    }
  }
}

TEST_P(Anchors, ASoftmaxOfRowsTakesItsMaskAndItsCast) {
  for (const auto& [keys, dim] : {std::pair{64, -1}, {77, -1}, {8, 1}}) {
    Sketch s;
    const Term scaled = s("mul.Tensor", {s.input(at::randn({2, 3, 5, keys}, at::kHalf)), 0.5});
    const Term masked =
        s("masked_fill.Scalar", {scaled, s.input(at::rand({2, 1, 5, keys}) < 0.3), -INFINITY});
    s.output(s("to.dtype", {s("softmax.int", {masked, dim, at::kFloat}), at::kHalf}));
    EXPECT_EQ(fused_steps(s, {device()}), (dim == -1 ? Names{"mul+masked_fill+softmax+to"}
                                                     : Names{"mul+masked_fill", "softmax", "to"}));
  }
}

TEST_P(Anchors, AReductionTakesItsChainAlongAnyDimensions) {
  for (const auto& [op, dims] : {std::pair{"sum.dim_IntList", list_of({2})},
                                 {"mean.dim", list_of({1})},
                                 {"amax", list_of({0, 2})},
                                 {"sum.dim_IntList", list_of({0, 1, 2})}}) {
    for (const int64_t length : {40, 301}) {
      Sketch s;
      const Term product = s(
          "mul.Tensor", {s.input(at::rand({3, 70, length})), s.input(at::rand({3, 70, 1}) < 0.8)});
      s.output(s(op, {s("abs", {product}), dims}));
      s.output(product);
      const Names steps = fused_steps(s, {device()}, 20);
      ASSERT_EQ(steps.size(), 1);
      EXPECT_TRUE(steps[0].starts_with("mul+abs+"));
    }
  }
}

TEST_P(Anchors, RowsThatOverflowOrHoldANanAreAsTheyWere) {
  Sketch s;
  at::Tensor x = at::randn({4, 50});
  x[1] *= 1e30;
  x[2][7] = NAN;
  const Term doubled = s("mul.Tensor", {s.input(x), 2});
  s.output(s("tanh", {s("layer_norm", {doubled, list_of({50})})}));
  s.output(doubled);
  EXPECT_EQ(fused_steps(s, {device()}, 20), Names{"mul+layer_norm+tanh"});
}

TEST_P(Anchors, ATransposedOperandGivesTheSameAnswer) {
  Sketch s;
  const Term x = s("add.Tensor", {s.input(at::randn({32, 24}).t()), s.input(at::randn({24, 32}))});
  s.output(s("sigmoid", {s("layer_norm", {x, list_of({32})})}));
  EXPECT_EQ(fused_steps(s, {device()}, 20), Names{"add+layer_norm+sigmoid"});
}

TEST_P(Anchors, AFailureKeepsItsOwnLine) {
  Sketch s;
  s.output(s("amax", {s("exp", {s("neg", {s.input(at::ones({2, 3}))})}), 1}));
  const Outcome outcome = s.run_optimised({.device = device(), .inputs = {at::ones({2, 0})}});
  EXPECT_TRUE(mentions(outcome.error, {"amax", "no elements", "at sketch.py:3"}));
}

#if SCONCE_WITH_CUDA

TEST(AnchorKernels, AreOneCompileAndNeverWaitedFor) {
  SCONCE_NEEDS_GPU();
  const TempFolder cache;
  SCONCE_IN_CHILD_PROCESS("SCONCE_CACHE_DIR=" + cache.path());
  const Sketch sketch = modulated_block(5, 64, at::kFloat);
  const auto inputs_of = [](int64_t rows) {
    std::vector<at::Tensor> inputs;
    for (const int64_t its : {rows, rows, 1L, 1L}) inputs.push_back(at::randn({2, its, 64}));
    return inputs;
  };
  const auto is_right = [&](const Built& built, int64_t rows) {
    const std::vector<at::Tensor> inputs = inputs_of(rows);
    c10::Stack on_gpu;
    for (const at::Tensor& input : inputs) on_gpu.emplace_back(input.cuda());
    return close(built(on_gpu)[0].cpu(), sketch.run_plain({.inputs = inputs}).outputs[0], 100);
  };

  at::cuda::set_kernel_choice(at::cuda::KernelChoice::Specialised);
  EXPECT_TRUE(is_right(sketch.build({at::kCUDA}), 5));
  EXPECT_EQ(at::cuda::jit_counters().compiles, 2);  // With the negation.

  // The fused kernel is at hand, but the parts must be too before another size needs them.
  at::cuda::set_kernel_choice(at::cuda::KernelChoice::FirstReady);
  const Built built = sketch.build({at::kCUDA});
  EXPECT_TRUE(is_right(built, 5));
  const uint64_t waits = at::cuda::jit_counters().waits;
  for (const int64_t rows : {1, 7, 300}) EXPECT_TRUE(is_right(built, rows));
  EXPECT_EQ(at::cuda::jit_counters().waits, waits);
}

#endif

}  // namespace
}  // namespace sconce_test
