// Timers, host callbacks and graph nodes release their state exactly once, whichever step fails.

#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDATimer.h>
#include <c10/cuda/FaultInjection.h>
#include <c10/cuda/GraphNodes.h>

#include <memory>

#include "Support.h"

namespace sconce_test {
namespace {

using namespace c10::cuda;

struct Life {
  int runs = 0;
  int releases = 0;

  // Move-only, like a task that owns its arguments.
  auto task() {
    const auto release = [](Life* life) { ++life->releases; };
    return [held = std::unique_ptr<Life, decltype(release)>(this)] { ++held->runs; };
  }
  bool is(int expected_runs, int expected_releases) const {
    return runs == expected_runs && releases == expected_releases;
  }
};

void launch_twice_and_destroy(CUgraph graph) {
  CUgraphExec instance = cuda_try<&DriverAPI::cuGraphInstantiate>(graph, 0);
  cuda_try<&DriverAPI::cuGraphDestroy>(graph);
  cuda_try<&DriverAPI::cuGraphLaunch>(instance, nullptr);
  cuda_try<&DriverAPI::cuGraphLaunch>(instance, nullptr);
  cuda_try<&DriverAPI::cuGraphExecDestroy>(instance);
}

TEST(Timer, DestroysOnlyTheEventsItCreated) {
  SCONCE_ON_FAKE_DRIVER();
  EXPECT_EQ(time_ms([] {}), 1);
  const auto expect_clean_failure = [](const auto& entry, int64_t skip) {
    const InjectedFault fault(entry, CUDA_ERROR_INVALID_VALUE, {.skip = skip});
    EXPECT_THROW(time_ms([] {}), c10::CUDADriverError);
    EXPECT_EQ(fake_driver::counts().events, 0);
  };
  for (const int skip : {0, 1}) {
    expect_clean_failure(driver().cuEventCreate, skip);
    expect_clean_failure(driver().cuEventRecord, skip);
  }
  expect_clean_failure(driver().cuEventSynchronize, 0);
  expect_clean_failure(driver().cuEventElapsedTime, 0);
  EXPECT_THROW(time_ms([] { throw std::range_error("body"); }), std::range_error);
  EXPECT_EQ(fake_driver::counts().events, 0);
}

TEST(HostCallback, IsReleasedOnceWhetherItRunsOrNot) {
  SCONCE_ON_FAKE_DRIVER();
  Life ran;
  launch_host_callback(ran.task());
  EXPECT_TRUE(ran.is(1, 1));

  Life refused;
  const InjectedFault fault(driver().cuStreamAddCallback, CUDA_ERROR_INVALID_VALUE);
  EXPECT_THROW(launch_host_callback(refused.task()), c10::CUDADriverError);
  EXPECT_TRUE(refused.is(0, 1));

  Life faulted;
  const ReplacedEntry after_fault(driver().cuStreamAddCallback,
                                  [](CUstream stream, CUstreamCallback callback, void* data, auto) {
                                    callback(stream, CUDA_ERROR_ILLEGAL_ADDRESS, data);
                                    return CUDA_SUCCESS;
                                  });
  launch_host_callback(faulted.task());
  EXPECT_TRUE(faulted.is(0, 1));
}

TEST(HostCallback, AnExceptionBecomesAWarning) {
  SCONCE_ON_FAKE_DRIVER();
  const Warnings warnings;
  launch_host_callback([] { throw std::range_error("too far"); });
  ASSERT_EQ(warnings.messages.size(), 1);
  EXPECT_TRUE(mentions(warnings.messages[0], {"too far"}));
}

TEST(HostCallback, ACapturedOneLivesWithItsGraph) {
  SCONCE_ON_FAKE_DRIVER();
  Life life;
  const CUDAStreamGuard guard(getStreamFromPool());
  cuda_try<&DriverAPI::cuStreamBeginCapture>(guard.current_stream(), CU_STREAM_CAPTURE_MODE_GLOBAL);
  launch_host_callback(life.task());
  EXPECT_TRUE(life.is(0, 0));
  launch_twice_and_destroy(cuda_try<&DriverAPI::cuStreamEndCapture>(guard.current_stream()));
  EXPECT_TRUE(life.is(2, 1));
}

TEST(GraphNodes, RunAtEachLaunch) {
  SCONCE_ON_FAKE_DRIVER();
  Life life;
  CUgraph graph = cuda_try<&DriverAPI::cuGraphCreate>(0);
  CUgraphNode kernel = add_kernel_node(graph, {}, CUfunction{}, {.block = 32}, nullptr);
  add_host_node(graph, {kernel}, life.task());
  EXPECT_THROW(add_kernel_node(graph, {}, CUfunction{}, {.block = 4096}, nullptr), c10::CUDAError);
  launch_twice_and_destroy(graph);
  EXPECT_TRUE(life.is(2, 1));
  EXPECT_EQ(fake_driver::counts().launches, 2);
  EXPECT_EQ(max_resident_blocks(nullptr, 256), 132 * 8);
}

TEST(GraphNodes, AHostTaskIsReleasedOnceWhicheverStepFails) {
  SCONCE_ON_FAKE_DRIVER();
  const auto expect_one_release = [](const auto& entry) {
    Life life;
    CUgraph graph = cuda_try<&DriverAPI::cuGraphCreate>(0);
    const InjectedFault fault(entry, CUDA_ERROR_INVALID_VALUE);
    EXPECT_THROW(add_host_node(graph, {}, life.task()), c10::CUDADriverError);
    launch_twice_and_destroy(graph);
    EXPECT_TRUE(life.is(0, 1));
  };
  expect_one_release(driver().cuUserObjectCreate);
  expect_one_release(driver().cuGraphRetainUserObject);
  expect_one_release(driver().cuGraphAddHostNode);
}

}  // namespace
}  // namespace sconce_test
