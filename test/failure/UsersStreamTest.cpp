// Streams that the user makes, destroys and captures, on a real GPU.

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>

#include <failure/UserKernels.h>
#include <support/Gpu.h>
#include <support/Thrown.h>

#include <thread>

namespace sconce_test {
namespace {

using at::Tensor;

void on_a_new_stream(const std::function<void(cudaStream_t)>& body) {
  cudaStream_t stream = nullptr;
  C10_CUDA_CHECK_WO_DSA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  {
    const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromExternal(stream, 0));
    body(stream);
  }
  C10_CUDA_CHECK_WO_DSA(cudaStreamDestroy(stream));
}

TEST(UsersStreamOnGpu, AFailureQueuedOnOneThatIsDestroyedIsNotLost) {
  SCONCE_NEEDS_GPU();
  const Tensor table = at::ones({10}, at::kCUDA);
  const Tensor indices = at::tensor({3, 12}).cuda();
  for (int trial = 0; trial < 20; ++trial) {
    Tensor failed;
    on_a_new_stream([&](cudaStream_t /*stream*/) {
      launch_delay(std::chrono::milliseconds(10));
      failed = table.index_select(0, indices[1]);
    });
    on_a_new_stream([&](cudaStream_t /*stream*/) {
      for (int i = 0; i < 100; ++i) table.index_select(0, indices[0]);
      (table + 1).sum();
    });
    C10_CUDA_CHECK_WO_DSA(cudaDeviceSynchronize());
    EXPECT_THROW(failed.cpu(), c10::IndexError);
  }
}

TEST(UsersStreamOnGpu, AGraphOutlivesTheStreamsThatItWasReplayedOn) {
  SCONCE_NEEDS_GPU();
  const Tensor table = at::arange(10, at::kCUDA);
  const Tensor index = at::tensor({3}).cuda();
  Tensor out;
  at::cuda::CUDAGraph graph;
  graph.capture([&] { out = table.index_select(0, index); });
  on_a_new_stream([&](cudaStream_t stream) {
    graph.replay();
    C10_CUDA_CHECK(cudaStreamSynchronize(stream));
  });
  graph.replay();
  EXPECT_EQ(out.item<int64_t>(), 3);
}

TEST(UsersStreamOnGpu, OpsUnderTheUsersOwnCaptureAreRefused) {
  SCONCE_NEEDS_GPU();
  const Tensor x = at::ones({10}, at::kCUDA);
  const Tensor pinned = at::ones({10}).pin_memory();
  on_a_new_stream([&](cudaStream_t stream) {
    C10_CUDA_CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    const std::function<void()> ops[] = {[&] { x + 1; }, [&] { at::empty_like(x); },
                                         [&] { at::randn_like(x); },
                                         [&] { x.copy_(pinned, true); }};
    for (const auto& op : ops) EXPECT_TRUE(mentions(thrown<c10::Error>(op).what(), {"CUDAGraph"}));
    cudaGraph_t graph = nullptr;
    C10_CUDA_CHECK(cudaStreamEndCapture(stream, &graph));
    C10_CUDA_CHECK(cudaGraphDestroy(graph));
  });
}

TEST(UsersStreamOnGpu, AThreadOnTheSamePoolStreamIsServedDuringACapture) {
  SCONCE_NEEDS_GPU();
  const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
  const Tensor one = at::ones({}, at::kCUDA);
  at::cuda::CUDAGraph graph;
  graph.capture([&] {
    std::jthread([&] {
      const c10::cuda::CUDAStreamGuard same(guard.current_stream());
      EXPECT_EQ((one * 5).item<float>(), 5);
    }).join();
  });
}

}  // namespace
}  // namespace sconce_test
