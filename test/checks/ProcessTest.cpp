// Ops in processes that exit, fork, or find a broken installation.

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/CUDAEvent.h>
#include <ATen/cuda/JitCache.h>
#include <c10/cuda/FaultInjection.h>

#include <support/FakeMathLibraries.h>
#include <support/Fork.h>
#include <unistd.h>

#include <latch>
#include <thread>

#include "Installations.h"
#include "Support.h"

namespace sconce_test {
namespace {

using at::cuda::driver;
using c10::cuda::InjectedFault;

at::Tensor gpu_op() { return at::ones({8}, at::kCUDA) + 1; }

// Large enough to be shared among threads.
bool cpu_ops_work() {
  constexpr int64_t kCount = 1 << 20;
  return (at::ones({kCount}) + 1).sum().item<int64_t>() == 2 * kCount;
}

// Returns what a CUDA op says.
std::string expect_cuda_unavailable() {
  EXPECT_FALSE(at::hasCUDA());
  const auto error = thrown<c10::CUDAError>(gpu_op);
  EXPECT_FALSE(error.is_fatal());
  EXPECT_TRUE(c10::cuda::health().ok());
  EXPECT_TRUE(cpu_ops_work());
  return error.what();
}

// Each test runs in a fresh process, on the fake driver and on a real GPU.
class OnEitherDriver : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    // Not in the child, which must be the first to touch CUDA.
    if (is_real() && !is_child_process()) SCONCE_NEEDS_GPU();
  }

  static bool is_real() { return GetParam(); }
  static void choose_driver() {
    if (!is_real()) fake_driver::install();
  }
};

INSTANTIATE_TEST_SUITE_P(, OnEitherDriver, testing::Bool(),
                         [](const auto& test) { return test.param ? "Real" : "Fake"; });

// Made before CUDA starts, and so destroyed after its exit handlers have run.
at::Tensor global_tensor;
at::Tensor global_pinned;
at::cuda::CUDAEvent global_event;

struct LateWorker {
  ~LateWorker() {
    may_end.count_down();
    if (thread.joinable()) thread.join();
  }

  std::latch has_tensor{1};
  std::latch may_end{1};
  std::thread thread;
} late_worker;

TEST_P(OnEitherDriver, TensorsThatOutliveMainGoQuietly) {
  const ProcessResult child = run_in_child([] {
    choose_driver();
    global_tensor = gpu_op();
    global_pinned = at::ones({8}).pin_memory();
    global_tensor.copy_(global_pinned, /*non_blocking=*/true);
    at::cuda::CUDACachingAllocator::recordStream(global_tensor.storage().data_ptr(),
                                                 at::cuda::getStreamFromPool());
    global_event.record();
    late_worker.thread = std::thread([] {
      thread_local const at::Tensor tensor = gpu_op();
      late_worker.has_tensor.count_down();
      late_worker.may_end.wait();
    });
    late_worker.has_tensor.wait();
    if (!is_real()) std::atexit([] { fake_driver::lose_context(CUDA_ERROR_DEINITIALIZED); });
  });
  EXPECT_EQ(child.exit_code, 0) << child.out;
  EXPECT_EQ(child.err, "");
}

TEST_P(OnEitherDriver, AForkAfterCudaKeepsOnlyTheCpu) {
  SCONCE_IN_CHILD_PROCESS();
  choose_driver();
  at::Tensor inherited = gpu_op();
  at::cuda::CUDAEvent event;
  event.record();
  ASSERT_TRUE(cpu_ops_work());
  expect_success_in_fork([&] {
    const Warnings warnings;
    EXPECT_TRUE(mentions(expect_cuda_unavailable(), {"fork"}));
    EXPECT_TRUE(mentions(thrown<c10::CUDAError>([&] { inherited.add_(1); }).what(), {"fork"}));
    inherited = at::Tensor();
    event = at::cuda::CUDAEvent();
    EXPECT_TRUE(warnings.messages.empty());
  });
  EXPECT_NO_THROW(inherited.cpu());
}

