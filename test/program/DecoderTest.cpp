// The passes that make a decode step a few launches a layer.

#include <program/Sketch.h>

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(Decoders);

using at::program::Operand;
using Steps = std::vector<std::string>;

struct Spelling {
  int64_t batch = 2, tokens = 1;
  bool has_slots = false;      ///< As examples/generate, and else as transformers' static cache.
  bool norms_heads = false;    ///< As Qwen 3 and Gemma 3.
  int64_t last_context = 8;    ///< The last layer's cache may be shorter.
  bool shows_queries = false;  ///< Another use of what would be fused.
  /// Loaded in this dtype from a float32 export, whose norms and tables are spelled out.
  std::optional<at::ScalarType> narrow{};
  float first_head_weight = 0;  ///< If given, it is float32, and scales a feature of zeros.
  float embedding_scale = 1;
};

class Decoder {
 public:
  explicit Decoder(const Spelling& spelling) : is_(spelling) {
    Term x = s.input(random({is_.batch, is_.tokens, kWidth}));
    const Term given = s.input(positions(3));
    cos_ = s.input(random({is_.batch, 1, is_.tokens, kHead}));
    sin_ = s.input(random({is_.batch, 1, is_.tokens, kHead}));
    if (is_.narrow) {
      cos_ = s("cos", {widened(cos_)});
      sin_ = s("sin", {widened(sin_)});
    }
    if (is_.embedding_scale != 1) x = s("mul.Tensor", {widened(x), is_.embedding_scale});
    slots_ = s.weight(at::arange(is_.batch).flip(0).unsqueeze(1));
    std::vector<Term> lengths(kLayers);
    for (Term& length : lengths) {
      if (!is_.has_slots)
        length = s("copy_", {s.weight(at::tensor(0L).reshape({})), s("select.int", {given, 0, 0})});
    }
    for (const Term& length : lengths) {
      const auto [query, key, value] = project<3>(x, kWidth);
      Term places = given;
      const Term rotated_query = rotate(heads_of(query));
      const Term rotated_key = rotate(heads_of(key));
      const Term by_head = heads_of(value);
      if (!is_.has_slots) {
        places = s("add.Tensor", {s("arange", {is_.tokens}), length});
        s("add_.Tensor", {length, is_.tokens});
      }
      const int64_t context = &length == &lengths.back() ? is_.last_context : kContext;
      const Term keys = s.weight(random({is_.batch, 2, context, kHead}));
      const Term values = s.weight(random({is_.batch, 2, context, kHead}));
      const Term attended =
          s("scaled_dot_product_attention",
            {rotated_query, store(keys, places, rotated_key), store(values, places, by_head)});
      if (is_.shows_queries) s.output(rotated_query);
      x = add_to(x, s("flatten.using_ints", {s("transpose.int", {attended, 1, 2}), 2}));
      const auto [gate, up] = project<2>(x, kWidth);
      x = add_to(x, s("mul.Tensor", {s("silu", {gate}), up}));
    }
    s.output(is_.narrow ? project<1>(x, kWidth)[0] : x);
  }

  at::Tensor positions(int64_t first) const {
    return is_.has_slots ? at::arange(is_.tokens).repeat({is_.batch, 1}) + first
                         : at::tensor({first});
  }

  // The outputs or the error, and then all the state.
  Outcome run(at::Device device, bool optimised, int64_t position) const {
    const Built built = s.build({device, is_.narrow}, optimised);
    Outcome outcome;
    for (const at::ProgramStep& step : steps_of(*built.plan)) outcome.steps.push_back(step.name);
    at::manual_seed(2);
    const at::Tensor x = random({is_.batch, is_.tokens, kWidth});
    const at::Tensor angles = random({is_.batch, 1, is_.tokens, kHead});
    // The third is a replay.
    for (const int64_t first : {int64_t{0}, int64_t{1}, position}) {
      try {
        outcome.outputs = built({x.to(device), positions(first).to(device), angles.cos().to(device),
                                 angles.sin().to(device)});
        outcome.outputs[0].cpu();
      } catch (const c10::IndexError& error) {
        const std::string_view text = error.what();
        outcome.error = text.substr(0, text.find('\n', text.find("sketch.py")));
        outcome.outputs.clear();
      }
    }
    const std::vector<at::program::Weight>& weights = built.plan->model.weights;
    for (size_t i = 0; i < weights.size(); ++i) {
      if (weights[i].written) outcome.inputs.push_back(built.runner->bound.tensors()[i].cpu());
    }
    return outcome;
  }

  Sketch s;

 private:
  static constexpr int64_t kWidth = 128, kHead = 64, kContext = 8, kLayers = 4;

  at::Tensor random(at::IntArrayRef sizes) const {
    return at::randn(sizes, is_.narrow ? at::kFloat : at::kHalf);
  }

