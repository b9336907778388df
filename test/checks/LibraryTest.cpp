// What is particular to NVRTC, cuBLAS, cuDNN and cuFile.

#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/FaultInjection.h>

#include <cerrno>
#include <set>
#include <thread>

#include "Support.h"

namespace sconce_test {
namespace {

using at::cuda::cublas;
using at::cuda::cublaslt;
using at::cuda::cudnn;
using at::cuda::nvrtc;
using c10::cuda::InjectedFault;
using c10::cuda::ReplacedEntry;

void compile(const char* source, const char* option) {
  nvrtcProgram program = nullptr;
  AT_CUDA_NVRTC_CHECK(nvrtc().nvrtcCreateProgram(&program, source, "mine.cu", 0, nullptr, nullptr));
  const auto destroy = c10::make_scope_exit([&] { nvrtc().nvrtcDestroyProgram(&program); });
  AT_CUDA_NVRTC_CHECK_COMPILE(nvrtc().nvrtcCompileProgram(program, 1, &option), program);
}

TEST(Nvrtc, CompileErrorCarriesTheLogAndTheLine) {
  const auto error = thrown<c10::NVRTCError>(
      [] { compile("\n__global__ void k() { missing += 1; }", "-arch=sm_90"); });
  EXPECT_EQ(error.get_error_code(), NVRTC_ERROR_COMPILATION);
  EXPECT_TRUE(mentions(error.what(), {"mine.cu(2)", "missing += 1;"}));
}

TEST(Nvrtc, BadOptionCarriesTheLog) {
  const auto error = thrown<c10::NVRTCError>([] { compile("", "-arch=sm_1"); });
  EXPECT_TRUE(mentions(error.what(), {"NVRTC_ERROR_INVALID_OPTION", "gpu-architecture"}));
}

TEST(Nvrtc, Code7HasItsNameWhateverTheLibrarySays) {
  const ReplacedEntry wrong(nvrtc().nvrtcGetErrorString, [](nvrtcResult) { return "unknown"; });
  const auto error =
      thrown<c10::NVRTCError>([] { AT_CUDA_NVRTC_CHECK(NVRTC_ERROR_BUILTIN_OPERATION_FAILURE); });
  EXPECT_EQ(error.report().name, "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE");
}

TEST(Nvrtc, TheContextOffersItWithTheDriver) {
  SCONCE_ON_FAKE_DRIVER();
  const at::cuda::NVRTC& functions = at::globalContext().getNVRTC();
  int major = 0;
  int minor = 0;
  AT_CUDA_NVRTC_CHECK(functions.nvrtcVersion(&major, &minor));
  EXPECT_EQ(major, 13);
  AT_CUDA_DRIVER_CHECK(functions.cuDriverGetVersion(&major));
  EXPECT_EQ(major, CUDA_VERSION);
}

TEST(Cudnn, GivesItsOwnReasonAndNeverAStaleOne) {
  cudnnBackendDescriptor_t tensor = nullptr;
  AT_CUDNN_CHECK(cudnn().cudnnBackendCreateDescriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR, &tensor));
  const auto real =
      thrown<c10::CuDNNError>([&] { AT_CUDNN_CHECK(cudnn().cudnnBackendFinalize(tensor)); });
  EXPECT_EQ(CUDNN_STATUS_CATEGORY(real.get_error_code()), CUDNN_STATUS_BAD_PARAM);
  EXPECT_FALSE(real.report().reason.empty());

