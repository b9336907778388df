#include <ATen/program/run/cuda/BareWaits.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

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

TEST_F(ProgramReplay, AssemblesItsGraphsBesideAThreadThatWaitsForTheDevice) {
  ASSERT_TRUE(at::program::may_meet_bare_waits());
  Sketch sketch;
  const Term rows =
      sketch("embedding", {sketch.weight(at::randn({9, 512})), sketch.input(at::arange(8))});
  const Term product =
      sketch("linear", {flipped(sketch, rows), sketch.weight(at::randn({64, 512}) / 16)});
  sketch.output(flipped(sketch, sketch("relu", {product})));
  const Built built = sketch.build({at::kCUDA, at::kHalf});
  built.plan->spares_bare_waits = true;
  const auto captures = count_captures();
  const auto replays = count_replays();
  const std::jthread waiter([](const std::stop_token& stop) {
    const c10::cuda::CUDAGuard guard(0);
    while (!stop.stop_requested()) ASSERT_EQ(c10::cuda::driver().cuCtxSynchronize(), CUDA_SUCCESS);
  });
  const at::Tensor ids = at::arange(8, gpu(at::kLong));
  const at::Tensor want = built({ids})[0].cpu();
  EXPECT_TRUE(close(built({ids.flip(0)})[0], want.flip(0), 5));
  EXPECT_THROW(built({ids + 2})[0].cpu(), c10::Error);
  EXPECT_TRUE(close(built({ids})[0], want, 5));
  EXPECT_EQ(captures.count(), 0);
  EXPECT_EQ(replays.count(), 3);
}

TEST(ProgramCapture, AssemblesNothingButItsOwnKernels) {
  SCONCE_ON_FAKE_DRIVER();
  const at::Tensor x = at::ones({4}, at::kCUDA);
  c10::cuda::CUDAGraph graph;
  EXPECT_THROW(graph.assemble([&] { x.cpu(); }), c10::NotImplementedError);
  EXPECT_THROW(graph.assemble([] { c10::cuda::launch_vendor("a library", [] { FAIL(); }); }),
               c10::NotImplementedError);
  const int64_t before = fake_driver::counts().launches;
  graph.assemble([&] { at::empty_like(x).copy_(x.flip(0)); });
  EXPECT_EQ(fake_driver::counts().launches, before);
  graph.replay();
  EXPECT_EQ(fake_driver::counts().launches, before + 2);
  graph.reset();
  EXPECT_EQ(fake_driver::counts().graphs, 0);
}

TEST_F(ProgramReplay, RunsOpByOpWhereABareWaitCouldMeetTheCaptureThatALibraryNeeds) {
  const at::Program encoder = at::Program::load(program_path("encoder"), {.device = at::kCUDA});
  const auto captures = count_captures();
  for (int call = 0; call < 5; ++call) EXPECT_TRUE(encodes(encoder));
  EXPECT_EQ(captures.count(), 0);
}

TEST(ProgramCapture, AssemblesOnceABareWaitHasSpoiledACapture) {
  SCONCE_ON_FAKE_DRIVER();
  Sketch sketch;
  sketch.output(flipped(sketch, sketch.input(at::ones({4}))));
  const Built built = sketch.build({at::kCUDA});
  const auto captures = count_captures();
  const auto replays = count_replays();
  {
    const c10::cuda::InjectedFault spoiled(c10::cuda::driver().cuGraphInstantiate,
                                           CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    for (int call = 0; call < 2; ++call) built({at::empty({4}, at::kCUDA)});
  }
  for (const int64_t length : {4, 12, 12})
    EXPECT_EQ(built({at::empty({length}, at::kCUDA)})[0].numel(), length);
  EXPECT_EQ(captures.count(), 1);
  EXPECT_EQ(replays.count(), 2);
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
