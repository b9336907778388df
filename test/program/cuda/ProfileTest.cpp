#include <ATen/program/run/cuda/GpuStopwatches.h>

#include <program/cuda/Replays.h>

namespace sconce_test {
namespace {

TEST(ProgramProfile, CountsEachMomentOnceAndFindsTheStepsOfAGraph) {
  std::vector<at::ProgramStep> steps(4);
  at::program::share_out(
      {{"result", 12'000'000, 13'000'000, false, 4},
       {"_ZN2at6sconce6native4cuda4fillILi2EEEvi", 3'000'000, 9'000'000, true, 0},
       {"input", 0, 1'000'000, false, 0},
       {"nvjet", 2'000'000, 6'000'000, true, 0},
       {"memset", 9'000'000, 10'000'000, true, 0}},
      {1, 2, 2}, steps);
  for (size_t i = 0; const double milliseconds : {1, 4, 4, 1})
    EXPECT_EQ(steps[i++].milliseconds, milliseconds);
  ASSERT_EQ(steps[2].kernels.size(), 2);
  EXPECT_EQ(steps[2].kernels[0].name, "fill<2>");
  EXPECT_EQ(steps[2].kernels[0].idle_milliseconds, 0);
  EXPECT_EQ(steps[3].kernels.at(0).idle_milliseconds, 2);
}

TEST_F(ProgramReplay, AProfileGivesEachStepTheSameKernelsReplayedOrNot) {
  const auto profile = [&](bool replay) {
    const at::Program layers =
        at::Program::load(program_path("layers"), {.device = at::kCUDA, .replay = replay});
    const at::Tensor image = recorded("layers", 0, "in", at::kCUDA)[0];
    for (int call = 0; call < 3; ++call) layers({image});
    return layers.profile({image});
  };
  const std::vector<at::ProgramStep> launched = profile(false);
  if (std::ranges::all_of(launched, [](const auto& step) { return step.kernels.empty(); }))
    GTEST_SKIP() << "needs CUPTI";
  const auto replays = count_replays();
  const std::vector<at::ProgramStep> replayed = profile(true);
  EXPECT_EQ(replays.count(), 3);
  for (size_t i = 1; i + 1 < launched.size(); ++i) {
    EXPECT_TRUE(std::ranges::equal(launched[i].kernels, replayed[i].kernels, {},
                                   &at::ProgramKernel::name, &at::ProgramKernel::name))
        << launched[i].name;
  }
}

}  // namespace
}  // namespace sconce_test