TEST_P(OnEitherDriver, AForkBeforeCudaKeepsTheGpu) {
  SCONCE_IN_CHILD_PROCESS();
  choose_driver();
  ASSERT_TRUE(cpu_ops_work());
  expect_success_in_fork([] {
    const at::Tensor result = gpu_op().cpu();
    EXPECT_TRUE(!is_real() || at::equal(result, at::full({8}, 2.0)));
  });
}

TEST_P(OnEitherDriver, AFailureThatOtherCodeIgnoredHarmsNoOp) {
  SCONCE_IN_CHILD_PROCESS();
  choose_driver();
  std::optional<FakeMathLibraries> fakes;
  if (!is_real()) fakes.emplace();
  const cudaError_t ignored = cudaSetDevice(99);
  ASSERT_NE(ignored, cudaSuccess);
  const at::Tensor x = at::ones({64, 64}, at::kCUDA);
  const at::Tensor image = x.view({1, 16, 16, 16});
  const at::Tensor results[] = {x + x, x.mm(x), at::conv2d(image, image)};
  if (is_real()) {
    EXPECT_EQ(results[0].mean().item<float>(), 2);
    EXPECT_EQ(results[1].mean().item<float>(), 64);
    EXPECT_NEAR(results[2].item<float>(), 4096, 0.01);
  }
  EXPECT_EQ(cudaGetLastError(), ignored);
}

