// Streams that are destroyed, shared during a capture, or captured behind Sconce's back.

#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAGraph.h>
#include <c10/cuda/CUDATry.h>

#include <launch/ScriptedDevice.h>

namespace sconce_test {
namespace {

using c10::cuda::CUDAGraph;
using c10::cuda::CUDAStream;
using c10::cuda::CUDAStreamGuard;
using c10::cuda::driver;

// Current while it lasts.
struct UsersStream {
  ~UsersStream() { C10_CUDA_CHECK_WARN(driver().cuStreamDestroy(handle)); }

  CUstream handle = c10::cuda::cuda_try<&c10::cuda::DriverAPI::cuStreamCreate>(0);
  CUDAStream stream = c10::cuda::getStreamFromExternal(handle, 0);
  CUDAStreamGuard guard{stream};
};

TEST(UsersStream, ANewOneWithTheSameHandleDoesNotSettleTheOldOnesLaunches) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  c10::Storage failed;
  CUstream old_handle = nullptr;
  {
    const UsersStream old;
    old_handle = old.handle;
    failed = op("gather", {}, {.bad = 12});
  }
  const UsersStream next;
  ASSERT_EQ(next.handle, old_handle);
  EXPECT_TRUE(next.stream.query());
  const c10::Storage derived = op("add", {failed}, kPlain);
  EXPECT_THROW(read(derived), c10::IndexError);
}

TEST(UsersStream, OneForEachRequestTakesNoMoreAndMoreMemory) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  for (const bool waits : {true, false}) {
    for (int i = 0; i < 100; ++i) {
      const UsersStream own;
      op("gather", {}, {});
      if (waits) synchronize();
      EXPECT_LE(own.stream.id(), waits ? 1 : 8);
    }
  }
}

TEST(UsersStream, MayBeDestroyedBetweenReplays) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  CUDAGraph graph;
  graph.capture([] { launch({}); });
  {
    const UsersStream own;
    graph.replay();
  }
  EXPECT_NO_THROW(graph.replay());
}

TEST(CapturedStream, CaptureOfABodyLeavesThePoolStreamToOtherThreads) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const CUDAStream shared = c10::cuda::getStreamFromPool();
  const CUDAStreamGuard guard(shared);
  int runs = 0;
  const Step counting{.kind = Kind::Plain, .body = [&](bool) { return ++runs * 0; }};
  CUDAGraph graph;
  graph.capture([&] {
    on_another_thread([&] {
      const CUDAStreamGuard same(shared);
      read(op("mul", {}, counting));
    });
    const CUDAStreamGuard by_mistake(shared);
    EXPECT_TRUE(mentions(error_of([] { launch(kPlain); }), {"missing from the graph"}));
  });
  EXPECT_EQ(runs, 1);
  graph.replay();
  synchronize();
  EXPECT_EQ(runs, 1);
}

TEST(CapturedStream, RefusesOtherThreadsAndKeepsItsGraph) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const CUDAStream shared = c10::cuda::getStreamFromPool();
  const CUDAStreamGuard guard(shared);
  CUDAGraph graph;
  graph.capture_begin();
  on_another_thread([&] {
    const CUDAStreamGuard same(shared);
    const std::function<void()> uses[] = {
        [] { op("mul", {}, kPlain); }, synchronize, [&] { shared.query(); },
        [] { c10::cuda::CUDAEvent().record(); }, [] { CUDAGraph().capture_begin(); }};
    for (const auto& use : uses)
      EXPECT_TRUE(mentions(error_of(use), {"another thread is capturing"}));
  });
  launch({.bad = 12});
  graph.capture_end();
  graph.replay();
  EXPECT_THROW(synchronize(), c10::IndexError);
}

TEST(CapturedStream, AUsersOwnCaptureIsRefused) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  CUDAGraph graph;
  graph.capture([] { launch({}); });
  const UsersStream own;
  C10_CUDA_DRIVER_CHECK(driver().cuStreamBeginCapture(own.handle, CU_STREAM_CAPTURE_MODE_RELAXED));
  const std::function<void()> uses[] = {[] { op("add", {}, kPlain); }, [] { launch({}); },
                                        [&] { graph.replay(); }};
  for (const auto& use : uses)
    EXPECT_TRUE(mentions(error_of(use), {"not by this thread's CUDAGraph"}));
  CUgraph users = nullptr;
  EXPECT_EQ(driver().cuStreamEndCapture(own.handle, &users), CUDA_SUCCESS);
  C10_CUDA_DRIVER_CHECK(driver().cuGraphDestroy(users));
}

TEST(StreamWrites, ACardWithoutThemUsesAKernel) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  c10::cuda::ReplacedEntry<decltype(cuDeviceGetAttribute)> attribute(
      driver().cuDeviceGetAttribute, [&](int* out, CUdevice_attribute which, CUdevice card) {
        const CUresult status = attribute.call_original(out, which, card);
        if (which == CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS) *out = 0;
        return status;
      });
  const c10::cuda::InjectedFault missing(driver().cuStreamBatchMemOp, CUDA_ERROR_NOT_SUPPORTED);
  for (int i = 0; i < 300; ++i) launch({.kind = Kind::Silent});
  CUDAGraph graph;
  graph.capture([] { launch({.bad = 12}); });
  graph.replay();
  EXPECT_THROW(synchronize(), c10::IndexError);
  EXPECT_EQ(missing.calls(), 0);
}

}  // namespace
}  // namespace sconce_test
