// Graphs of the patterns that the optimiser looks for, interrupted at random by views, writes,
// second uses and bad indices, give what they give unoptimised, in a first call and in later ones.

#include <program/Sketch.h>

#if SCONCE_WITH_CUDA
#include <program/cuda/Replays.h>
#endif

#include <random>

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(RandomGraphs);

// Every value of the pool has these sizes: an image, some heads, and rows of eight.
constexpr int64_t kPoolSizes[] = {2, 4, 4, 8};

class RandomGraph {
 public:
  RandomGraph(uint32_t seed, at::ScalarType dtype) : random_(seed), dtype_(dtype) {
    at::manual_seed(seed);
    examples_ = {noise(kPoolSizes), noise(kPoolSizes), at::randperm(4)};
    if (chance(0.3)) examples_[0].view(-1)[below(256)].fill_(NAN);
    pool_ = {sketch.input(examples_[0]), sketch.input(examples_[1]),
             sketch.weight(noise(kPoolSizes))};
    indices_ = sketch.input(examples_[2]);
    for (int motif = 0; motif < 7; ++motif) pool_.push_back(add_motif());
    sketch.output(pool_.back());
    for (int output = 0; output < 3; ++output) sketch.output(any());
  }

  std::vector<at::Tensor> with_bad_index() const {
    return {examples_[0], examples_[1], at::tensor({0L, 9L, 1L, 2L})};
  }

  Sketch sketch;

 private:
  int below(int limit) { return static_cast<int>(random_() % limit); }
  bool chance(double probability) { return below(1000) < probability * 1000; }
  at::Tensor noise(at::IntArrayRef sizes, double scale = 1) const {
    return at::randn(sizes, dtype_) * scale;
  }
  Term weight(at::IntArrayRef sizes, double scale = 0.3) {
    return sketch.weight(noise(sizes, scale));
  }
  Term any() {
    return pool_[chance(0.5) ? pool_.size() - 1 : below(static_cast<int>(pool_.size()))];
  }

  // One step of a pattern. Others may come to use its result, and anything may be written to next.
  Term step(const std::string& op, const std::vector<Term>& arguments) {
    const Term result = sketch(op, arguments);
    const at::Tensor example = sketch.example(result);
    if (chance(0.06) && example.sizes() == kPoolSizes && example.scalar_type() == dtype_)
      pool_.push_back(result);
    if (chance(0.05)) disturb(any());
    if (chance(0.02) && example.is_floating_point()) disturb(result);
    return result;
  }

  void disturb(const Term& term) {
    if (std::ranges::count(sketch.example(term).strides(), 0) > 0) return;
    sketch("mul_.Scalar", {chance(0.5) ? term : sketch("select.int", {term, 0, 0}), 0.75});
  }

  // In place now and then, where that is allowed.
  Term combine(const std::string& op, Term a, Term b) {
    if (b.operand.slot == at::program::kNoSlot)
      return step(op + (chance(0.1) ? "_.Scalar" : ".Tensor"), {a, b});
    if (chance(0.3)) std::swap(a, b);
    const at::Tensor self = sketch.example(a);
    const bool in_place =
        chance(0.2) && self.sizes() == kPoolSizes && !self.is_alias_of(sketch.example(b));
    return step(op + (in_place ? "_.Tensor" : ".Tensor"), {a, b});
  }

  Term activate(const Term& x) {
    switch (below(7)) {
      case 0:
        return step(chance(0.5) ? "relu_" : "relu", {x});
      case 1:
        return step("gelu", {x, chance(0.5) ? "tanh" : "none"});
      case 2:
        return combine("mul", x, step("sigmoid", {x}));
      case 3: {
        const Term half = step("mul.Tensor", {x, chance(0.9) ? 0.5 : 0.6});
        const Term cube = combine("mul", step("pow.Tensor_Scalar", {x, 3}), 0.044715);
        const Term curve =
            step("tanh", {combine("mul", step("add.Tensor", {x, cube}), 0.7978845608028654)});
        return combine("mul", half, combine("add", curve, 1));
      }
      case 4:
        return combine("div", combine("mul", x, step("relu6", {step("add.Tensor", {x, 3})})), 6);
      case 5:
        return combine("mul", x, step("sigmoid", {step("mul.Tensor", {x, 1.702})}));
      default:
        return x;
    }
  }

  Term end_product(Term product) {
    if (chance(0.3)) product = step("dropout", {product, 0.1, false});
    if (chance(0.5)) product = combine("add", product, chance(0.8) ? any() : weight({8}));
    return activate(product);
  }

