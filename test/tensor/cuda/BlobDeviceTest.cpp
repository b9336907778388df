// Where the memory that from_blob views really is, and whose context the thread has.

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>

#include <support/FakeDriver.h>
#include <support/Gpu.h>
#include <support/Throws.h>
#include <sys/mman.h>

namespace sconce_test {
namespace {

using c10::cuda::cuda_try;
using c10::cuda::DriverAPI;

void expect_misplaced_memory_to_be_refused() {
  std::vector<float> host(4);
  const at::Tensor gpu = at::empty({4}, at::kCUDA);
  EXPECT_ERROR(c10::Error, at::from_blob(host.data(), {4}, at::kCUDA),
               "neither on a GPU nor pinned");
  EXPECT_ERROR(c10::Error, at::from_blob(gpu.data_ptr(), {4}), "is on cuda:0, not on the CPU");
  EXPECT_ERROR(c10::Error, at::from_blob(gpu.data_ptr(), {int64_t{1} << 38}, at::kCUDA),
               "run past the end");
  EXPECT_EQ(at::from_blob(nullptr, {0}, at::kCUDA).device(), gpu.device());
  const at::Tensor pinned = at::ones({4}).pin_memory();
  EXPECT_EQ(at::from_blob(pinned.data_ptr(), {4}, at::kCUDA).cpu().sum().item<float>(), 4);
  EXPECT_EQ(at::from_blob(pinned.data_ptr(), {4}).sum().item<float>(), 4);
}

TEST(BlobDevice, MisplacedMemoryIsRefused) {
  SCONCE_ON_FAKE_DRIVER();
  expect_misplaced_memory_to_be_refused();
}

TEST(BlobDevice, MisplacedMemoryIsRefusedOnAGpu) {
  SCONCE_NEEDS_GPU();
  expect_misplaced_memory_to_be_refused();
}

TEST(BlobDevice, TheCardIsInferred) {
  SCONCE_ON_FAKE_DRIVER(.devices = 2);
  const at::Tensor far = at::empty({4}, at::Device(at::kCUDA, 1));
  EXPECT_EQ(at::from_blob(far.data_ptr(), {4}, at::kCUDA).device(), far.device());
  EXPECT_ERROR(c10::Error, at::from_blob(far.data_ptr(), {4}, at::Device(at::kCUDA, 0)),
               "is on cuda:1, not on cuda:0");
}

TEST(BlobDevice, ACaptureMayUseAddressesThatAreOnlyReserved) {
  SCONCE_ON_FAKE_DRIVER();
  void* const reserved = mmap(nullptr, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT_THROW(at::from_blob(reserved, {4}, at::kCUDA), c10::Error);
  at::cuda::CUDAGraph().capture([&] {
    EXPECT_TRUE(at::from_blob(reserved, {4}, at::kCUDA).is_cuda());
    float pageable = 0;
    EXPECT_THROW(at::from_blob(&pageable, {}, at::kCUDA), c10::Error);
  });
}

TEST(BlobDevice, TheCpuNeitherStartsCudaNorNeedsIt) {
  SCONCE_ON_FAKE_DRIVER();
  float value = 3;
  EXPECT_EQ(at::from_blob(&value, {}).item<float>(), 3);
  EXPECT_FALSE(DriverAPI::library.is_running());
}

TEST(BlobDevice, TakesTheRuntimesMemory) {
  SCONCE_NEEDS_GPU();
  const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
  cudaStream_t stream = guard.current_stream();
  std::vector<float> host(1 << 16, 1);
  C10_CUDA_CHECK(cudaHostRegister(host.data(), 4 << 16, cudaHostRegisterDefault));
  const at::Tensor registered = at::from_blob(host.data(), {1 << 16}, at::kCUDA);

  at::Tensor total;
  const auto sum_in_pooled_memory = [&] {
    void* pooled = nullptr;
    C10_CUDA_CHECK(cudaMallocAsync(&pooled, 4 << 16, stream));
    total = at::from_blob(pooled, {1 << 16}, at::kCUDA).copy_(registered).sum();
    C10_CUDA_CHECK(cudaFreeAsync(pooled, stream));
  };
  sum_in_pooled_memory();
  EXPECT_EQ(total.item<float>(), 1 << 16);
  at::cuda::CUDAGraph graph;
  graph.capture([&] {
    stream = c10::cuda::getCurrentCUDAStream();
    sum_in_pooled_memory();
  });
  graph.replay();
  EXPECT_EQ(total.item<float>(), 1 << 16);
  C10_CUDA_CHECK(cudaHostUnregister(host.data()));
}

void expect_refusal_under(CUcontext own) {
  at::Tensor earlier = at::empty({4}, at::kCUDA);
  earlier.record_stream(c10::cuda::getStreamFromPool());
  cuda_try<&DriverAPI::cuCtxSetCurrent>(own);
  const char* const why = "not the primary context of cuda:0";
  EXPECT_ERROR(c10::Error, at::empty({4}, at::kCUDA), why, "cuCtxPopCurrent");
  EXPECT_ERROR(c10::Error, earlier.cpu(), why);
  EXPECT_ERROR(c10::Error, c10::cuda::device_synchronize(), why);
  earlier = at::Tensor();
  EXPECT_EQ(cuda_try<&DriverAPI::cuCtxGetCurrent>(), own);

  cuda_try<&DriverAPI::cuCtxSetCurrent>(nullptr);
  EXPECT_EQ(at::ones({4}).cuda().cpu().sum().item<float>(), 4);
}

TEST(OwnContext, IsRefusedAndLeftCurrent) {
  SCONCE_ON_FAKE_DRIVER();
  expect_refusal_under(fake_driver::own_context(0));
  c10::cuda::CUDACachingAllocator::emptyCache();
  EXPECT_EQ(fake_driver::counts().device_allocations, 0);
}

TEST(OwnContext, IsRefusedAndLeftCurrentOnAGpu) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  auto* const create =
      reinterpret_cast<decltype(&cuCtxCreate)>(DriverAPI::library.find(C10_STRINGIZE(cuCtxCreate)));
  CUcontext own = nullptr;
  C10_CUDA_DRIVER_CHECK(create(&own, nullptr, 0, 0));
  cuda_try<&DriverAPI::cuCtxSetCurrent>(nullptr);
  expect_refusal_under(own);
}

}  // namespace
}  // namespace sconce_test
