#include <ATen/Modes.h>

#include <program/Programs.h>

#include <sstream>
#include <thread>

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(Programs);

testing::AssertionResult all_close(Tensors got, Tensors want, double slack) {
  if (got.size() != want.size()) return testing::AssertionFailure() << got.size() << " outputs";
  for (size_t i = 0; i < got.size(); ++i) {
    if (auto result = close(got[i], want[i], slack); !result) return result << " in output " << i;
  }
  return testing::AssertionSuccess();
}

void expect_recorded_answers(const at::Program& program, const std::string& name) {
  ASSERT_FALSE(recorded(name, 0, "in").empty());
  for (int call = 0; !recorded(name, call, "in").empty(); ++call) {
    const std::vector<at::Tensor> got = program(recorded(name, call, "in", program.device()));
    const std::vector<at::Tensor> want = recorded(name, call, "out");
    EXPECT_TRUE(all_close(got, want, 5)) << "call " << call;
    EXPECT_EQ(got[0].dtype(), want[0].dtype());
    EXPECT_EQ(got[0].device(), program.device());
  }
}

TEST_P(Programs, GivePyTorchsAnswersPlainOrDecomposed) {
  for (const std::string name : {"encoder", "controls", "strided", "spellings", "cache", "custom",
                                 "rewrites", "shift", "casts", "sundries", "layers", "squeezes"}) {
    for (const std::string suffix : {"", "+core"}) {
      for (const bool optimize : {false, true}) {
        SCOPED_TRACE(name + suffix + (optimize ? "" : ", unoptimised"));
        expect_recorded_answers(at::Program::load(program_path(name + suffix),
                                                  {.device = device(), .optimize = optimize}),
                                name);
      }
    }
  }
}

TEST_P(Programs, PassListsOfListsAndTuples) {
  for (const bool optimize : {false, true}) {
    const at::Program program =
        at::Program::load(program_path("nested"), {.device = device(), .optimize = optimize});
    const at::Tensor x = at::linspace(-1, 2, 6);
    const at::Tensor want = (x.sin() + 1) * 3 + 3 + (x.sin() + x.cos().exp()) * 3;
    EXPECT_TRUE(all_close(program({x.to(device())}), std::vector{want, x - 1}, 5));
  }
  EditedProgram edited("nested");
  edited.node("sconce_test.weigh.default")["inputs"][2]["arg"]["as_ints"].push_back(4);
  EXPECT_ERROR(c10::Error, edited.load(), "(int, int) line", "something else");
}

// These two are copies of what export.py writes under that release.
TEST_P(Programs, LoadFromPyTorch29) {
  for (const std::string name : {"controls", "custom"}) {
    expect_recorded_answers(
        at::Program::load(program_path(name + "+core-2.9"), {.device = device()}), name);
  }
}

TEST_P(Programs, QuoteTheValuesOfACheckOnTheirData) {
  const at::Program pieces = at::Program::load(program_path("pieces"), {.device = device()});
  const at::Tensor x = at::ones({5}, device());
  EXPECT_ERROR(c10::Error, pieces({x, at::full({2}, 4, x.options().dtype(at::kLong))}),
               "compared 8 with 5", "export.py");
}

TEST_P(Programs, TakeInputsInAnyLayout) {
  for (const std::string name : {"strided", "rewrites"}) {
    const std::vector<at::Tensor> want = recorded(name, 0, "out");
    for (const std::string suffix : {"", "+core"}) {
      const at::Program program = load_program(name + suffix, device());
      for (const Layout layout : {Layout::Offset, Layout::Transposed, Layout::Gapped}) {
        const at::Tensor x = Placed(recorded(name, 0, "in")[0], layout, device()).tensor();
        EXPECT_TRUE(all_close(program({x}), want, 0)) << name << suffix;
        EXPECT_TRUE(name != "rewrites" || same(x, want.back())) << suffix;
      }
    }
  }
}

TEST_P(Programs, WriteToTheCallersTensorAsTheModelDid) {
  for (const char* name : {"custom", "custom+core"}) {
    const at::Tensor x = at::zeros({3}, on());
    load_program(name, device())({x});
    EXPECT_TRUE(same(x, at::tensor({0.0, 0.5, 0.5}))) << name;
  }
}

// The encoder's positions reach 16,500 and its mask is float's lowest, which 16 bits cannot hold.
TEST_P(Programs, RunInSixteenBitsWhereWeightsOrInputsTakePart) {
  for (const at::ScalarType dtype : {at::kHalf, at::kBFloat16}) {
    for (const char* name : {"encoder", "encoder+core"}) {
      const at::Program program =
          at::Program::load(program_path(name), {.device = device(), .dtype = dtype});
      EXPECT_EQ(program.buffer("mix.weight").dtype(), dtype);
      EXPECT_EQ(program.outputs()[0].dtype, dtype);
      std::vector<at::Tensor> inputs = recorded("encoder", 2, "in", device());
      EXPECT_TRUE(all_close(program(inputs), recorded("encoder", 2, "out"), 6)) << name;
      inputs[1].zero_();
      EXPECT_TRUE(program(inputs)[0].isfinite().all().item<bool>());
    }
  }
  EXPECT_ERROR(c10::ValueError, at::Program::load(program_path("encoder"), {.dtype = at::kInt}),
               "Half or BFloat16");
}