  Term linear(const Term& x) {
    if (chance(0.5)) return step("linear", {x, weight({8, 8}), chance(0.5) ? weight({8}) : Term()});
    const Term rows = step("reshape", {x, list_of({32, 8})});
    const Term matrix =
        chance(0.5) ? weight({8, 8}) : step("permute", {weight({8, 8}), list_of({1, 0})});
    const Term flat =
        chance(0.5) ? step("mm", {rows, matrix}) : step("addmm", {weight({8}), rows, matrix});
    return step("view", {flat, list_of({2, 4, 4, 8})});
  }

  Term convolution(const Term& x) {
    const int groups = chance(0.3) ? 4 : 1;
    const int side = chance(0.5) ? 3 : 1;
    Term y = step("conv2d", {x, weight({4, 4 / groups, side, side}),
                             chance(0.5) ? weight({4}) : Term(), 1, side / 2, 1, groups});
    if (chance(0.3)) return y;
    return step("batch_norm",
                {y, weight({4}, 1), weight({4}), weight({4}),
                 sketch.weight(at::rand({4}, dtype_) + 0.5), false, 0.1, 1e-5, false});
  }

  Term norm(Term x) {
    const Term dim = list_of({chance(0.9) ? -1 : 2});
    if (chance(0.5)) x = step("sub.Tensor", {x, step("mean.dim", {x, dim, true})});
    const Term square =
        chance(0.5) ? step("pow.Tensor_Scalar", {x, 2}) : step("mul.Tensor", {x, x});
    const Term spread = combine("add", step("mean.dim", {square, dim, true}), 0.01);
    Term y = chance(0.5) ? combine("mul", x, step("rsqrt", {spread}))
                         : step("div.Tensor", {x, step("sqrt", {spread})});
    for (const char* op : {"add", "mul", "add"}) {
      if (chance(0.5)) y = combine(op, y, weight({8}, 1));
    }
    return y;
  }

  Term short_chain(Term x) {
    for (int link = below(3); link > 0; --link) {
      const Term other = chance(0.5)   ? any()
                         : chance(0.5) ? weight({2, 1, 1, 8})
                                       : weight({4, 1, 1});
      x = chance(0.3) ? step("sin", {x}) : combine(chance(0.7) ? "add" : "mul", x, other);
    }
    return x;
  }

  Term anchored(Term x) {
    x = short_chain(chance(0.2) ? step("to.dtype", {x, dtype_}) : x);
    if (chance(0.4)) pool_.push_back(x);
    switch (below(5)) {
      case 0:
        return short_chain(
            step("layer_norm", {x, list_of({8}), weight({8}, 1), weight({8}), 0.01}));
      case 1:
        return short_chain(step("rms_norm", {x, list_of({4, 8}), {}, 0.01}));
      case 2:
        return activate(step("group_norm", {x, 2, weight({4}, 1), weight({4}), 0.01}));
      case 3:
        return short_chain(step("softmax.int", {x, chance(0.8) ? -1 : 1}));
      default:
        return step("sub.Tensor", {any(), step(chance(0.5) ? "mean.dim" : "amax",
                                               {x, list_of({below(4)}), true})});
    }
  }

  Term repeated_heads(const Term& x) {
    const Term split = step("unsqueeze", {step("slice.Tensor", {x, 1, 0, 2}), chance(0.8) ? 2 : 1});
    return step("reshape",
                {step("expand", {split, list_of({2, 2, 2, 4, 8})}), list_of({2, 4, 4, 8})});
  }

  Term attention(const Term& x) {
    std::vector<Term> qkv = sketch.siblings(noise({3, 8, 8}, 0.3));
    const bool repeats = chance(0.4);
    for (Term& each : qkv) {
      each = step("linear", {x, each, chance(0.5) ? weight({8}) : Term()});
      if (repeats && &each != qkv.data()) each = repeated_heads(each);
    }
    Term scores =
        combine("mul", step("matmul", {qkv[0], step("transpose.int", {qkv[1], -1, -2})}), 0.35);
    if (chance(0.5)) scores = step("add.Tensor", {scores, weight({4, 4}, 1)});
    if (chance(0.5)) {
      const at::Tensor hidden = at::rand({4, 4}).lt(0.4);
      const double fill = chance(0.5) ? -INFINITY : dtype_ == at::kHalf ? -65504 : -1e9;
      scores =
          std::isinf(fill) && chance(0.5)
              ? step("add.Tensor",
                     {scores, sketch.weight(at::zeros({4, 4}, dtype_).masked_fill(hidden, fill))})
              : step("masked_fill.Scalar", {scores, sketch.weight(hidden), fill});
    }
    if (chance(0.3)) {
      const Term flat =
          step("add.Tensor", {step("reshape", {scores, list_of({8, 4, 4})}), weight({8, 1, 4})});
      scores = step("reshape", {flat, list_of({2, 4, 4, 4})});
    }
    return step("matmul", {step("softmax.int", {scores, chance(0.9) ? -1 : -2}), qkv[2]});
  }

