// Assertions in users' kernels, on a real GPU.

#include <ATen/ATen.h>
#include <ATen/cuda/JitKernel.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>

#include <assertions/Synchronize.h>
#include <assertions/UserKernels.h>
#include <support/Gpu.h>
#include <support/Thrown.h>

#include <thread>

namespace sconce_test {
namespace {

using at::Tensor;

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
  const auto request = [] {
    const Tensor values = at::ones({10, 64}, at::kCUDA).index_select(0, number(12));
    const Tensor sum = at::empty({}, at::kCUDA);
    launch_checked_sum(values.data_ptr<float>(), sum.data_ptr<float>());
    sum.item();
  };
  EXPECT_THROW(request(), c10::IndexError);
}

// Enough threads that the registry's periodic work falls to one of them.
TEST(UserKernel, MayBeAThreadsFirstUseOfCuda) {
  SCONCE_NEEDS_GPU();
  const Tensor twelve = number(12);
  const auto* const value = twelve.const_data_ptr<int64_t>();
  for (const auto stream : {c10::cuda::getDefaultCUDAStream(), c10::cuda::getStreamFromPool()}) {
    for (int i = 0; i < 130; ++i) {
      std::jthread([&] {
        c10::cuda::setCurrentCUDAStream(stream);
        EXPECT_NO_THROW(launch_assert(value));
        EXPECT_THROW(synchronize(), c10::DeviceAssertionError);
      }).join();
    }
  }
}

}  // namespace
}  // namespace sconce_test
