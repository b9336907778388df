#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAGraph.h>

#include <launch/ScriptedDevice.h>

#include <thread>

namespace sconce_test {
namespace {

using c10::Storage;
using c10::cuda::CUDAGraph;

TEST(Graph, AFailedReplayNamesTheCapturedLineAndTheNextIsClean) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  int bad = 0;
  Storage out;
  Storage unrelated;
  CUDAGraph graph;
  const int line = __LINE__ + 3;
  graph.capture([&] {
    op("first", {}, {});
    out = op("mm", {op("gather", {}, {.bad_at_run = &bad})}, kPlain);
    unrelated = op("zeros", {}, kPlain);
  });
  for (const int value : {0, 12, 0, 13, 14, 0}) {
    bad = value;
    graph.replay();
    std::thread([&] { EXPECT_NO_THROW(read(unrelated)); }).join();
    const std::string error = error_of([&] { read(out); });
    EXPECT_EQ(error.empty(), value == 0) << error;
    if (value == 0) continue;
    EXPECT_TRUE(mentions(error, {c10::str("gather: bad value ", value,
                                          " of 10\n  called at GraphTest.cpp:", line)}));
    EXPECT_TRUE(mentions(error, {"in a graph replayed at GraphTest.cpp"}));
  }
  EXPECT_NO_THROW(synchronize());
}

TEST(Graph, ItsOwnerIsToldAtAnyReadOnlyIfAPointerWasTaken) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage other = new_storage();
  Storage rows;
  for (const bool keeps_rows : {true, false}) {
    CUDAGraph graph;
    graph.capture([&] {
      const Storage looked_up = op("gather", {}, {.bad = 12});
      looked_up.data();
      rows = keeps_rows ? looked_up : op("add", {looked_up}, kPlain);
    });
    graph.replay();
    EXPECT_THROW(read(other), c10::IndexError);
    EXPECT_NO_THROW(read(other));
  }
  CUDAGraph graph;
  graph.capture([&] { rows = op("gather", {}, {.bad = 12}); });
  graph.replay();
  EXPECT_NO_THROW(read(other));
  EXPECT_THROW(read(rows), c10::IndexError);
}

TEST(Graph, AFailureGoesToWhoeverReplayed) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  CUDAGraph graph;
  graph.capture([] { launch({.bad = 12}); });
  std::thread([&] {
    const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
    graph.replay();
    graph.reset();
    EXPECT_THROW(synchronize(), c10::IndexError);
  }).join();
  EXPECT_NO_THROW(synchronize());
}

TEST(Graph, FailedInputsReachTheOutputsThatDependOnThem) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage input = new_storage();
  const Storage total = new_storage();
  Storage out;
  CUDAGraph graph;
  graph.capture([&] {
    out = op("relu", {op("mm", {input}, kPlain)}, kPlain);
    op_into(total, "add_", {total, out}, kPlain);
  });
  op_into(input, "gather", {}, {.bad = 12});
  graph.replay();
  EXPECT_THROW(read(total), c10::IndexError);
  EXPECT_THROW(read(out), c10::IndexError);

  op_into(input, "gather", {}, {});
  graph.replay();
  EXPECT_NO_THROW(read(out));
  EXPECT_NO_THROW(read(total)) << "the failed replay's share was withheld";
}

TEST(Graph, CapturingMovesNoTicketAndDeliversNothing) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage data = op("gather", {}, {.bad = 12});
  device.run();
  CUDAGraph graph;
  graph.capture([&] {
    op_into(data, "fill_", {}, kPlain);
    C10_CUDA_CHECK(cudaSuccess);
  });
  EXPECT_THROW(read(data), c10::IndexError);
  graph.replay();
  EXPECT_NO_THROW(read(data));
}