  Term add_motif() {
    const Term x = any();
    switch (below(11)) {
      case 0:
        return end_product(linear(x));
      case 1:
      case 2:
        return end_product(convolution(x));
      case 3:
        return norm(x);
      case 4:
        return attention(x);
      case 5:
        return step("index_select", {x, 1, indices_});
      case 6:
        return chance(0.5) ? step("transpose.int", {x, 1, 2}) : step("clone", {x});
      case 7:
        return step("view", {step("view", {step("contiguous", {x}), list_of({-1})}),
                             list_of({2, 4, 4, 8})});
      case 8:
      case 9:
        return anchored(x);
      default:
        return step("tanh",
                    {combine("mul", step("cos", {x}), combine("add", step("cos", {x}), any()))});
    }
  }

  std::mt19937 random_;
  at::ScalarType dtype_;
  std::vector<at::Tensor> examples_;
  std::vector<Term> pool_;
  Term indices_;
};

// On a GPU each graph has kernels of its own to compile.
uint32_t seeds_for(at::Device device) {
  const char* const asked = std::getenv("SCONCE_TEST_SEEDS");
  return asked != nullptr ? std::stoul(asked) : device.is_cpu() ? 150 : 8;
}

TEST_P(RandomGraphs, KeepTheirAnswersWritesAndFailures) {
#if SCONCE_WITH_CUDA
  const auto replays = count_replays();
#endif
  size_t plain_steps = 0;
  size_t optimised_steps = 0;
  for (uint32_t seed = 0; seed < seeds_for(device()); ++seed) {
    const at::ScalarType dtype = seed % 2 == 0 ? at::kFloat : at::kDouble;
    const double slack = dtype == at::kFloat ? 1e3 : 1e4;
    const RandomGraph graph(seed, dtype);
    const Outcome plain = graph.sketch.run_plain({device()});
    const Outcome optimised = graph.sketch.run_optimised({device()});
    ASSERT_EQ(plain.error, "") << "seed " << seed;
    ASSERT_TRUE(agree(optimised, plain, slack)) << "seed " << seed;
    plain_steps += plain.steps.size();
    optimised_steps += optimised.steps.size();

    // On a GPU, the third call is the second replay.
    ASSERT_TRUE(
        agree(graph.sketch.run_optimised({.device = device(), .earlier_calls = 2}), optimised, 1))
        << "seed " << seed;

    RunOptions bad{.device = device(), .inputs = graph.with_bad_index()};
    const Outcome failed = graph.sketch.run_plain(bad);
    for (const int earlier_calls : {0, 2}) {
      bad.earlier_calls = earlier_calls;
      ASSERT_TRUE(agree(graph.sketch.run_optimised(bad), failed, slack)) << "seed " << seed;
    }
  }
  EXPECT_LT(optimised_steps, plain_steps * 3 / 4);
#if SCONCE_WITH_CUDA
  EXPECT_GE(replays.count(), device().is_cuda() ? 3 * seeds_for(device()) : 0);
#endif
}

// Rounding differs by too much here to compare elements, so both are held against float32.
TEST_P(RandomGraphs, LoseNoMoreInSixteenBits) {
  const auto error_of = [](const Outcome& got, const Outcome& want) {
    const at::Tensor exact = want.outputs[0].nan_to_num();
    return ((got.outputs.at(0).to(at::kFloat).nan_to_num() - exact).norm() / (exact.norm() + 1))
        .item<double>();
  };
  for (uint32_t seed = 0; seed < seeds_for(device()) / 2; ++seed) {
    const RandomGraph graph(seed, at::kFloat);
    const RunOptions narrow{device(), at::kHalf};
    const Outcome exact = graph.sketch.run_plain({device()});
    const Outcome optimised = graph.sketch.run_optimised(narrow);
    ASSERT_EQ(optimised.error, "") << "seed " << seed;
    ASSERT_LE(error_of(optimised, exact),
              5 * error_of(graph.sketch.run_plain(narrow), exact) + 5e-3)
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace sconce_test