TEST_P(OnEitherDriver, AModuleThatLacksMemoryGetsTheCachesBlocks) {
  SCONCE_IN_CHILD_PROCESS();
  choose_driver();
  const at::Tensor x = at::ones({8}).cuda();
  const auto reserved = [] {
    return at::cuda::CUDACachingAllocator::getDeviceStats(0).reserved_bytes[0].current;
  };
  at::empty({64 << 20}, x.options());
  ASSERT_GT(reserved(), 256 << 20);
  {
    const InjectedFault once(driver().cuLibraryLoadData, CUDA_ERROR_OUT_OF_MEMORY, {.times = 1});
    EXPECT_NO_THROW(x.sin());
    EXPECT_LT(reserved(), 256 << 20);
    const InjectedFault always(driver().cuLibraryLoadData, CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_TRUE(mentions(thrown<c10::OutOfMemoryError>([&] { x.cos(); }).what(),
                         {"cos", "free of", "used by tensors", "cached"}));
  }
  EXPECT_NO_THROW(x.cos().cpu());
}

TEST(Ops, ARefusedLaunchNamesTheOpAndTheNextOneWorks) {
  SCONCE_ON_FAKE_DRIVER();
  const at::Tensor x = at::ones({2, 3}, at::kCUDA);
  const InjectedFault fault(driver().cuLaunchKernelEx, CUDA_ERROR_INVALID_VALUE, {.times = 1});
  const auto error = thrown<c10::CUDADriverError>([&] { x + x; });
  EXPECT_TRUE(mentions(error.report().called_at, {c10::str("ProcessTest.cpp:", __LINE__ - 1)}));
  EXPECT_TRUE(mentions(error.what(), {"add", "[2, 3]"}));
  EXPECT_NO_THROW(x + x);
}

TEST(Installation, NoDriver) {
  const TempFolder folder;
  hide_driver(folder);
  SCONCE_IN_CHILD_PROCESS(libraries_first_from(folder));
  EXPECT_TRUE(mentions(expect_cuda_unavailable(), {"libcuda.so.1", "no NVIDIA driver"}));
  EXPECT_TRUE(
      mentions(thrown<c10::CUDAError>([] { AT_CUDA_DRIVER_CHECK(CUDA_ERROR_NOT_FOUND); }).what(),
               {"CUDA_ERROR_NOT_FOUND", "symbol not found"}));
  EXPECT_FALSE(thrown<c10::CUDAError>([] { C10_CUDA_CHECK(cudaSetDevice(0)); }).is_fatal());
  const auto cublas =
      thrown<c10::CuBLASError>([] { c10::cuda::cuda_try<&at::cuda::CuBLASLt::cublasLtCreate>(); });
  EXPECT_TRUE(mentions(cublas.what(), {"no NVIDIA driver"}));
}

TEST(Installation, TheStub) {
  if (!std::filesystem::exists(SCONCE_DRIVER_STUB)) GTEST_SKIP() << "the toolkit has no stub";
  const TempFolder folder;
  const std::string stub = install_stub_driver(folder);
  SCONCE_IN_CHILD_PROCESS(libraries_first_from(folder));
  EXPECT_TRUE(mentions(expect_cuda_unavailable(), {"CUDA_ERROR_STUB_LIBRARY", stub}));
  const auto runtime = thrown<c10::CUDAError>([] { C10_CUDA_CHECK(cudaSetDevice(0)); });
  EXPECT_FALSE(runtime.is_fatal());
  EXPECT_TRUE(mentions(runtime.what(), {"cudaErrorStubLibrary", stub}));
}

TEST(Installation, NoDevice) {
  SCONCE_ON_FAKE_DRIVER(.devices = 0);
  EXPECT_TRUE(
      mentions(expect_cuda_unavailable(), {"CUDA_ERROR_NO_DEVICE", "CUDA_VISIBLE_DEVICES"}));
}

TEST(Installation, ADriverOfAnOlderMajorVersion) {
  SCONCE_ON_FAKE_DRIVER(.version = 12040);
  EXPECT_TRUE(mentions(expect_cuda_unavailable(), {"CUDA 12.4", "NVRTC", "CUDA 13.", "580"}));
}

TEST(Installation, ADriverOfAnOlderMinorVersionIsGivenMachineCode) {
  SCONCE_ON_FAKE_DRIVER(.version = 13000);
  const c10::cuda::ReplacedEntry newer(at::cuda::nvrtc().nvrtcVersion, [](int* major, int* minor) {
    *major = 13;
    *minor = 9;
    return NVRTC_SUCCESS;
  });
  int loads = 0;
  const c10::cuda::ReplacedEntry load(
      driver().cuLibraryLoadData, [&](auto, const void* image, auto...) {
        ++loads;
        return std::memcmp(image, "\177ELF", 4) == 0 ? CUDA_SUCCESS
                                                     : CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
      });
  EXPECT_NO_THROW(gpu_op());
  EXPECT_GT(loads, 0);
}

TEST(Installation, MixedCudnnFailsConvolutionButNotGemm) {
  SCONCE_ON_FAKE_DRIVER();
  const FakeMathLibraries fakes;
  const InjectedFault mixed(at::cuda::cudnn().cudnnCreate,
                            CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH);
  const at::Tensor x = at::ones({16, 16, 16, 16}, at::kCUDA);
  EXPECT_TRUE(mentions(thrown<c10::CuDNNError>([&] { at::conv2d(x, x.narrow(2, 0, 3)); }).what(),
                       {"conv2d", "reports version 9.", "libcudnn"}));
  EXPECT_NO_THROW(x.view({256, 256}).mm(x.view({256, 256})));
}

TEST(Installation, NvrtcWithoutItsBuiltins) {
  const TempFolder folder;
  hide_nvrtc_builtins(folder);
  SCONCE_IN_CHILD_PROCESS(libraries_first_from(folder), "SCONCE_CACHE_DIR=" + (folder / "cache"));
  fake_driver::install();
  for (int attempt = 0; attempt < 2; ++attempt) {
    const std::string message = thrown<c10::NVRTCError>(gpu_op).what();
    size_t fourth_line_end = 0;
    for (int line = 0; line < 4; ++line) fourth_line_end = message.find('\n', fourth_line_end + 1);
    EXPECT_TRUE(mentions(message.substr(0, fourth_line_end),
                         {"libnvrtc-builtins.so.13", "LD_LIBRARY_PATH"}));
  }
  EXPECT_EQ(at::cuda::disk_cache_info().entries, 0);
}

}  // namespace
}  // namespace sconce_test
