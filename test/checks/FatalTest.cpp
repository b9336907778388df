// Telling a lost context from a recoverable failure, on the fake driver.

#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/CUDAEvent.h>
#include <c10/cuda/FaultInjection.h>

#include "Support.h"

namespace sconce_test {
namespace {

using namespace c10::cuda;

TEST(Fatal, ExactlyThirteenCodesAreSticky) {
  const std::vector<int> expected{226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};
  for (const StatusTable* table :
       {&StatusTraits<CUresult>::table(), &StatusTraits<cudaError_t>::table()}) {
    std::vector<int> sticky;
    for (const StatusInfo& row : table->rows) {
      if (row.kind == StatusKind::Sticky) sticky.push_back(row.code);
    }
    EXPECT_EQ(sticky, expected);
  }
}

TEST(Fatal, IsFoundWhicheverLibraryNoticedAndLaterErrorsCiteIt) {
  SCONCE_ON_FAKE_DRIVER();
  set_device(0);
  EXPECT_THROW(cuda_try(CUBLAS_STATUS_EXECUTION_FAILED), c10::CuBLASError);
  EXPECT_TRUE(health().ok());

  fake_driver::lose_context(CUDA_ERROR_MISALIGNED_ADDRESS);
  const auto first = thrown<c10::CUDAFatalError>([] { cuda_try(CUBLAS_STATUS_EXECUTION_FAILED); });
  EXPECT_TRUE(first.is_fatal());
  EXPECT_EQ(first.library(), "cuBLAS");
  EXPECT_EQ(first.report().device, 0);
  EXPECT_TRUE(mentions(first.what(), {"CUDA_ERROR_MISALIGNED_ADDRESS", "restart"}));

  const InjectedFault watch(driver().cuCtxGetCurrent, CUDA_SUCCESS, {.times = 0});
  ASSERT_FALSE(health().ok());
  EXPECT_STREQ(health().error()->what(), first.what());
  EXPECT_EQ(watch.calls(), 0);

  const auto later = thrown<c10::CUDAFatalError>(
      [] { C10_CUDA_CHECK_WITH(std::runtime_error, cudaErrorInvalidValue); });
  EXPECT_TRUE(mentions(later.what(), {"first fault", c10::str(":", first.report().line),
                                      "CUDA_ERROR_MISALIGNED_ADDRESS"}));
  EXPECT_THROW(cuda_try(NVRTC_ERROR_COMPILATION), c10::NVRTCError);
}

TEST(Fatal, AnUncertainCodeIsFatalOnlyIfItComesBack) {
  SCONCE_ON_FAKE_DRIVER();
  set_device(0);
  EXPECT_FALSE(thrown<c10::CUDAError>([] { cuda_try(cudaErrorECCUncorrectable); }).is_fatal());
  fake_driver::lose_context(CUDA_ERROR_ECC_UNCORRECTABLE);
  EXPECT_THROW(cuda_try(cudaErrorECCUncorrectable), c10::CUDAFatalError);
}

TEST(Fatal, ALoopThatRetriesOnOutOfMemoryEnds) {
  SCONCE_ON_FAKE_DRIVER();
  set_device(0);
  fake_driver::lose_context();
  EXPECT_THROW(device_synchronize(), c10::CUDAFatalError);
  const InjectedFault full(driver().cuMemAlloc, CUDA_ERROR_OUT_OF_MEMORY);
  const auto error = thrown<c10::CUDAFatalError>([] { CUDACachingAllocator::get()->allocate(8); });
  EXPECT_TRUE(mentions(error.what(), {"CUDA_ERROR_ILLEGAL_ADDRESS", "restart"}));
}

TEST(Fatal, DestructorsStayQuiet) {
  SCONCE_ON_FAKE_DRIVER(.devices = 2);
  const Warnings warnings;
  const auto error = thrown<c10::CUDAFatalError>([] {
    const CUDAStreamGuard guard(getStreamFromPool(false, 1));
    const c10::DataPtr memory = CUDACachingAllocator::get()->allocate(64);
    CUDACachingAllocator::recordStream(memory, getDefaultCUDAStream());
    const c10::DataPtr pinned = PinnedAllocator::get()->allocate(64);
    PinnedAllocator::record_use(pinned.get(), guard.current_stream());
    std::array<CUDAEvent, 5> events;
    for (CUDAEvent& event : events) event.record();
    fake_driver::lose_context();
    guard.current_stream().synchronize();
  });
  EXPECT_EQ(error.get_error_code(), 700);
  EXPECT_EQ(error.report().first_fault, "");
  EXPECT_TRUE(warnings.messages.empty());
}

TEST(Fatal, ADestructorThatNoticesFirstWarnsOnce) {
  SCONCE_ON_FAKE_DRIVER();
  const Warnings warnings;
  {
    std::array<CUDAEvent, 5> events;
    for (CUDAEvent& event : events) event.record();
    fake_driver::lose_context();
  }
  EXPECT_EQ(warnings.messages.size(), 1);
  EXPECT_FALSE(health().ok());
}

TEST(Fatal, AnIgnoredFaultStillReachesHealth) {
  SCONCE_ON_FAKE_DRIVER();
  C10_CUDA_IGNORE_ERROR(cudaErrorIllegalAddress);
  EXPECT_FALSE(health().ok());
}

TEST(Fatal, AnInjectedOneEndsWithItsGuard) {
  SCONCE_ON_FAKE_DRIVER();
  {
    const InjectedFault fault(driver().cuCtxSynchronize, CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT_THROW(device_synchronize(), c10::CUDAFatalError);
    EXPECT_FALSE(health().ok());
  }
  EXPECT_TRUE(health().ok());
  EXPECT_NO_THROW(device_synchronize());
}

TEST(Fatal, DecidingSpoilsNoCapture) {
  SCONCE_ON_FAKE_DRIVER();
  CUDACachingAllocator::get()->allocate(64);
  const CUDAStreamGuard guard(getStreamFromPool());
  cuda_try(driver().cuStreamBeginCapture(guard.current_stream(), CU_STREAM_CAPTURE_MODE_GLOBAL));
  EXPECT_THROW(cuda_try(cudaErrorUnknown), c10::CUDAError);
  EXPECT_THROW(cuda_try(cudaErrorMemoryAllocation), c10::OutOfMemoryError);
  EXPECT_EQ(currentStreamCaptureStatusMayInitCtx(), CaptureStatus::Active);
}

TEST(DriverLog, ExplainsItsOwnFailureAndNoLaterOne) {
  SCONCE_ON_FAKE_DRIVER();
  set_device(0);
  const auto launch = [] {
    return driver().cuLaunchKernel(nullptr, 1, 1, 1, 4096, 1, 1, 0, nullptr, nullptr, nullptr);
  };
  EXPECT_TRUE(mentions(thrown<c10::CUDADriverError>([&] { cuda_try(launch()); }).what(),
                       {"driver log: the block exceeds"}));
  C10_CUDA_IGNORE_ERROR(launch());
  EXPECT_EQ(thrown<c10::CUDAError>([] { cuda_try(cudaErrorInvalidValue); }).report().driver_log,
            "");
}

}  // namespace
}  // namespace sconce_test
