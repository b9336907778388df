// What users see of the optimiser.

#include <ATen/Modes.h>

#include <program/Programs.h>

#include <set>
#include <sstream>

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(Optimised);

std::vector<std::string> kernels_of(const at::Program& program) {
  std::vector<std::string> names;
  for (const at::ProgramStep& step : program.plan()) {
    const std::set<std::string> others{"arithmetic on sizes", "contiguous", "narrow", "sym_size",
                                       "the export's layout"};
    if (!others.contains(step.name)) names.push_back(step.name);
  }
  return names;
}

TEST_P(Optimised, FindsTheSamePlanInEitherForm) {
  const std::vector<std::string> expected{"convolution+add+relu", "rms_norm", "linear",
                                          "scaled_dot_product_attention", "linear+gelu"};
  EXPECT_EQ(kernels_of(load_program("layers", device())), expected);
  EXPECT_EQ(kernels_of(load_program("layers+core", device())), expected);
}

TEST_P(Optimised, AStepKeepsTheLinesOfAllItsParts) {
  const std::vector<at::ProgramStep> plan = load_program("layers", device()).plan();
  const auto step = std::ranges::find(plan, "convolution+add+relu", &at::ProgramStep::name);
  ASSERT_NE(step, plan.end());
  ASSERT_EQ(step->origins.size(), 4);
  EXPECT_TRUE(mentions(step->origins[0], {"in conv, at export.py:"}));
  EXPECT_TRUE(mentions(step->origins[3], {"x = x.relu_()"}));
}

TEST_P(Optimised, OutputsHaveTheExportsLayout) {
  for (const at::Tensor& output :
       load_program("layers", device())(recorded("layers", 0, "in", device())))
    EXPECT_TRUE(output.is_contiguous());
}

TEST_P(Optimised, TheModesSeeTheModelsOwnOps) {
  const at::Program program = load_program("layers", device());
  std::ostringstream trace;
  const at::TraceGuard tracing(&trace);
  program(recorded("layers", 0, "in", device()));
  EXPECT_TRUE(mentions(trace.str(), {"batch_norm", "in norm, at export.py:", "erf"}));
  trace.str("");
  load_program("layers", device());
  EXPECT_EQ(trace.str().find("rsqrt"), std::string::npos);
}

TEST_P(Optimised, FollowsAWeightThatAnotherProgramWritesTo) {
  const auto answers = [&](bool optimize, bool editor_first) {
    const auto load = [&](const char* name, const at::Program* share) {
      return at::Program::load(program_path(name),
                               {.device = device(), .share = share, .optimize = optimize});
    };
    const at::Program first = load(editor_first ? "layers-editor" : "layers", nullptr);
    const at::Program second = load(editor_first ? "layers" : "layers-editor", &first);
    const at::Program& layers = editor_first ? second : first;
    const std::vector<at::Tensor> image = recorded("layers", 0, "in", device());
    const at::Tensor before = layers(image)[1];
    const at::Tensor peeked = (editor_first ? first : second)({at::full({1}, 9, on())})[0];
    EXPECT_TRUE(same(peeked, layers.buffer("value.weight")[0].slice(0, 3, 5)));
    const at::Tensor after = layers(image)[1];
    EXPECT_FALSE(close(after, before, 100));
    layers.reset();
    EXPECT_TRUE(close(layers(image)[1], before));
    return after;
  };
  for (const bool editor_first : {false, true})
    EXPECT_TRUE(close(answers(true, editor_first), answers(false, editor_first), 10));
}

TEST_P(Optimised, UsesTheWeightsOfTheProgramThatItIsPutOn) {
  EditedProgram edited("layers");
  for (auto& [name, bytes] : edited.members) {
    if (name.starts_with("data/weights/weight_")) std::ranges::fill(bytes, 0);
  }
  const at::Program zeros = at::Program::load(edited.save(), {.device = device()});
  const at::Program moved = zeros.sharing(load_program("layers", device()));
  EXPECT_TRUE(
      close(moved(recorded("layers", 0, "in", device()))[1], recorded("layers", 0, "out")[1], 5));
}

TEST_P(Optimised, MergesSiblingsInSixteenBitsToo) {
  const at::Program program =
      at::Program::load(program_path("layers"), {.device = device(), .dtype = at::kHalf});
  // With so few rows, a GPU's product takes the norm before it too.
  EXPECT_EQ(
      std::ranges::count(kernels_of(program), device().is_cuda() ? "rms_norm+linear" : "linear"),
      1);
  EXPECT_TRUE(
      close(program(recorded("layers", 0, "in", device()))[1], recorded("layers", 0, "out")[1], 5));
}

TEST_P(Optimised, AProfileTimesEachStepOfThePlan) {
  const at::Program program = load_program("layers", device());
  const std::vector<at::ProgramStep> steps =
      program.profile({recorded("layers", 0, "in", device())[0]});
  EXPECT_TRUE(std::ranges::equal(steps, program.plan(), {}, &at::ProgramStep::name,
                                 &at::ProgramStep::name));
  EXPECT_GT(std::ranges::find(steps, "rms_norm", &at::ProgramStep::name)->milliseconds, 0);
}

}  // namespace
}  // namespace sconce_test
