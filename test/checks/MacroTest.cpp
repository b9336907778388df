// What all checks have in common, and the function forms.

#include <ATen/cuda/Exceptions.h>
#include <c10/core/detail/OpFrame.h>

#include <csignal>
#include <stdexcept>

#include "Support.h"

#pragma GCC diagnostic error "-Wshadow"

namespace sconce_test {
namespace {

using c10::cuda::cuda_safe_call;
using c10::cuda::cuda_try;

// A runtime with a last error of its own, as a caller lends it to the cold path.
cudaError_t pending_error = cudaSuccess;
constexpr c10::cuda::detail::CallersRuntime kFakeRuntime{
    [] { return std::exchange(pending_error, cudaSuccess); }, [](cudaError_t) { return "text"; }};

TEST(Check, EvaluatesItsExpressionOnceAndItsContextOnlyOnFailure) {
  int calls = 0;
  int contexts = 0;
  const auto counted = [&](auto status) {
    ++calls;
    return status;
  };
  C10_CUDA_CHECK(counted(cudaSuccess), ++contexts);
  AT_CUDA_CHECK(counted(cudaSuccess));
  C10_CUDA_CHECK_WO_DSA(counted(cudaSuccess));
  C10_CUDA_CHECK_WARN(counted(cudaSuccess));
  C10_CUDA_CHECK_WITH(std::runtime_error, counted(cudaSuccess));
  AT_CUDA_DRIVER_CHECK(counted(CUDA_SUCCESS), ++contexts);
  AT_CUDA_NVRTC_CHECK(counted(NVRTC_SUCCESS));
  AT_CUDNN_CHECK(counted(CUDNN_STATUS_SUCCESS));
  TORCH_CUDABLAS_CHECK(counted(CUBLAS_STATUS_SUCCESS));
  EXPECT_EQ(std::pair(calls, contexts), std::pair(9, 0));

  C10_CUDA_IGNORE_ERROR(counted(cudaErrorInvalidValue));
  EXPECT_EQ(C10_CUDA_ERROR_HANDLED(counted(cudaErrorInvalidValue)), cudaErrorInvalidValue);
  EXPECT_THROW(C10_CUDA_CHECK(counted(cudaErrorInvalidValue), ++contexts), c10::CUDAError);
  EXPECT_EQ(std::pair(calls, contexts), std::pair(12, 1));
}

TEST(Check, IsOneStatementThatNestsAndShadowsNothing) {
  const cudaError_t status = cudaSuccess;
  const cudaError_t err = status;
  bool reached_else = false;
  // NOLINTBEGIN(readability-braces-around-statements)
  if (err != status)
    C10_CUDA_CHECK(err);
  else
    reached_else = true;
  // NOLINTEND(readability-braces-around-statements)
  C10_CUDA_CHECK([&] {
    C10_CUDA_CHECK(status);
    return err;
  }());
  EXPECT_TRUE(reached_else);
}

TEST(Check, ExceptionHoldsAndPrintsItsData) {
  const uint32_t line = __LINE__ + 2;
  const auto error = thrown<c10::CUDAError>([] {
    C10_CUDA_CHECK(cudaErrorInvalidValue, "batch ", 7);  //
  });
  const c10::CUDAErrorReport& report = error.report();
  EXPECT_EQ(error.get_error_code(), 1);
  EXPECT_EQ(error.library(), "CUDA runtime");
  EXPECT_FALSE(error.is_fatal());
  EXPECT_EQ(report.name, "cudaErrorInvalidValue");
  EXPECT_EQ(report.expression, "cudaErrorInvalidValue");
  EXPECT_EQ(report.context, "batch 7");
  EXPECT_EQ(report.file, __FILE__);
  EXPECT_EQ(report.line, line);
  EXPECT_TRUE(mentions(error.what(), {"CUDA error: invalid argument (cudaErrorInvalidValue, 1)",
                                      "batch 7", c10::str("MacroTest.cpp:", line), report.remedy}));
}

TEST(Check, NamesTheOpInProgress) {
  const c10::detail::OpFrame frame(
      {"conv2d", {}, nullptr, [](const void*) { return std::string("half[1, 3]"); }});
  const auto error = thrown<c10::CuDNNError>([] { AT_CUDNN_CHECK(CUDNN_STATUS_NOT_SUPPORTED); });
  EXPECT_EQ(error.report().op, "conv2d");
  EXPECT_TRUE(mentions(error.what(), {"conv2d: cuDNN error", "half[1, 3]", "called at"}));
  EXPECT_FALSE(mentions(error.what(), {"non-contiguous"}));
}

TEST(Check, JudgesTheReturnedStatusAndClearsTheLastError) {
  const auto check = [](cudaError_t status) {
    c10::cuda::c10_cuda_check_implementation(status, "f.cpp", "f", 1, true, "", {}, kFakeRuntime);
  };
  pending_error = cudaErrorInvalidDevice;
  EXPECT_NO_THROW(check(cudaSuccess));
  EXPECT_EQ(thrown<c10::CUDAError>([&] { check(cudaErrorInvalidValue); }).get_error_code(), 1);
  EXPECT_EQ(pending_error, cudaSuccess);
  EXPECT_EQ(thrown<c10::CUDAError>([&] { check(cudaErrorInvalidValue); }).get_error_code(), 1);
}

TEST(Check, GivesTheNumberOfAnUnknownCode) {
  // NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange)
  EXPECT_TRUE(mentions(thrown<c10::CUDAError>([] { C10_CUDA_CHECK(cudaError_t(777)); }).what(),
                       {"unknown status 777"}));
  EXPECT_TRUE(mentions(thrown<c10::CUDAError>([] { AT_CUDA_DRIVER_CHECK(CUresult(777)); }).what(),
                       {"unknown status 777"}));
  // NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange)
}

TEST(Check, WarnsThroughTheHandlerExceptAtShutdown) {
  const Warnings warnings;
  C10_CUDA_CHECK_WARN(cudaErrorInvalidValue, "closing");
  C10_CUDA_CHECK_WARN(cudaErrorCudartUnloading);
  C10_CUDA_CHECK_WARN(CUDA_ERROR_DEINITIALIZED);
  C10_CUDA_CLEAR_ERROR();
  ASSERT_EQ(warnings.messages.size(), 1);
  EXPECT_TRUE(mentions(warnings.messages[0], {"cudaErrorInvalidValue", "closing"}));
}

TEST(Check, ThrowsTheChosenType) {
  try {
    C10_CUDA_CHECK_WITH(std::invalid_argument, CUBLAS_STATUS_INVALID_VALUE, "layer ", 3);
    FAIL();
  } catch (const std::invalid_argument& error) {
    EXPECT_TRUE(mentions(error.what(), {"CUBLAS_STATUS_INVALID_VALUE", "layer 3"}));
    EXPECT_THROW(std::rethrow_if_nested(error), c10::CuBLASError);
  }
  EXPECT_THROW(C10_CUDA_CHECK_WITH(c10::ValueError, CUDA_ERROR_INVALID_VALUE), c10::ValueError);
  EXPECT_THROW(C10_CUDA_CHECK_WITH(std::bad_alloc, cudaErrorMemoryAllocation), std::bad_alloc);
  const auto own =
      thrown<c10::CuDNNError>([] { C10_CUDA_CHECK_WITH(c10::CuDNNError, NVRTC_ERROR_CANCELLED); });
  EXPECT_EQ(own.get_error_code(), NVRTC_ERROR_CANCELLED);
}

TEST(Check, OutOfMemoryIsOneTypeForEveryLibrary) {
  EXPECT_THROW(cuda_try(cudaErrorMemoryAllocation), c10::OutOfMemoryError);
  EXPECT_THROW(cuda_try(CUDA_ERROR_OUT_OF_MEMORY), c10::OutOfMemoryError);
  EXPECT_THROW(cuda_try(NVRTC_ERROR_OUT_OF_MEMORY), c10::OutOfMemoryError);
  EXPECT_THROW(cuda_try(CUBLAS_STATUS_ALLOC_FAILED), c10::OutOfMemoryError);
  EXPECT_THROW(cuda_try(CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED),
               c10::OutOfMemoryError);
}

struct Opaque;

cudaError_t output_first(int* twice, long value) {
  *twice = static_cast<int>(2 * value);
  return value < 0 ? cudaErrorInvalidValue : cudaSuccess;
}

CUresult output_last(Opaque* /*handle*/, const char* text, char* /*buffer*/, size_t* length) {
  *length = std::string_view(text).size();
  return CUDA_SUCCESS;
}

CUresult starved_once(int* attempts_made) {
  static int attempts = 0;
  *attempts_made = ++attempts;
  return attempts == 1 ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

TEST(CudaTry, SuppliesTheOutputFirstOrLast) {
  EXPECT_EQ(cuda_try<output_first>(21), 42);
  EXPECT_EQ(cuda_try<output_last>(nullptr, "four", nullptr), 4);
  int given = 0;
  static_assert(std::is_void_v<decltype(cuda_try<output_first>(&given, 1))>);
  cuda_try<output_first>(&given, 4);
  EXPECT_EQ(given, 8);
  EXPECT_GT(cuda_try<&at::cuda::NVRTC::nvrtcGetNumSupportedArchs>(), 0);
}

TEST(CudaTry, RetriesACallThatRanOutOfMemory) { EXPECT_EQ(cuda_try<starved_once>(), 2); }

TEST(CudaTry, ReportsTheCallersLine) {
  const auto call = thrown<c10::CUDAError>([] { cuda_try<output_first>(-1); });
  EXPECT_EQ(call.report().line, __LINE__ - 1);
  EXPECT_EQ(call.report().file, __FILE__);
  EXPECT_EQ(call.report().expression, "output_first");
  const auto status = thrown<c10::NVRTCError>([] { cuda_try(NVRTC_ERROR_INVALID_INPUT); });
  EXPECT_EQ(status.report().line, __LINE__ - 1);
}

TEST(CudaTry, SafeCallReportsAndAborts) {
  cuda_safe_call(cudaSuccess);
  const ProcessResult child = run_in_child([] { cuda_safe_call(CUBLAS_STATUS_INTERNAL_ERROR); });
  EXPECT_EQ(child.exit_code, 128 + SIGABRT);
  EXPECT_TRUE(mentions(child.err, {"CUBLAS_STATUS_INTERNAL_ERROR", "MacroTest.cpp"}));
}

TEST(ScopeGuards, RunOnExitFailureAndSuccess) {
  std::string ran;
  const auto scope = [&](cudaError_t status) {
    const auto on_exit = c10::make_scope_exit([&] { ran += 'e'; });
    const auto on_failure = c10::make_scope_fail([&] { ran += 'f'; });
    const auto on_success = c10::make_scope_success([&] { ran += 's'; });
    cuda_try(status);
  };
  scope(cudaSuccess);
  EXPECT_THROW(scope(cudaErrorInvalidValue), c10::CUDAError);
  EXPECT_EQ(ran, "sefe");
}

}  // namespace
}  // namespace sconce_test