TEST_P(Programs, KeepTheirMeaningInSixteenBits) {
  for (const char* name : {"casts", "casts+core"}) {
    const at::Program program =
        at::Program::load(program_path(name), {.device = device(), .dtype = at::kHalf});
    EXPECT_EQ(c10::str(program.state()), "[total]");
    for (int call = 0; call < 2; ++call) {
      const std::vector<at::Tensor> got = program(recorded("casts", call, "in", device()));
      const std::vector<at::Tensor> want = recorded("casts", call, "out");
      EXPECT_TRUE(all_close({got.begin(), got.end() - 1}, {want.begin(), want.end() - 1}, 4))
          << name;
      // An answer past the range must not pass for 65,504.
      EXPECT_EQ(got.back().item<double>(), INFINITY);
    }
  }
}

TEST_P(Programs, ServeManyThreadsAtOnce) {
  const at::Program program = load_program("encoder", device());
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int call = 0; call < 3; ++call) {
    threads.emplace_back([&, call] {
      const std::vector<at::Tensor> inputs = recorded("encoder", call, "in", device());
      const std::vector<at::Tensor> want = recorded("encoder", call, "out");
      for (int i = 0; i < 10; ++i) EXPECT_TRUE(all_close(program(inputs), want, 5));
    });
  }
}

constexpr const char* kLookupLine =
    "words = self.embeddings.words(input_ids)\n  called at AnswersTest.cpp:";

TEST_P(Programs, NameThePythonLineOfABadIndex) {
  const at::Program program = load_program("encoder", device());
  const std::vector<at::Tensor> inputs = recorded("encoder", 0, "in", device());
  inputs[0][2][4].fill_(50300);
  const auto error = thrown<c10::IndexError>([&] { program(inputs)[0].cpu(); });
  EXPECT_TRUE(mentions(error.what(), {"embedding: index 50300 is out of range for 50 rows",
                                      "\n  in embeddings.words, at export.py:", kLookupLine}));
  EXPECT_EQ(c10::failed_rows(error), std::vector<int64_t>{2});
  EXPECT_TRUE(
      all_close(program(recorded("encoder", 0, "in", device())), recorded("encoder", 0, "out"), 5));
  EXPECT_FALSE(mentions(thrown<c10::Error>([] { at::ones({2}).view(3); }).what(), {"export.py"}));
}

TEST_P(Programs, NameThePythonLineInTheTraceAndTheNaNFinder) {
  std::ostringstream trace;
  {
    const at::Program program = load_program("encoder", device());
    const at::TraceGuard guard(&trace);
    program(recorded("encoder", 1, "in", device()));
  }
  EXPECT_TRUE(mentions(trace.str(), {"aten::layer_norm(", "\n  in norm, at export.py:"}));
  const at::Program program = load_program("controls", device());
  const at::Tensor huge = at::full({2, 4}, 3e38, on());
  const at::CheckFiniteGuard guard;
  EXPECT_ERROR(c10::ValueError, program({huge}), "an infinity", "y = x * self.calls");
}

TEST_P(Programs, ReportProgressAndCanBeCancelled) {
  int64_t last = 0;
  const auto progress = [&](int64_t done, int64_t total) {
    EXPECT_GT(done, std::exchange(last, done));
    EXPECT_EQ(total, at::Program::inspect(program_path("encoder")).weight_bytes);
  };
  at::Program::load(program_path("encoder"), {.device = device(), .progress = progress});
  // The head's weight is the embedding's, and counts once.
  EXPECT_EQ(last, 4 * (50 * 16 + 48 * 17 + 3 * 16));
  const auto cancel = [](int64_t, int64_t) { throw std::runtime_error("enough"); };
  EXPECT_ERROR(std::runtime_error,
               at::Program::load(program_path("encoder"), {.device = device(), .progress = cancel}),
               "enough");
}

TEST_P(Programs, LoadFromAnArchiveThatWasZippedAgain) {
  const at::Program program =
      at::Program::load(EditedProgram("encoder").save(true), {.device = device()});
  EXPECT_TRUE(
      all_close(program(recorded("encoder", 0, "in", device())), recorded("encoder", 0, "out"), 5));
}

TEST(Zip64, IsReadLikeAnyArchive) {
  EXPECT_TRUE(all_close(load_program("strided-zip64")(recorded("strided", 0, "in")),
                        recorded("strided", 0, "out"), 0));
}

TEST(SavedOnAGpu, RunsOnTheCpu) {
  EditedProgram edited("encoder");
  std::string text = edited.model.dump();
  const std::string cpu = R"({"index":null,"type":"cpu"})";
  ASSERT_NE(text.find(cpu), std::string::npos);
  for (size_t at = 0; (at = text.find(cpu, at)) != std::string::npos;)
    text.replace(at, cpu.size(), R"({"index":3,"type":"cuda"})");
  edited.model = json::parse(text);
  EXPECT_TRUE(
      all_close(edited.load()(recorded("encoder", 0, "in")), recorded("encoder", 0, "out"), 5));
}

TEST(OnMeta, GivesTheSizesOfTheOutputs) {
  EXPECT_EQ(load_program("encoder", at::kMeta)(recorded("encoder", 0, "in", at::kMeta))[1].sizes(),
            at::IntArrayRef({3, 7, 50}));
}

}  // namespace
}  // namespace sconce_test
