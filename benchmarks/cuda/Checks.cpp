// What each check costs when the call succeeded, and what a cached allocation costs.

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/Exceptions.h>
#include <c10/cuda/CUDACachingAllocator.h>
#if !BENCH_LIBTORCH
#include <ATen/cuda/NCCL.h>
#endif

#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <harness/Harness.h>

#include <cstdlib>
#include <stdexcept>

namespace {

// Read afresh by each check, as a call's result would be.
template <class Status>
Status success() {
  static volatile int zero = 0;
  return static_cast<Status>(zero);
}

// Runs an op that can assert, so that the flag which the checks load is the real, pinned one.
void arm_assertions() {
  const at::Tensor index = at::zeros({1}, at::TensorOptions(at::kCUDA).dtype(at::kLong));
  index.index_select(0, index).cpu();
}

// Unrolled, since how a loop of one check happens to be aligned would outweigh the check.
template <class Check>
void time_unrolled(bench::State& state, Check check) {
  const auto repeat = [check](int64_t count) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; ++i) check();
  };
  bench::report_seconds(state, bench::detail::time_batches(repeat, [] {}));
}

}  // namespace

#define CHECK_ROW(name, statement)                 \
  BENCH_ROW("checks/" name) {                      \
    arm_assertions();                              \
    bench::set_floor(state, "checks/bare_branch"); \
    time_unrolled(state, [] { statement; });       \
  }

BENCH_ROW("checks/bare_branch") {
  time_unrolled(state, [] {
    if (success<cudaError_t>() != cudaSuccess) std::abort();
  });
}

CHECK_ROW("C10_CUDA_CHECK", C10_CUDA_CHECK(success<cudaError_t>()))
CHECK_ROW("AT_CUDA_CHECK", AT_CUDA_CHECK(success<cudaError_t>()))
CHECK_ROW("C10_CUDA_CHECK_WARN", C10_CUDA_CHECK_WARN(success<cudaError_t>()))
CHECK_ROW("C10_CUDA_IGNORE_ERROR", C10_CUDA_IGNORE_ERROR(success<cudaError_t>()))
CHECK_ROW("AT_CUDNN_CHECK", using namespace c10; AT_CUDNN_CHECK(success<cudnnStatus_t>()))
CHECK_ROW("TORCH_CUDABLAS_CHECK", TORCH_CUDABLAS_CHECK(success<cublasStatus_t>()))

#if !BENCH_LIBTORCH
namespace {

cudaError_t with_output(int* output) {
  *output = 1;
  return success<cudaError_t>();
}

}  // namespace

// libtorch has these two, but does not install the header that they need.
CHECK_ROW("AT_CUDA_DRIVER_CHECK", AT_CUDA_DRIVER_CHECK(success<CUresult>()))
CHECK_ROW("AT_CUDA_NVRTC_CHECK", AT_CUDA_NVRTC_CHECK(success<nvrtcResult>()))

CHECK_ROW("C10_CUDA_CHECK_WO_DSA", C10_CUDA_CHECK_WO_DSA(success<cudaError_t>()))
CHECK_ROW("C10_CUDA_CHECK_WITH", C10_CUDA_CHECK_WITH(std::runtime_error, success<cudaError_t>()))
CHECK_ROW("C10_CUDA_ERROR_HANDLED", C10_CUDA_ERROR_HANDLED(success<cudaError_t>()))
CHECK_ROW("cuda_try", c10::cuda::cuda_try(success<cudaError_t>()))
CHECK_ROW("cuda_try_function", c10::cuda::cuda_try<with_output>())
CHECK_ROW("cuda_safe_call", c10::cuda::cuda_safe_call(success<cudaError_t>()))
#if SCONCE_WITH_NCCL
CHECK_ROW("C10D_NCCL_CHECK", C10D_NCCL_CHECK(success<ncclResult_t>()))
#endif
#if SCONCE_WITH_CUFILE
CHECK_ROW("AT_CUFILE_CHECK", AT_CUFILE_CHECK((CUfileError_t{success<CUfileOpError>(), {}})))
CHECK_ROW("AT_CUFILE_CHECK_BYTES", AT_CUFILE_CHECK_BYTES(success<ssize_t>(), success<size_t>()))
CHECK_ROW("AT_CUFILE_CHECK_ASYNC_BYTES",
          AT_CUFILE_CHECK_ASYNC_BYTES(success<ssize_t>(), success<size_t>()))
#endif
#endif

BENCH_ROW("checks/cudaGetLastError") {
  arm_assertions();
  time_unrolled(state, [] { return cudaGetLastError(); });
}

BENCH_ROW("checks/C10_CUDA_KERNEL_LAUNCH_CHECK") {
  arm_assertions();
  bench::set_floor(state, "checks/cudaGetLastError");
  time_unrolled(state, [] { C10_CUDA_KERNEL_LAUNCH_CHECK(); });
}

BENCH_ROW("checks/C10_CUDA_CLEAR_ERROR") {
  arm_assertions();
  bench::set_floor(state, "checks/cudaGetLastError");
  time_unrolled(state, [] { C10_CUDA_CLEAR_ERROR(); });
}

BENCH_ROW("plumbing/allocate_and_free") {
  arm_assertions();
  c10::Allocator* allocator = c10::cuda::CUDACachingAllocator::get();
  bench::time_host(state, [&] { return allocator->allocate(4096).get(); });
}

BENCH_ROW("plumbing/current_stream") {
  arm_assertions();
  bench::time_host(state, [] { return c10::cuda::getCurrentCUDAStream().stream(); });
}

BENCH_ROW("plumbing/device_guard") {
  arm_assertions();
  bench::time_host(state, [] { const c10::DeviceGuard guard(c10::Device(c10::kCUDA, 0)); });
}