  Term widened(const Term& x) { return s("to.dtype", {x, at::kFloat}); }

  // As in an export, what reads `x` later reads its cast.
  Term normalised(Term& x, int64_t size) {
    at::Tensor scales = random({size});
    if (size == kHead && is_.first_head_weight != 0) {
      scales = scales.to(at::kFloat);
      scales[0] = is_.first_head_weight;
    }
    if (!is_.narrow) return s("rms_norm", {x, list_of({size}), s.weight(scales), 1e-3});
    x = widened(x);
    const Term spread = s("mean.dim", {s("pow.Tensor_Scalar", {x, 2}), list_of({-1}), true});
    const Term unit = s("mul.Tensor", {x, s("rsqrt", {s("add.Tensor", {spread, 1e-3})})});
    if (size != kHead) return s("mul.Tensor", {s.weight(scales), widened(unit)});
    const Term as_gemma = s("add.Tensor", {widened(s.weight(scales / 4)), 1.0});
    return s("type_as", {s("mul.Tensor", {unit, as_gemma}), x});
  }

  template <size_t kCount>
  std::array<Term, kCount> project(Term& x, int64_t columns) {
    const Term input = normalised(x, kWidth);
    std::array<Term, kCount> results;
    const at::Tensor weights = random({kCount, columns, kWidth}) / 16;
    if (is_.first_head_weight != 0) weights.slice(1, 0, columns, kHead).zero_();
    std::ranges::transform(s.siblings(weights), results.begin(),
                           [&](const Term& weight) { return s("linear", {input, weight}); });
    return results;
  }

  Term add_to(const Term& x, const Term& input) {
    return s("add.Tensor", {x, s("linear", {input, s.weight(random({kWidth, kWidth}) / 16)})});
  }

  Term heads_of(const Term& x) {
    return s("transpose.int", {s("view", {x, list_of({is_.batch, is_.tokens, 2, kHead})}), 1, 2});
  }

  Term rotate(Term x) {
    if (is_.norms_heads) x = normalised(x, kHead);
    const Term left = s("slice.Tensor", {x, 3, 0, kHead / 2});
    const Term right = s("neg", {s("slice.Tensor", {x, 3, kHead / 2, kHead})});
    const Term turned =
        s("cat",
          {Operand{.list = Operand::List::Tensors, .items = {right.operand, left.operand}}, -1});
    return s("add.Tensor", {s("mul.Tensor", {x, cos_}), s("mul.Tensor", {turned, sin_})});
  }

  Term store(const Term& cache, const Term& places, const Term& heads) {
    if (!is_.has_slots) return s("index_copy_", {cache, 2, places, heads});
    const Operand indices{.list = Operand::List::OptionalTensors,
                          .items = {slots_.operand, {}, places.operand}};
    return s("index_put_", {cache, indices, s("transpose.int", {heads, 1, 2})});
  }

  Spelling is_;
  Term cos_, sin_, slots_;
};

// The optimised steps, if the answers, the error and the state are the plain ones.
Steps checked_decode(at::Device device, const Spelling& spelling, int64_t position,
                     bool fails = false) {
  const Decoder decoder(spelling);
  const Outcome optimised = decoder.run(device, true, position);
  EXPECT_TRUE(agree(optimised, decoder.run(device, false, position), 10));
  EXPECT_EQ(optimised.error.empty(), !fails) << optimised.error;
  return optimised.steps;
}

TEST_P(Decoders, TakeFiveLaunchesALayer) {
  for (const bool norms_heads : {false, true}) {
    Steps steps = checked_decode(device(), {.norms_heads = norms_heads}, 7);
    const std::set<std::string> views{"alias",   "flatten",   "narrow",
                                      "reshape", "transpose", "the export's layout"};
    std::erase_if(steps, [&](const std::string& name) { return views.contains(name); });
    EXPECT_EQ(std::ranges::count(steps, "_fill_all"), 2);
    const Steps layer{"rms_norm+linear", "_attend_with_cache", "linear+add",
                      "rms_norm+linear+silu+mul", "linear+add"};
    EXPECT_EQ(Steps(steps.end() - 5, steps.end()), layer);
    EXPECT_EQ(Steps(steps.end() - 10, steps.end() - 5), layer);
  }
}

