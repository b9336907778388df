#include <ATen/program/run/cuda/BareWaits.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>

#include <program/cuda/Replays.h>
#include <support/FakeDriver.h>

#include <thread>

namespace sconce_test {
namespace {

TEST(ProgramCapture, FailsNoThreadAndLeavesNothingBehind) {
  SCONCE_ON_FAKE_DRIVER();
  const auto replays = count_replays();
  {
    Sketch sketch;
    sketch.output(flipped(sketch, sketch.input(at::ones({4}))));
    const Built built = sketch.build({at::kCUDA});
    const auto serve = [&](c10::cuda::CUDAStream stream) {
      const c10::cuda::CUDAStreamGuard guard(stream);
      for (int call = 0; call < 200; ++call) {
        const int64_t length = 4 + 8 * (call % 3);
        EXPECT_EQ(built({at::empty({length}, at::kCUDA)})[0].numel(), length);
        if (call % 70 == 10) c10::cuda::device_synchronize();
        if (call % 70 == 40) c10::cuda::CUDACachingAllocator::emptyCache();
      }
    };
    const c10::cuda::CUDAStream shared = c10::cuda::getStreamFromPool();
    const std::jthread threads[] = {std::jthread(serve, shared), std::jthread(serve, shared),
                                    std::jthread(serve, c10::cuda::getDefaultCUDAStream())};
  }
  EXPECT_GT(replays.count(), 0);
  EXPECT_EQ(fake_driver::counts().graphs, 0);
  c10::cuda::CUDACachingAllocator::emptyCache();
  EXPECT_EQ(c10::cuda::CUDACachingAllocator::getDeviceStats(0).reserved_bytes[0].current, 0);
}

TEST(ProgramCapture, IsLeftOutByDefaultWhereABareWaitCouldMeetIt) {
  EXPECT_TRUE(at::program::may_meet_bare_waits());
  SCONCE_NEEDS_GPU();
  const at::Program encoder = at::Program::load(program_path("encoder"), {.device = at::kCUDA});
  const auto captures = count_captures();
  for (int call = 0; call < 4; ++call) encoder(recorded("encoder", 0, "in", at::kCUDA));
  EXPECT_EQ(captures.count(), 0);
}

TEST(ProgramCapture, StopsCapturingOnceABareWaitHasSpoiledOne) {
  SCONCE_ON_FAKE_DRIVER();
  Sketch sketch;
  sketch.output(flipped(sketch, sketch.input(at::ones({4}))));
  const Built built = sketch.build({at::kCUDA});
  const auto captures = count_captures();
  const c10::cuda::InjectedFault spoiled(c10::cuda::driver().cuGraphInstantiate,
                                         CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
  for (const int64_t length : {4, 4, 4, 12, 12})
    EXPECT_EQ(built({at::empty({length}, at::kCUDA)})[0].numel(), length);
  EXPECT_EQ(captures.count(), 1);
}

TEST(ProgramCapture, KeepsFewerGraphsOfALongerProgram) {
  SCONCE_ON_FAKE_DRIVER();
  constexpr int kGraphs = 32;
  Sketch sketch;
  sketch.output(flipped(sketch, sketch.input(at::ones({4})),
                        at::program::Shortcuts::kMostCapturedNodes / kGraphs - 8));
  const Built built = sketch.build({at::kCUDA});
  const auto captures = count_captures();
  const auto call = [&](int64_t length) { built({at::empty({8 * length}, at::kCUDA)}); };
  for (int length = 1; length <= kGraphs + 4; ++length) {
    for (const int each : {length, length, 1}) call(each);
  }
  EXPECT_EQ(fake_driver::counts().graphs, kGraphs);
  EXPECT_EQ(captures.count(), kGraphs + 4);
}

}  // namespace
}  // namespace sconce_test