TEST(Graph, LaunchesOnAJoinedStreamBelongToTheCapture) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const c10::cuda::CUDAStream side = c10::cuda::getStreamFromPool();
  Storage out;
  CUDAGraph graph;
  graph.capture([&] {
    c10::cuda::CUDAEvent fork;
    fork.record();
    fork.block(side);
    const c10::cuda::CUDAStreamGuard guard(side);
    out = op("gather", {}, {.bad = 12});
  });
  EXPECT_NO_THROW(read(out));
  graph.replay();
  EXPECT_THROW(read(out), c10::IndexError);
}

TEST(Graph, ReplaysWithoutAnyWaitLeaveMemoryFlat) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  CUDAGraph graph;
  graph.capture([] { launch({}); });
  const int64_t slabs = fake_driver::counts().host_allocations;
  for (int i = 0; i < 20000; ++i) {
    graph.replay();
    device.run();
  }
  EXPECT_EQ(fake_driver::counts().host_allocations, slabs);
}

TEST(Graph, HoldsResourcesUntilItsLastReplayHasEnded) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const auto plan = std::make_shared<int>();
  c10::cuda::keep_alive_in_graph(plan);
  EXPECT_EQ(plan.use_count(), 1);
  CUDAGraph graph;
  graph.capture([&] {
    EXPECT_TRUE(c10::cuda::current_stream_is_capturing());
    c10::cuda::keep_alive_in_graph(plan);
  });
  graph.replay();
  graph.reset();
  EXPECT_EQ(plan.use_count(), 2);
  synchronize();
  graph.capture([] {});
  EXPECT_EQ(plan.use_count(), 1);
}

TEST(Graph, AFailedCaptureLeavesNothingBehind) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const size_t bytes = fake_driver::counts().device_bytes;
  CUDAGraph graph;
  const auto throwing = [] {
    op("add", {}, kPlain);
    throw std::logic_error("stop");
  };
  EXPECT_THROW(graph.capture(throwing), std::logic_error);
  EXPECT_THROW(graph.capture([] { error_of(synchronize); }), c10::CUDAError);
  {
    const c10::cuda::InjectedFault refuse(c10::cuda::driver().cuGraphInstantiate,
                                          CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_THROW(graph.capture([] { op("add", {}, kPlain); }), c10::OutOfMemoryError);
  }
  {
    const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
    CUDAGraph abandoned;
    abandoned.capture_begin();
  }
  c10::cuda::CUDACachingAllocator::emptyCache();
  EXPECT_EQ(fake_driver::counts().graphs, 0);
  EXPECT_EQ(fake_driver::counts().device_bytes, bytes);
  EXPECT_FALSE(c10::cuda::detail::capture_in_progress());

  graph.capture([] { launch({.bad = 12}); });
  graph.replay();
  EXPECT_THROW(synchronize(), c10::IndexError);
}

TEST(Graph, PoolsOfGraphsThatAreGoneDoNotPileUp) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const auto capture_one = [] { CUDAGraph().capture([] { op("add", {}, kPlain); }); };
  capture_one();
  const size_t bytes = fake_driver::counts().device_bytes;
  for (int i = 0; i < 20; ++i) capture_one();
  EXPECT_EQ(fake_driver::counts().device_bytes, bytes);
}

TEST(Graph, MisuseIsRefused) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  CUDAGraph graph;
  EXPECT_TRUE(mentions(error_of([&] { graph.replay(); }), {"needs a finished capture"}));
  EXPECT_TRUE(mentions(error_of([&] { graph.capture_end(); }), {"needs a capture_begin()"}));
  EXPECT_TRUE(mentions(error_of([&] { graph.capture_begin(); }), {"default stream"}));
  graph.capture([] {
    EXPECT_TRUE(mentions(error_of([] { CUDAGraph().capture_begin(); }), {"already capturing"}));
  });
  EXPECT_TRUE(mentions(error_of([&] { graph.capture([] {}); }), {"already holds"}));
  EXPECT_NO_THROW(graph.replay());
  EXPECT_TRUE(mentions(error_of([&] { CUDAGraph().capture([&] { graph.replay(); }); }),
                       {"being captured"}));
}

}  // namespace
}  // namespace sconce_test