TEST_P(Decoders, FuseAlikeIfLoadedInBFloat16) {
  const Spelling spelling{.norms_heads = true, .narrow = at::kBFloat16};
  const Steps steps = checked_decode(device(), spelling, 7);
  EXPECT_EQ(std::ranges::count(steps, "_attend_with_cache"), 4);
  EXPECT_EQ(std::ranges::count(steps, "linear+add"), 8);
  EXPECT_EQ(std::ranges::count(steps, "rms_norm+linear"), 5);
  EXPECT_EQ(std::ranges::count(steps, "rms_norm+linear+silu+mul"), 4);
  checked_decode(device(), spelling, 8, true);
  const Spelling prompt{.tokens = 2, .has_slots = true, .narrow = at::kBFloat16};
  EXPECT_EQ(std::ranges::count(checked_decode(device(), prompt, 5), "_append_to_cache"), 4);
}

TEST_P(Decoders, KeepTheirResidualsWideIfLoadedInHalf) {
  const Steps steps = checked_decode(
      device(), {.norms_heads = true, .narrow = at::kHalf, .embedding_scale = 1e5}, 7);
  EXPECT_EQ(std::ranges::count(steps, "_attend_with_cache"), 4);
  EXPECT_EQ(std::ranges::count(steps, "linear+silu+mul"), 4);
}

TEST_P(Decoders, KeepAHeadsWeightThatNeedsAllItsBits) {
  for (const float first : {3.0F, 1e5F}) {
    const Spelling spelling{.norms_heads = true, .first_head_weight = first};
    EXPECT_EQ(std::ranges::count(checked_decode(device(), spelling, 7), "_attend_with_cache"), 4);
    const Built built = Decoder(spelling).s.build({device()});
    const auto is_head_weight = [](const auto& constant) {
      return constant.second.sizes() == at::IntArrayRef{64} &&
             constant.second.scalar_type() == at::kHalf;
    };
    EXPECT_EQ(std::ranges::count_if(built.plan->constants, is_head_weight), first == 3 ? 8 : 0);
  }
}

TEST_P(Decoders, AgreeForAPromptAndWithSlots) {
  for (const Spelling spelling : {Spelling{.batch = 7, .tokens = 3, .norms_heads = true},
                                  {.batch = 3, .tokens = 2, .has_slots = true}})
    EXPECT_EQ(std::ranges::count(checked_decode(device(), spelling, 5), "_append_to_cache"), 4);
  checked_decode(device(), {.has_slots = true}, -2);
}

TEST_P(Decoders, FailAtTheSameWriteAndLeaveTheSameState) {
  for (const bool has_slots : {false, true}) {
    checked_decode(device(), {.has_slots = has_slots}, 8, true);
    const Steps steps =
        checked_decode(device(), {.has_slots = has_slots, .last_context = 5}, 6, true);
    EXPECT_EQ(std::ranges::count(steps, has_slots ? "index_put_" : "index_copy_"), 2);
  }
  checked_decode(device(), {}, -1, true);
}

TEST_P(Decoders, LeaveQueriesThatAnotherReads) {
  EXPECT_EQ(std::ranges::count(checked_decode(device(), {.shows_queries = true}, 2),
                               "_attend_with_cache"),
            0);
}

TEST_P(Decoders, ReadACounterAgainOnceSomethingElseHasChangedIt) {
  Sketch s;
  const Term start = s.input(at::tensor({4}, at::kLong));
  const Term first = s("copy_", {s.weight(at::tensor({0}, at::kLong)), start});
  const Term second = s.weight(at::tensor({9}, at::kLong));
  s.output(s("add.Tensor", {second, first}));
  s("copy_", {second, start});
  s("mul_.Tensor", {s("view", {first, list_of({1, 1})}), 3});
  s("sub_.Tensor", {second, first});
  s.output(s("mul.Tensor", {first, second}));
  const Outcome optimised = s.run_optimised({device()});
  EXPECT_TRUE(agree(optimised, s.run_plain({device()}), 0));
  EXPECT_EQ(values_of(optimised.outputs[0]), std::vector{13.0});
  EXPECT_EQ(values_of(optimised.outputs[1]), std::vector{-96.0});
}

