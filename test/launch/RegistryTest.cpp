#include <c10/core/detail/OpFrame.h>
#include <c10/cuda/CUDAGraph.h>

#include <launch/ScriptedDevice.h>

#include <thread>

namespace sconce_test {
namespace {

using c10::cuda::CUDAKernelLaunchRegistry;

std::string fault_report() {
  fake_driver::lose_context();
  try {
    synchronize();
  } catch (const c10::CUDAFatalError& error) {
    return error.report().suspects;
  }
  return {};
}

void vendor_op(const char* name, c10::CallSite site = {}) {
  const c10::detail::OpFrame frame(name, site);
  c10::cuda::launch_vendor("cublasLtMatmul", [] {});
}

TEST(Registry, KeepsTheMostRecentLaunchesInOrder) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  for (int i = 0; i < 5000; ++i) op("add", {}, kPlain);
  vendor_op("mm");
  const uint32_t line = __LINE__ - 1;
  const auto launches = CUDAKernelLaunchRegistry::get_singleton_ref().snapshot().second;
  ASSERT_EQ(launches.size(), 2048U);
  EXPECT_EQ(launches.back().generation_number - launches.front().generation_number, 2047U);
  EXPECT_STREQ(launches.front().op_name, "add");
  EXPECT_STREQ(launches.back().op_name, "mm");
  EXPECT_STREQ(launches.back().kernel_name, "cublasLtMatmul");
  EXPECT_EQ(launches.back().launch_linenum, line);
  EXPECT_EQ(launches.back().launch_stacktrace, "");
}

TEST(Registry, ShowsFailuresWithoutDeliveringThem) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const CUDAKernelLaunchRegistry& registry = CUDAKernelLaunchRegistry::get_singleton_ref();
  EXPECT_FALSE(registry.has_failed());
  launch({.bad = 11});
  launch({.bad = 22});
  device.run();
  EXPECT_TRUE(registry.has_failed());
  EXPECT_EQ(registry.snapshot().first.at(0).assertion_count, 2);
  EXPECT_TRUE(mentions(c10::cuda::c10_retrieve_device_side_assertion_info(), {"bad value 22"}));

  EXPECT_THROW(synchronize(), c10::IndexError);
  EXPECT_FALSE(registry.has_failed());
  const auto failure = registry.snapshot().first.at(0).assertions.at(0);
  EXPECT_TRUE(failure.delivered);
  EXPECT_EQ(failure.assertion_msg, "bad value 11 of 10");
  EXPECT_EQ(failure.thread_id[0], 17);
}

TEST(Registry, KeepsStackTracesWhenAsked) {
  SCONCE_IN_CHILD_PROCESS("SCONCE_LAUNCH_STACK_TRACES=1");
  fake_driver::install();
  const ScriptedDevice device;
  launch({.bad = 11});
  EXPECT_TRUE(mentions(error_of(synchronize), {"launch_test"}));
}

TEST(Registry, ARefusedLaunchLeavesNoRecord) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const auto count = [] {
    return CUDAKernelLaunchRegistry::get_singleton_ref().snapshot().second.size();
  };
  const size_t before = count();
  const c10::cuda::InjectedFault refuse(c10::cuda::driver().cuLaunchKernelEx,
                                        CUDA_ERROR_INVALID_VALUE);
  EXPECT_TRUE(mentions(error_of([] { launch({}); }), {"launching scripted with grid (1,1,1)"}));
  EXPECT_EQ(count(), before);
}

TEST(Registry, BlockingLaunchesThrowAtOnce) {
  SCONCE_IN_CHILD_PROCESS("SCONCE_LAUNCH_BLOCKING=1");
  fake_driver::install();
  const ScriptedDevice device;
  EXPECT_THROW(launch({.bad = 12}), c10::IndexError);
  EXPECT_NO_THROW(launch({}));
}

TEST(HardFault, NamesTheLaunchThatStampedLast) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  for (int i = 0; i < 1000; ++i) op(i == 499 ? "culprit" : "innocent", {}, kPlain);
  const int line = __LINE__ - 1;
  device.run(500);
  const std::string report = fault_report();
  EXPECT_TRUE(mentions(
      report,
      {c10::str("stream 0 was running scripted in culprit, called at RegistryTest.cpp:", line)}));
  EXPECT_FALSE(mentions(report, {"innocent"}));
}

TEST(HardFault, ListsTheSilentLaunchesUpToTheNextStamp) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  vendor_op("ended");
  op("relu", {}, kPlain);
  for (int i = 0; i < 3; ++i) vendor_op("mm");
  op("waiting", {}, kPlain);
  vendor_op("waiting");
  device.run(1);
  const std::string report = fault_report();
  EXPECT_TRUE(mentions(report, {"one of:\n  scripted in relu"}));
  EXPECT_TRUE(mentions(report, {"cublasLtMatmul in mm"}));
  EXPECT_TRUE(mentions(report, {"(3 launches)"}));
  EXPECT_FALSE(mentions(report, {"ended"}));
  EXPECT_FALSE(mentions(report, {"waiting"}));
}

TEST(HardFault, CoversEachBusyStreamAndOtherThreads) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  for (const char* name : {"idle", "left", "right"}) {
    std::thread([name] {
      const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
      op(name, {}, kPlain);
      if (name == std::string("idle")) synchronize();
    }).join();
  }
  device.run();
  const std::string report = fault_report();
  EXPECT_TRUE(mentions(report, {"in left"}));
  EXPECT_TRUE(mentions(report, {"in right"}));
  EXPECT_FALSE(mentions(report, {"idle"}));
}

TEST(HardFault, NamesTheCapturedLaunchInAGraph) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  c10::cuda::CUDAGraph graph;
  graph.capture([] {
    for (int i = 0; i < 100; ++i) op(i == 49 ? "culprit" : "innocent", {}, kPlain);
  });
  op("innocent", {}, kPlain);
  for (int i = 0; i < 3; ++i) graph.replay();
  device.run(1 + 100 + 50);
  const std::string report = fault_report();
  EXPECT_TRUE(mentions(report, {"was running scripted in culprit"}));
  EXPECT_TRUE(mentions(report, {"in a graph replayed at RegistryTest.cpp"}));
  EXPECT_FALSE(mentions(report, {"innocent"}));
}

}  // namespace
}  // namespace sconce_test