  C10_CUDA_IGNORE_ERROR(cudnn().cudnnBackendFinalize(tensor));
  const auto bare = thrown<c10::CuDNNError>([] { AT_CUDNN_CHECK(CUDNN_STATUS_BAD_PARAM); });
  EXPECT_EQ(bare.report().reason, "");
  AT_CUDNN_CHECK(cudnn().cudnnBackendDestroyDescriptor(tensor));
}

TEST(Cudnn, TheWholeNotSupportedCategoryMentionsContiguity) {
  for (int code = 3000; code <= 3020; ++code) {
    const auto error = thrown<c10::CuDNNError>([&] { AT_CUDNN_CHECK(cudnnStatus_t(code)); });
    EXPECT_TRUE(mentions(error.what(), {"non-contiguous"}));
  }
}

TEST(Cudnn, MixedInstallationListsVersionsAndFiles) {
  const auto error =
      thrown<c10::CuDNNError>([] { AT_CUDNN_CHECK(CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH); });
  EXPECT_TRUE(mentions(
      error.what(), {"reports version 9.", at::cuda::CuDNN::library.path(), "one installation"}));
}

TEST(Cublas, NamesARealFailure) {
  const auto error = thrown<c10::CuBLASError>([] {
    TORCH_CUDABLAS_CHECK(cublaslt().cublasLtMatmulDescSetAttribute(
        nullptr, CUBLASLT_MATMUL_DESC_TRANSA, nullptr, 0));
  });
  EXPECT_EQ(error.library(), "cuBLAS");
  EXPECT_TRUE(mentions(error.what(), {"CUBLAS_STATUS_INVALID_VALUE", "cublasLtMatmulDescSet"}));
}

TEST(VendorLibrary, MissingFileOrSymbolIsNamed) {
  static c10::cuda::VendorLibrary absent{"Absent", "libsconce_absent.so", "Install it."};
  EXPECT_TRUE(mentions(thrown<c10::CUDAError>([] { absent.require("f"); }).what(),
                       {"libsconce_absent.so", "Install it."}));
  EXPECT_TRUE(mentions(thrown<c10::CUDAError>([] { at::cuda::NVRTC::library.require("f"); }).what(),
                       {"libnvrtc", "has no f"}));
}

TEST(FaultInjection, FollowsItsScheduleAndNests) {
  int count = 0;
  const auto call = [&] { return nvrtc().nvrtcGetNumSupportedArchs(&count); };
  ASSERT_EQ(call(), NVRTC_SUCCESS);
  {
    const InjectedFault outer(nvrtc().nvrtcGetNumSupportedArchs, NVRTC_ERROR_CANCELLED,
                              {.skip = 1, .times = 1});
    {
      const InjectedFault inner(nvrtc().nvrtcGetNumSupportedArchs, NVRTC_ERROR_INVALID_INPUT,
                                {.times = 1});
      EXPECT_EQ(call(), NVRTC_ERROR_INVALID_INPUT);
      EXPECT_EQ(call(), NVRTC_SUCCESS);
    }
    EXPECT_EQ(call(), NVRTC_ERROR_CANCELLED);
    EXPECT_EQ(call(), NVRTC_SUCCESS);
    EXPECT_EQ(std::pair(outer.calls(), outer.failures()), std::pair(3L, 1L));
  }
  EXPECT_EQ(call(), NVRTC_SUCCESS);
}

TEST(Handles, ThreadsThatComeAndGoShareThem) {
  SCONCE_ON_FAKE_DRIVER();
  std::array<char, 100> made{};
  size_t count = 0;
  const ReplacedEntry create(cudnn().cudnnCreate, [&](cudnnHandle_t* out) {
    *out = reinterpret_cast<cudnnHandle_t>(&made.at(count++));
    return CUDNN_STATUS_SUCCESS;
  });
  const InjectedFault bind(cudnn().cudnnSetStream, CUDNN_STATUS_SUCCESS);
  std::set<cudnnHandle_t> seen{at::cuda::getCurrentCuDNNHandle()};
  for (int i = 0; i < 50; ++i) {
    std::thread([&] { seen.insert(at::cuda::getCurrentCuDNNHandle()); }).join();
  }
  EXPECT_EQ(count, 2);
  EXPECT_EQ(seen.size(), 2);
}

TEST(Handles, CreationEmptiesTheCacheAndRetries) {
  SCONCE_ON_FAKE_DRIVER();
  c10::Allocator& allocator = *at::cuda::getCUDADeviceAllocator();
  // As the real library does, it hides the lack of memory behind "not initialised".
  const ReplacedEntry create(cublaslt().cublasLtCreate, [&](cublasLtHandle_t* out) {
    *out = reinterpret_cast<cublasLtHandle_t>(&allocator);
    return fake_driver::counts().device_bytes > 0 ? CUBLAS_STATUS_NOT_INITIALIZED
                                                  : CUBLAS_STATUS_SUCCESS;
  });
  c10::DataPtr hog = allocator.allocate(1000 << 20);
  const auto error = thrown<c10::OutOfMemoryError>(at::cuda::getCurrentCUDABlasLtHandle);
  EXPECT_TRUE(mentions(error.what(), {"asked for a handle", "24.00 MiB free",
                                      "1000.00 MiB used by tensors", "0 bytes cached"}));
  hog.clear();
  EXPECT_NE(at::cuda::getCurrentCUDABlasLtHandle(), nullptr);
}

TEST(Handles, ClassicCublasIsBoundToTheCurrentStream) {
  SCONCE_ON_FAKE_DRIVER();
  cudaStream_t bound = nullptr;
  const ReplacedEntry create(cublas().cublasCreate, [&](cublasHandle_t* out) {
    *out = reinterpret_cast<cublasHandle_t>(&bound);
    return CUBLAS_STATUS_SUCCESS;
  });
  const ReplacedEntry bind(cublas().cublasSetStream, [&](cublasHandle_t, cudaStream_t stream) {
    bound = stream;
    return CUBLAS_STATUS_SUCCESS;
  });
  const InjectedFault pointers(cublas().cublasSetPointerMode, CUBLAS_STATUS_SUCCESS);
  const InjectedFault maths(cublas().cublasSetMathMode, CUBLAS_STATUS_SUCCESS);
  at::cuda::setCurrentCUDAStream(at::cuda::getStreamFromPool());
  at::cuda::getCurrentCUDABlasHandle();
  EXPECT_EQ(bound, at::cuda::getCurrentCUDAStream().stream());
}

#if SCONCE_WITH_CUFILE

TEST(CuFile, StatusKeepsItsCodeAndANestedDriverErrorIsUnwrapped) {
  const auto check = [](CUfileOpError own, CUresult nested) {
    const CUfileError_t status{own, nested};
    AT_CUFILE_CHECK(status);
  };
  EXPECT_NO_THROW(check(CU_FILE_SUCCESS, CUDA_ERROR_UNKNOWN));
  const auto own =
      thrown<c10::CuFileError>([&] { check(CU_FILE_HANDLE_NOT_REGISTERED, CUDA_ERROR_UNKNOWN); });
  EXPECT_EQ(own.get_error_code(), 5027);
  EXPECT_TRUE(mentions(own.what(), {"CU_FILE_HANDLE_NOT_REGISTERED", "udev"}));
  const auto nested = thrown<c10::CUDADriverError>(
      [&] { check(CU_FILE_CUDA_DRIVER_ERROR, CUDA_ERROR_INVALID_CONTEXT); });
  EXPECT_EQ(nested.get_error_code(), 201);
  EXPECT_TRUE(mentions(nested.what(), {"CUDA_ERROR_INVALID_CONTEXT", "cuFile"}));
  EXPECT_THROW(check(CU_FILE_CUDA_DRIVER_ERROR, CUDA_ERROR_OUT_OF_MEMORY), c10::OutOfMemoryError);
}

TEST(CuFile, CountIsDecodedInItsOwnDomain) {
  const auto read_giving = [](ssize_t count) {
    const ReplacedEntry fake(at::cuda::cufile().cuFileRead, [&](auto...) {
      errno = EBADF;
      return count;
    });
    AT_CUFILE_CHECK_BYTES(at::cuda::cufile().cuFileRead(nullptr, nullptr, 100, 0, 0), 100,
                          "errno is now ", errno = 0);
  };
  EXPECT_NO_THROW(read_giving(100));
  const auto system = thrown<c10::CuFileError>([&] { read_giving(-1); });
  EXPECT_EQ(system.get_error_code(), EBADF);
  EXPECT_EQ(system.library(), "POSIX");
  EXPECT_EQ(thrown<c10::CuFileError>([&] { read_giving(-5022); }).report().name,
            "CU_FILE_INVALID_VALUE");
  EXPECT_TRUE(mentions(thrown<c10::CuFileError>([&] { read_giving(99); }).what(), {"99 of 100"}));
}

TEST(CuFile, AsyncCountIsANegatedErrnoOrCode) {
  const auto deliver = [](ssize_t count) { AT_CUFILE_CHECK_ASYNC_BYTES(count, 8); };
  EXPECT_NO_THROW(deliver(8));
  EXPECT_EQ(thrown<c10::CuFileError>([&] { deliver(-EIO); }).report().name, "EIO");
  EXPECT_EQ(thrown<c10::CuFileError>([&] { deliver(-1); }).get_error_code(), EPERM);
  EXPECT_EQ(thrown<c10::CuFileError>([&] { deliver(-5008); }).get_error_code(), 5008);
  EXPECT_THROW(deliver(0), c10::CuFileError);
}

#endif

}  // namespace
}  // namespace sconce_test