// The place that is written holds NaNs, which must not be read. Heads share keys in twos, in more
// than a block takes, and not at all.
TEST_P(Decoders, AttendToTheEntryThatTheyWrite) {
  struct Case {
    int64_t batch, heads, key_heads, size, context;
  };
  for (const auto [batch, heads, key_heads, size, context] :
       {Case{3, 4, 2, 64, 1003}, {1, 11, 1, 128, 70}, {2, 2, 2, 256, 200}, {70, 3, 3, 64, 130}}) {
    SCOPED_TRACE(c10::str(batch, ' ', heads, ' ', size));
    const at::Tensor positions = at::randint(context, {batch, 1}, at::kLong);
    positions[0] = -1;
    const at::Tensor places = at::arange(context).view({1, 1, 1, -1});
    const at::Tensor last = (positions % context).view({-1, 1, 1, 1});
    const auto cache = [&, batch = batch, key_heads = key_heads, size = size] {
      return at::randn({batch, key_heads, places.numel(), size})
          .masked_fill((places == last).mT(), NAN);
    };
    const std::vector<at::Tensor> floats{cache(),
                                         cache(),
                                         at::randn({batch, heads, 1, size}),
                                         at::randn({batch, key_heads, 1, size}),
                                         at::randn({batch, key_heads, 1, size}),
                                         at::rand({batch, 1, 1, size}),
                                         at::rand({size}),
                                         at::rand({size})};
    const auto run = [&, batch = batch](at::Device where, at::ScalarType dtype) {
      std::vector<at::Tensor> in;
      in.reserve(floats.size() + 1);
      for (const at::Tensor& tensor : floats) in.push_back(tensor.to(at::kHalf).to(where, dtype));
      in.push_back(at::_attend_with_cache(in[0], in[1], at::arange(batch, where).unsqueeze(1),
                                          positions.to(where), true, in[2], in[3], in[4], in[5],
                                          in[6], {}, in[7], 1e-3,
                                          ((places <= last) & (places % 50 != 7)).to(where), 0.1));
      return in;
    };
    const std::vector<at::Tensor> got = run(device(), at::kHalf);
    const std::vector<at::Tensor> want = run(at::kCPU, at::kDouble);
    for (const size_t i : {0, 1, 8}) EXPECT_TRUE(close(got[i], want[i], 4)) << i;
  }
}

TEST_P(Decoders, KeepTheLastOfTwoTokensWithOnePlaceIfDeterministic) {
  at::globalContext().setDeterministicAlgorithms(true);
  const at::Tensor heads = at::randn({1, 2, 40, 96}, on(at::kBFloat16));
  const at::Tensor cos = at::ones({96}, heads.options());
  at::Tensor keys = at::zeros({1, 2, 3, 96}, heads.options());
  at::Tensor values = at::zeros_like(keys);
  const at::Tensor query = at::_append_to_cache(keys, values, {}, at::arange(40, on(at::kLong)) % 2,
                                                false, heads, heads, -heads, cos, cos * 0);
  at::globalContext().setDeterministicAlgorithms(false);
  EXPECT_TRUE(same(query, heads));
  EXPECT_TRUE(same(keys, at::constant_pad_nd(heads.slice(2, 38), {0, 0, 0, 1})));
  EXPECT_TRUE(same(values, -keys));
}

TEST_P(Decoders, LeaveANormWhoseWeightNeedsAllItsBits) {
  for (const double first : {3.0, 1e5}) {
    Sketch s;
    const at::Tensor x = at::randn({3, 128}, at::kHalf);
    x.select(1, 0).fill_(1e-4);
    const at::Tensor scales = at::ones({128});
    scales[0] = first;
    const Term normalised = s("rms_norm", {s.input(x), list_of({128}), s.weight(scales)});
    s.output(s("linear", {normalised, s.weight(at::randn({16, 128}, at::kHalf) / 16)}));
    const Outcome optimised = s.run_optimised({device()});
    EXPECT_TRUE(agree(optimised, s.run_plain({device()}), 10));
    EXPECT_EQ(optimised.steps.size(), first == 3 ? 1 : 2);
  }
}

TEST_P(Decoders, StoreCountersTogetherAcrossAChunk) {
  Sketch s;
  const Term start = s.input(at::tensor({4}, at::kLong));
  const Term first = s("copy_", {s.weight(at::tensor({0}, at::kLong)), start});
  s.output(s("chunk", {s.input(at::randn({4})), 2}).operand.items[1]);
  const Term second = s("copy_", {s.weight(at::tensor({0}, at::kLong)), start});
  s.output(s("cat", {list_of({first, second})}));
  const Outcome optimised = s.run_optimised({device()});
  EXPECT_TRUE(agree(optimised, s.run_plain({device()}), 0));
  EXPECT_EQ(std::ranges::count(optimised.steps, "_fill_all"), 1);
}

TEST_P(Decoders, GateTheChunksOfOneProduct) {
  for (const bool shows_gate : {false, true}) {
    Sketch s;
    const Term product = s("linear", {s.input(at::randn({3, 128}, at::kHalf)),
                                      s.weight(at::randn({48, 128}, at::kHalf) / 16)});
    const std::vector<Operand> halves = s("chunk", {product, 2, -1}).operand.items;
    s.output(s("mul.Tensor", {halves[0], s("silu", {halves[1]})}));
    if (shows_gate) s.output(halves[1]);
    const Outcome optimised = s.run_optimised({device()});
    EXPECT_TRUE(agree(optimised, s.run_plain({device()}), 10));
    EXPECT_EQ(optimised.steps.size() == 1, !shows_gate) << testing::PrintToString(optimised.steps);
  }
}

}  // namespace
}  // namespace sconce_test
