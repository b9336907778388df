// Real failures on a real GPU.

#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/CUDAEvent.h>
#include <c10/cuda/CUDATimer.h>
#include <c10/cuda/GraphNodes.h>

#include <fcntl.h>
#include <unistd.h>

#include "Support.h"

namespace sconce_test {
namespace {

using namespace c10::cuda;

__global__ void add_to(int* target, int amount) { *target += amount; }

TEST(RealGpu, ABadLaunchAndABareStatusBothThrowAndLeaveNothingBehind) {
  SCONCE_NEEDS_GPU();
  const c10::DataPtr memory = PinnedAllocator::get()->allocate(sizeof(int));
  int* const value = new (memory.get()) int(1);

  add_to<<<1, 4096>>>(value, 10);
  const auto launch = thrown<c10::CUDAError>([] { C10_CUDA_KERNEL_LAUNCH_CHECK(); });
  EXPECT_EQ(launch.report().line, __LINE__ - 1);
  EXPECT_FALSE(launch.is_fatal());
  EXPECT_EQ(launch.report().device, 0);
  EXPECT_NE(launch.report().driver_log, "");
  std::puts(launch.what());

  const auto bare = thrown<c10::CUDAError>([] { C10_CUDA_CHECK(cudaErrorInvalidValue); });
  EXPECT_EQ(bare.get_error_code(), cudaErrorInvalidValue);
  EXPECT_EQ(bare.report().driver_log, "");
  EXPECT_EQ(cudaPeekAtLastError(), cudaSuccess);

  add_to<<<1, 1>>>(value, 2);
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  device_synchronize();
  EXPECT_EQ(*value, 3);
}

TEST(RealGpu, EveryWayOfHandlingClearsTheLastError) {
  SCONCE_NEEDS_GPU();
  const Warnings warnings;
  const std::function<void()> ways[] = {
      [] { EXPECT_THROW(C10_CUDA_CHECK(cudaSetDevice(99)), c10::CUDAError); },
      [] { EXPECT_THROW(C10_CUDA_CHECK_WO_DSA(cudaSetDevice(99)), c10::CUDAError); },
      [] { EXPECT_THROW(cuda_try<cudaSetDevice>(99), c10::CUDAError); },
      [] { C10_CUDA_CHECK_WARN(cudaSetDevice(99)); },
      [] { C10_CUDA_IGNORE_ERROR(cudaSetDevice(99)); },
      [] { C10_CUDA_ERROR_HANDLED(cudaSetDevice(99)); },
      [] {
        cudaSetDevice(99);
        C10_CUDA_CLEAR_ERROR();
      }};
  for (const auto& way : ways) {
    way();
    EXPECT_EQ(cudaPeekAtLastError(), cudaSuccess);
  }
  EXPECT_EQ(cuda_try<cudaGetDevice>(), current_device());
}

TEST(RealGpu, OutOfMemoryGivesTheFiguresAndLaterCallsWork) {
  SCONCE_NEEDS_GPU();
  const size_t too_much = 2 * device_properties().totalGlobalMem;
  CUDACachingAllocator::get()->allocate(64 << 20);
  const auto ours =
      thrown<c10::OutOfMemoryError>([&] { CUDACachingAllocator::get()->allocate(too_much); });
  EXPECT_TRUE(mentions(ours.what(), {"asked for", "free of", "cached", "used by tensors"}));
  std::puts(ours.what());
  void* pointer = nullptr;
  EXPECT_THROW(C10_CUDA_CHECK(cudaMalloc(&pointer, too_much)), c10::OutOfMemoryError);
  EXPECT_EQ(cudaPeekAtLastError(), cudaSuccess);
  EXPECT_TRUE(CUDACachingAllocator::get()->allocate(64 << 20));
}

TEST(RealGpu, AnIllegalAddressIsFatalEvenIfAnotherLibraryNoticesIt) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  const Warnings warnings;
  const auto error = thrown<c10::CUDAFatalError>([] {
    const CUDAStreamGuard guard(getStreamFromPool());
    const c10::DataPtr memory = CUDACachingAllocator::get()->allocate(64);
    CUDACachingAllocator::recordStream(memory, getDefaultCUDAStream());
    const c10::DataPtr pinned = PinnedAllocator::get()->allocate(64);
    CUDAEvent event;
    event.record();
    add_to<<<1, 1>>>(nullptr, 1);
    cudaDeviceSynchronize();
    TORCH_CUDABLAS_CHECK(CUBLAS_STATUS_EXECUTION_FAILED);
  });
  std::puts(error.what());
  EXPECT_TRUE(mentions(error.what(), {"CUDA_ERROR_ILLEGAL_ADDRESS", "restart"}));
  EXPECT_TRUE(warnings.messages.empty());
  EXPECT_STREQ(health().error()->what(), error.what());
  const auto retry =
      thrown<c10::CUDAFatalError>([] { CUDACachingAllocator::get()->allocate(size_t{1} << 50); });
  EXPECT_TRUE(mentions(retry.what(), {"first fault", "restart"}));
}

TEST(RealGpu, FailuresAndAllocationsSpoilNoCapture) {
  SCONCE_NEEDS_GPU();
  const CUDAStreamGuard guard(getStreamFromPool());
  cuda_try<cudaStreamBeginCapture>(guard.current_stream(), cudaStreamCaptureModeGlobal);
  EXPECT_THROW(cuda_try(cudaErrorUnknown), c10::CUDAError);
  EXPECT_THROW(CUDACachingAllocator::get()->allocate(size_t{1} << 50), c10::OutOfMemoryError);
  EXPECT_TRUE(CUDACachingAllocator::get()->allocate(300 << 20));
  EXPECT_TRUE(PinnedAllocator::get()->allocate(3 << 20));
  cuda_try<cudaGraphDestroy>(cuda_try<cudaStreamEndCapture>(guard.current_stream()));
}

TEST(RealGpu, NodesCallbacksAndTimersKeepTheirOrder) {
  SCONCE_NEEDS_GPU();
  const c10::DataPtr memory = PinnedAllocator::get()->allocate(sizeof(int));
  int* const value = new (memory.get()) int(1);
  cudaGraph_t graph = cuda_try<cudaGraphCreate>(0);
  cudaGraphNode_t first = add_kernel_node(graph, {}, add_to, {}, value, 2);
  cudaGraphNode_t second = add_host_node(graph, {first}, [value] { *value *= 10; });
  add_kernel_node(graph, {second}, add_to, {}, value, 4);
  cudaGraphExec_t instance = cuda_try<cudaGraphInstantiateWithFlags>(graph, 0);
  const float milliseconds = time_ms([&] {
    cuda_try<cudaGraphLaunch>(instance, getCurrentCUDAStream());
    launch_host_callback([value] {
      usleep(5000);
      *value *= 2;
    });
  });
  EXPECT_EQ(*value, 68);
  EXPECT_GE(milliseconds, 5);
  EXPECT_GE(max_resident_blocks(function_of(add_to), 128), device_properties().multiProcessorCount);
  cuda_try<cudaGraphExecDestroy>(instance);
  cuda_try<cudaGraphDestroy>(graph);
}

TEST(RealGpu, PropertiesAndHandlesAgreeWithTheRuntime) {
  SCONCE_NEEDS_GPU();
  const cudaDeviceProp theirs = cuda_try<cudaGetDeviceProperties>(0);
  const cudaDeviceProp& ours = *at::cuda::getDeviceProperties(0);
  EXPECT_STREQ(ours.name, theirs.name);
  EXPECT_EQ(ours.totalGlobalMem, theirs.totalGlobalMem);
  EXPECT_EQ(ours.multiProcessorCount, theirs.multiProcessorCount);
  EXPECT_EQ(ours.sharedMemPerBlockOptin, theirs.sharedMemPerBlockOptin);
  EXPECT_NE(at::cuda::getCurrentCUDABlasHandle(), nullptr);

  int pageable = 0;
  void* foreign = nullptr;
  C10_CUDA_CHECK(cudaMallocHost(&foreign, 64));
  EXPECT_TRUE(PinnedAllocator::is_pinned(foreign));
  EXPECT_FALSE(PinnedAllocator::is_pinned(&pageable));
  C10_CUDA_CHECK(cudaFreeHost(foreign));
}

#if SCONCE_WITH_CUFILE
TEST(RealGpu, CuFileRefusalsAreDecoded) {
  SCONCE_NEEDS_GPU();
  const TempFolder folder;
  SCONCE_IN_CHILD_PROCESS("CUFILE_LOGFILE_PATH=" + (folder / "cufile.log"));
  SCONCE_GPU_TEST_NEEDS(at::cuda::CuFile::library.problem() == nullptr, "cuFile is not installed");
  CUfileDescr_t not_a_file{};
  not_a_file.type = CU_FILE_HANDLE_TYPE_OPAQUE_FD;
  not_a_file.handle.fd = open("/dev/null", O_RDONLY);
  const auto refusal = thrown<c10::CuFileError>(
      [&] { cuda_try<&at::cuda::CuFile::cuFileHandleRegister>(&not_a_file); });
  EXPECT_GT(refusal.get_error_code(), CUFILEOP_BASE_ERR);
  EXPECT_THROW(AT_CUFILE_CHECK_BYTES(at::cuda::cufile().cuFileRead(nullptr, nullptr, 8, 0, 0), 8),
               c10::CuFileError);
}
#endif

}  // namespace
}  // namespace sconce_test
