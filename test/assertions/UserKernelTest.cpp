// Assertions and faults in users' kernels, on a real GPU.

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAGraph.h>
#include <ATen/cuda/JitKernel.h>
#include <c10/cuda/CUDAException.h>

#include <assertions/UserKernels.h>
#include <support/ChildProcess.h>
#include <support/Gpu.h>
#include <support/Thrown.h>

namespace sconce_test {
namespace {

using at::Tensor;

void synchronize() { c10::cuda::getCurrentCUDAStream().synchronize(); }

Tensor number(int64_t value) { return at::tensor({value}).cuda(); }

std::string next_assertion() { return thrown<c10::DeviceAssertionError>(synchronize).what(); }

TEST(UserKernel, AnAssertionIsReportedInFullAndOnce) {
  SCONCE_NEEDS_GPU();
  const Tensor twelve = number(12);
  launch_assert(twelve.data_ptr<int64_t>());
  EXPECT_TRUE(
      mentions(next_assertion(),
               {"assert_digit: assertion `value < 10` failed", "UserKernels.cu:", "require_digit",
                "launched at UserKernels.cu:", "in sconce_test::launch_assert()",
                "block (2,0,0), thread (5,0,0)", "The device is still usable."}));
  launch_assert(twelve.data_ptr<int64_t>());
  EXPECT_THROW(C10_CUDA_CHECK(cudaDeviceSynchronize()), c10::DeviceAssertionError);
  launch_assert(twelve.data_ptr<int64_t>());
  EXPECT_THROW(twelve.cpu(), c10::DeviceAssertionError);
  launch_assert(number(9).data_ptr<int64_t>());
  EXPECT_NO_THROW(synchronize());
}

TEST(UserKernel, ACheckReportsValuesAndSkipsNoBarrier) {
  SCONCE_NEEDS_GPU();
  const Tensor values = at::ones({64}, at::kCUDA);
  const Tensor sum = at::empty({}, at::kCUDA);
  values[40].fill_(-2.5);
  launch_checked_sum(values.data_ptr<float>(), sum.data_ptr<float>());
  EXPECT_TRUE(
      mentions(next_assertion(), {"`value >= 0` failed with value, threadIdx.x = -2.5, 40"}));
  EXPECT_EQ(sum.item<float>(), 63);
}

TEST(UserKernel, OneThatFailsEverywhereHidesNoOtherFailure) {
  SCONCE_NEEDS_GPU();
  const Tensor twelve = number(12);
  launch_failing_everywhere();
  {
    const c10::cuda::FailureScope other_request;
    launch_assert(twelve.data_ptr<int64_t>());
    EXPECT_TRUE(mentions(next_assertion(), {"value < 10"}));
  }
  EXPECT_TRUE(mentions(next_assertion(), {"blockDim.x == 0"}));
}

TEST(UserKernel, TheSameMacrosWorkUnderNvrtc) {
  SCONCE_NEEDS_GPU();
  const at::cuda::JitKernel kernel(R"(#include <c10/cuda/CUDADeviceAssertion.h>
    __global__ void check(const long* value, TORCH_DSA_KERNEL_ARGS) {
      if (SCONCE_KERNEL_CHECK(*value != 7, *value)) CUDA_KERNEL_ASSERT2(*value < 10);
    })",
                                   "check");
  kernel.launch({1, 1}, number(7));
  EXPECT_TRUE(
      mentions(next_assertion(), {"failed with *value = 7", "kernel.cu:3", "UserKernelTest.cpp"}));
  kernel.launch({1, 1}, number(12));
  EXPECT_TRUE(mentions(next_assertion(), {"`*value < 10` failed"}));
}

TEST(UserKernel, DataDerivedThroughARawPointerCannotPassAsGood) {
  SCONCE_NEEDS_GPU();
  const Tensor values = at::ones({10, 64}, at::kCUDA).index_select(0, number(12));
  const Tensor sum = at::empty({}, at::kCUDA);
  launch_checked_sum(values.data_ptr<float>(), sum.data_ptr<float>());
  EXPECT_THROW(sum.item(), c10::IndexError);
}

enum class Culprit : uint8_t { SconceOp, StampedKernel, SilentKernel };

// Queues 1,000 launches, of which the 500th writes to or reads from an illegal address.
std::string fault_report(Culprit culprit, bool in_graph) {
  const Tensor x = at::ones({1024}, at::kCUDA);
  auto* const illegal = reinterpret_cast<int*>(0x7f00'0000'0000 - 4096);
  const Tensor wild = at::from_blob(illegal, {1024}, at::device(at::kCUDA));
  const auto queue = [&] {
    for (int i = 0; i < 499; ++i) x.add_(x);
    if (culprit == Culprit::SconceOp) x.mul_(wild);
    if (culprit == Culprit::StampedKernel) launch_stamped_store(illegal);
    if (culprit == Culprit::SilentKernel) launch_silent_store(illegal);
    for (int i = 0; i < 500; ++i) x.sub_(x);
  };
  x.add_(x).mul_(x).sub_(x);
  launch_silent_store(static_cast<int*>(x.data_ptr()));
  launch_stamped_store(static_cast<int*>(x.data_ptr()));
  synchronize();

  at::cuda::CUDAGraph graph;
  if (in_graph) graph.capture(queue);
  const auto error = thrown<c10::CUDAFatalError>([&] {
    in_graph ? graph.replay() : queue();
    synchronize();
  });
  EXPECT_EQ(error.get_error_code(), cudaErrorIllegalAddress);
  EXPECT_TRUE(mentions(error.what(), {"was running"}));
  EXPECT_EQ(mentions(error.report().suspects, {"in a graph replayed at"}), in_graph);
  EXPECT_FALSE(mentions(error.report().suspects, {"in sub_"})) << error.what();
  std::cout << error.what() << "\n";
  return error.report().suspects;
}

class HardFault : public testing::TestWithParam<bool> {};

TEST_P(HardFault, NamesASconceKernel) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  const std::string report = fault_report(Culprit::SconceOp, GetParam());
  EXPECT_TRUE(mentions(report, {"in mul_, called at UserKernelTest.cpp:"}));
  EXPECT_FALSE(mentions(report, {"one of"})) << report;
}

TEST_P(HardFault, NamesAUsersKernel) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  const std::string report =
      fault_report(GetParam() ? Culprit::StampedKernel : Culprit::SilentKernel, GetParam());
  EXPECT_TRUE(mentions(report, {GetParam() ? "running stamped_store" : "silent_store",
                                "launched at UserKernels.cu:"}));
}

INSTANTIATE_TEST_SUITE_P(EagerAndInGraph, HardFault, testing::Bool());

TEST(TrappingAssert, IsFatalAndNamesItsLaunch) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  const Tensor twelve = number(12);
  const auto error = thrown<c10::CUDAFatalError>([&] {
    launch_trapping_assert(twelve.data_ptr<int64_t>());
    synchronize();
  });
  EXPECT_EQ(error.get_error_code(), cudaErrorAssert);
  EXPECT_TRUE(mentions(error.what(), {"trapping_assert, launched at UserKernels.cu:"}));
}

}  // namespace
}  // namespace sconce_test
