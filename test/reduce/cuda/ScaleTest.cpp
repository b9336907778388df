// Tensors of more than 2^32 elements, graph capture and the cost of a warm call.

#include <ATen/cuda/JitCache.h>
#include <c10/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/FaultInjection.h>

#include <support/FakeDriver.h>
#include <support/numeric/HugeTensor.h>

namespace numeric_test {
namespace {

TEST_F(HugeTensor, Reductions) {
  const Tensor x = marked(at::kChar);
  EXPECT_EQ(x.sum().item<int64_t>(), kSide * kSide + 8);
  EXPECT_EQ(x.argmax().item<int64_t>(), kSide * kSide - 2);
  EXPECT_TRUE(is_close(last(x.sum(0), 3), {kSide, kSide + 8, kSide}));
  EXPECT_TRUE(is_close(last(x.sum(1), 2), {kSide, kSide + 8}));
  EXPECT_TRUE(is_close(last(x.view({-1, 2}).amax(1), 2), {1, 9}));
  EXPECT_TRUE(is_close(last(x.cumsum(1, at::kChar), 1), {static_cast<int8_t>(kSide + 8)}));
}

/// Ops of one and of several launches, with and without a workspace.
Tensor chain(const Tensor& x) {
  const Tensor rows = at::layer_norm(x.softmax(1), {x.size(1)});
  return std::get<0>(rows.cumsum(1).topk(3)).sum(0) + x.var();
}

TEST(ReduceGraph, ReplaysOnNewData) {
  SCONCE_NEEDS_GPU();
  const c10::cuda::CUDAStreamGuard stream(c10::cuda::getStreamFromPool());
  const Tensor x = at::zeros({4, 40'000}, at::kCUDA);
  Tensor result;
  c10::cuda::CUDAGraph graph;
  graph.capture([&] { result = chain(x); });
  x.copy_(at::randn({4, 40'000}));
  graph.replay();
  EXPECT_EQ(values_of(result), values_of(chain(x)));
}

TEST(ReduceOnFakeDriver, AWarmSmallSumIsOneLookupAndOneLaunch) {
  SCONCE_ON_FAKE_DRIVER();
  at::empty({48, 32}, at::kCUDA).sum();
  const auto before = at::cuda::jit_counters();
  const int64_t launches = sconce_test::fake_driver::counts().launches;
  at::empty({32, 32}, at::kCUDA).sum();
  EXPECT_EQ(at::cuda::jit_counters().thread_lookups, before.thread_lookups + 1);
  EXPECT_EQ(at::cuda::jit_counters().shared_lookups, before.shared_lookups);
  EXPECT_EQ(sconce_test::fake_driver::counts().launches, launches + 1);
}

TEST(ReduceOnFakeDriver, EachAllocationMayFailWithoutALeak) {
  SCONCE_IN_CHILD_PROCESS("SCONCE_NO_MEMORY_CACHING=1");
  sconce_test::fake_driver::install();
  const Tensor x = at::empty({4, 40'000}, at::kCUDA);
  chain(x);
  const size_t bytes = sconce_test::fake_driver::counts().device_bytes;
  int64_t failures = 0;
  for (bool done = false; !done;) {
    const c10::cuda::InjectedFault fault(c10::cuda::driver().cuMemAlloc, CUDA_ERROR_OUT_OF_MEMORY,
                                         {.skip = failures});
    try {
      done = chain(x).defined();
    } catch (const c10::OutOfMemoryError&) {
      ++failures;
    }
    ASSERT_EQ(sconce_test::fake_driver::counts().device_bytes, bytes);
  }
  EXPECT_GE(failures, 10);
}

}  // namespace
}  // namespace numeric_test
