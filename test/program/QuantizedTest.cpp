#include <program/Programs.h>

namespace sconce_test {
namespace {

using at::Quantize;
using at::Tensor;

SCONCE_ON_EACH_DEVICE(QuantizedPrograms);

// export.py's Rounded by hand, on weights that have been through the rounding.
Tensor rounded_answer(const Tensor& ids, int64_t bits) {
  const at::Program file = load_program("rounded");
  const auto rounded = [&](const Tensor& weight, int64_t its_bits) {
    return std::apply([](const auto&... parts) { return at::dequantize_rows(parts...); },
                      at::quantize_rows(weight, its_bits, 32));
  };
  const auto layer = [&](const Tensor& x, const std::string& name, int64_t its_bits) {
    return at::linear(x, rounded(file.buffer(name + ".weight"), its_bits),
                      name == "key" ? Tensor() : file.buffer(name + ".bias"));
  };
  const Tensor words = rounded(file.buffer("words.weight"), 8);
  Tensor x = at::embedding(words, ids);
  x = x + layer(at::cat({layer(x, "query", bits), layer(x, "key", bits)}, -1), "widen", 8);
  x = at::silu(at::linear(x, rounded(file.buffer("turned").t(), bits)));
  const Tensor gate = file.buffer("gate.weight");
  return at::linear(x * (at::linear(x, gate, file.buffer("gate.bias")) + gate), words);
}

double error_of(const Tensor& got, const Tensor& wanted) {
  return ((got.cpu().to(at::kFloat) - wanted).norm() / wanted.norm()).item<double>();
}

at::Program load_rounded(const char* name, at::ProgramOptions options) {
  options.group_size = 32;
  options.replay = true;
  return at::Program::load(program_path(name), options);
}

TEST_P(QuantizedPrograms, AnswerAsTheirRoundedWeightsDo) {
  for (const int bits : {8, 4}) {
    const Quantize quantize = bits == 8 ? Quantize::Int8 : Quantize::Int4;
    for (int call = 0; call < 2; ++call) {
      const Tensor ids = recorded("rounded", call, "in")[0];
      const Tensor wanted = rounded_answer(ids, bits);
      const double rounding = error_of(wanted, recorded("rounded", call, "out")[0]);
      EXPECT_GT(rounding, 1e-4);
      EXPECT_LT(rounding, bits == 8 ? 0.02 : 0.2);
      for (const char* name : {"rounded", "rounded+core"}) {
        for (const bool optimize : {false, true}) {
          const at::Program program =
              load_rounded(name, {.device = device(), .quantize = quantize, .optimize = optimize});
          EXPECT_LT(error_of(program({ids.to(device())})[0], wanted), 1e-5) << name << bits;
        }
      }
      const at::Program narrow =
          load_rounded("rounded", {.device = device(), .dtype = at::kHalf, .quantize = quantize});
      const Tensor answer = narrow({ids.to(device())})[0];
      EXPECT_EQ(answer.scalar_type(), at::kHalf);
      EXPECT_LT(error_of(answer, wanted), 0.03) << bits;
    }
  }
}

TEST_P(QuantizedPrograms, MergeSiblingsAndKeepNoOriginal) {
  int64_t done = 0;
  int64_t total = 0;
  const at::Program program = load_rounded(
      "rounded", {.device = device(),
                  .quantize = Quantize::Int4,
                  .progress = [&](int64_t now, int64_t all) { done = now, total = all; }});
  EXPECT_EQ(done, total);
  EXPECT_EQ(total, at::Program::inspect(program_path("rounded")).weight_bytes);
  std::vector<std::string> products;
  for (const at::ProgramStep& step : program.plan()) {
    if (step.name.find("linear") != std::string::npos) products.push_back(step.name);
  }
  EXPECT_EQ(products,
            (std::vector<std::string>{"quantized_linear", "quantized_linear+add",
                                      "quantized_linear+silu", "linear", "quantized_linear"}));
  EXPECT_EQ(program.buffer("query.weight.int4").sizes(), at::IntArrayRef({8, 16}));
  EXPECT_EQ(program.buffer("turned.T.int4_scales").sizes(), at::IntArrayRef({32, 2}));
  for (const char* name : {"query.weight", "words.weight", "head.weight", "turned"})
    EXPECT_THROW(program.buffer(name), c10::ValueError) << name;
}

TEST_P(QuantizedPrograms, ABadTokenNamesItsLineAndFailsOneCall) {
  const at::Program program =
      load_rounded("rounded", {.device = device(), .quantize = Quantize::Int8});
  const Tensor good = recorded("rounded", 0, "in")[0];
  const Tensor bad = good.clone();
  bad[1][2] = 12;
  for (int round = 0; round < 3; ++round) {
    const auto error = thrown<c10::IndexError>([&] { program({bad.to(device())})[0].cpu(); });
    EXPECT_TRUE(mentions(error.what(), {"index 12", "12 rows", "x = self.words(ids)"}));
    EXPECT_EQ(c10::failed_rows(error), std::vector<int64_t>{1});
    EXPECT_LT(error_of(program({good.to(device())})[0], rounded_answer(good, 8)), 1e-5);
  }
}

TEST(QuantizedLoads, ShareWhatTheyHaveInTheSameForm) {
  const at::Program first = load_rounded("rounded", {.quantize = Quantize::Int4});
  const Tensor ids = recorded("rounded", 0, "in")[0];
  int64_t read = 0;
  const auto progress = [&](int64_t /*done*/, int64_t total) { read = total; };
  const at::Program same = load_rounded(
      "rounded+core", {.quantize = Quantize::Int4, .share = &first, .progress = progress});
  EXPECT_EQ(read, 0);
  EXPECT_LT(error_of(same({ids})[0], rounded_answer(ids, 4)), 1e-5);
  const at::Program exact = load_rounded("rounded", {.share = &first});
  EXPECT_LT(error_of(exact({ids})[0], recorded("rounded", 0, "out")[0]), 1e-5);
}

TEST(QuantizedLoads, RefuseToShareAWeightThatAnotherWritesTo) {
  const at::Program reader = load_rounded("rounded", {.quantize = Quantize::Int8});
  const at::Program writer = load_program("rounded-editor");
  for (const auto& error :
       {thrown<c10::ValueError>([&] { load_rounded("rounded-editor", {.share = &reader}); }),
        thrown<c10::ValueError>(
            [&] { load_rounded("rounded", {.quantize = Quantize::Int8, .share = &writer}); })})
    EXPECT_TRUE(mentions(error.what(), {"writes to", "query.weight", "quantises"}));
}

TEST(QuantizedLoads, RefuseBadOptions) {
  const auto refusal = [](const at::ProgramOptions& options) {
    return thrown<c10::ValueError>([&] { at::Program::load(program_path("rounded"), options); });
  };
  for (const int64_t size : {0, -32, 48})
    EXPECT_TRUE(mentions(refusal({.quantize = Quantize::Int4, .group_size = size}).what(),
                         {"multiple of 32"}));
  EXPECT_TRUE(mentions(refusal({.dtype = at::kFloat8_e4m3fn}).what(), {"Half or BFloat16"}));
}

}  // namespace
}  // namespace sconce_test
