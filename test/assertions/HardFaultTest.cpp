// Faults that lose the context, on a real GPU. Each takes a process.

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAException.h>

#include <assertions/UserKernels.h>
#include <support/ChildProcess.h>
#include <support/Gpu.h>
#include <support/Thrown.h>

namespace sconce_test {
namespace {

using at::Tensor;

// NOLINTNEXTLINE(performance-no-int-to-ptr)
int* const kIllegal = reinterpret_cast<int*>(0x1000);

// Queues 1,000 launches, of which the 500th is plant(x). Returns the fault's suspects.
std::string suspects_of(cudaError_t fault, bool in_graph,
                        const std::function<void(const Tensor&)>& plant) {
  const Tensor x = at::ones({1024}, at::kCUDA);
  // Loading a kernel waits for the device, which would leave nothing queued.
  x.add_(x).mul_(x).sub_(x);
  launch_silent_store(static_cast<int*>(x.data_ptr()));
  launch_stamped_store(static_cast<int*>(x.data_ptr()));
  c10::cuda::device_synchronize();

  const auto queue = [&] {
    for (int i = 0; i < 499; ++i) x.add_(x);
    plant(x);
    for (int i = 0; i < 500; ++i) x.sub_(x);
  };
  at::cuda::CUDAGraph graph;
  if (in_graph) graph.capture(queue);
  const auto error = thrown<c10::CUDAFatalError>([&] {
    in_graph ? graph.replay() : queue();
    c10::cuda::device_synchronize();
  });
  std::puts(error.what());
  const std::string& suspects = error.report().suspects;
  EXPECT_EQ(error.get_error_code(), fault);
  EXPECT_EQ(mentions(suspects, {"in a graph replayed at"}), in_graph);
  EXPECT_FALSE(mentions(suspects, {"in sub_"}));
  return suspects;
}

class HardFault : public testing::TestWithParam<bool> {};

INSTANTIATE_TEST_SUITE_P(, HardFault, testing::Bool(),
                         [](const auto& test) { return test.param ? "InAGraph" : "Eager"; });

TEST_P(HardFault, NamesASconceKernel) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  const Tensor wild = at::detail::from_blob({kIllegal, at::kCPU}, {1024}, std::nullopt,
                                            at::Device(at::kCUDA, 0), {}, /*device_is_known=*/true);
  const auto plant = [&](const Tensor& x) { x.mul_(wild); };
  const int line = __LINE__ - 1;
  const std::string suspects = suspects_of(cudaErrorIllegalAddress, GetParam(), plant);
  EXPECT_TRUE(mentions(suspects, {c10::str("in mul_, called at HardFaultTest.cpp:", line)}));
  EXPECT_FALSE(mentions(suspects, {"one of"}));
}

TEST_P(HardFault, ListsAUsersKernelWithAtMostTheOneBeforeIt) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  const std::string suspects = suspects_of(cudaErrorIllegalAddress, GetParam(),
                                           [](const Tensor&) { launch_silent_store(kIllegal); });
  EXPECT_TRUE(mentions(suspects, {"silent_store, launched at UserKernels.cu:"}));
  EXPECT_FALSE(mentions(suspects, {"launches)"}));
}

// A misaligned access stops its multiprocessor at once, so this is a race against the stamp.
TEST_P(HardFault, NamesAUsersKernelThatStampsThoughEveryThreadFaultsAtOnce) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  const auto plant = [](const Tensor& x) {
    launch_stamped_store(reinterpret_cast<int*>(static_cast<char*>(x.data_ptr()) + 1));
  };
  EXPECT_TRUE(mentions(suspects_of(cudaErrorMisalignedAddress, GetParam(), plant),
                       {"was running stamped_store, launched at UserKernels.cu:"}));
}

TEST(TrappingAssert, IsFatalAndNamesItsLaunch) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  const Tensor twelve = at::full({1}, 12, at::kCUDA);
  const auto error = thrown<c10::CUDAFatalError>([&] {
    launch_trapping_assert(twelve.data_ptr<int64_t>());
    c10::cuda::device_synchronize();
  });
  std::puts(error.what());
  EXPECT_EQ(error.get_error_code(), cudaErrorAssert);
  EXPECT_TRUE(mentions(error.what(), {"trapping_assert, launched at UserKernels.cu:"}));
}

TEST(LaunchBlocking, ThrowsFromTheVeryCallThatFailed) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS("SCONCE_LAUNCH_BLOCKING=1");
  const Tensor twelve = at::full({1}, 12, at::kCUDA);
  EXPECT_THROW(twelve.index_select(0, twelve), c10::IndexError);
  const auto error = thrown<c10::CUDAFatalError>([] { launch_silent_store(kIllegal); });
  EXPECT_TRUE(mentions(error.what(), {"was running silent_store, launched at UserKernels.cu:"}));
}

}  // namespace
}  // namespace sconce_test
