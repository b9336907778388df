// Tensors of more than 2^32 elements, graph capture and the cost of a warm call.

#include <ATen/cuda/JitCache.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/FaultInjection.h>

#include <support/FakeDriver.h>

#include "../Fixture.h"

namespace reduce_test {
namespace {

constexpr int64_t kSide = 66'000;  // Its square is just past 2^32.

class HugeTensor : public testing::Test {
 protected:
  void SetUp() override {
    SCONCE_NEEDS_GPU();
    SCONCE_GPU_TEST_NEEDS(c10::cuda::device_properties().totalGlobalMem >= size_t{32} << 30,
                          "the card has less than 32 GiB");
  }
  void TearDown() override {
    if (sconce_test::has_gpu()) c10::cuda::CUDACachingAllocator::emptyCache();
  }

  /// Ones, and a 9 in the last element but one.
  static Tensor marked(at::ScalarType dtype) {
    Tensor x = at::ones({kSide, kSide}, at::TensorOptions(dtype).device(at::kCUDA));
    x[-1][-2].fill_(9);
    return x;
  }
  static Tensor last(const Tensor& x, int64_t count) { return x.view(-1).slice(0, -count); }
};

TEST_F(HugeTensor, Reductions) {
  const Tensor x = marked(at::kChar);
  EXPECT_EQ(x.sum().item<int64_t>(), kSide * kSide + 8);
  EXPECT_EQ(x.argmax().item<int64_t>(), kSide * kSide - 2);
  EXPECT_TRUE(is_close(last(x.sum(0), 3), {kSide, kSide + 8, kSide}));
  EXPECT_TRUE(is_close(last(x.sum(1), 2), {kSide, kSide + 8}));
  EXPECT_TRUE(is_close(last(x.view({-1, 2}).amax(1), 2), {1, 9}));
  EXPECT_TRUE(is_close(last(x.cumsum(1, at::kChar), 1), {static_cast<int8_t>(kSide + 8)}));
  EXPECT_TRUE(is_close(last(std::get<1>(x.topk(1)), 2), {0, kSide - 2}));
}

TEST_F(HugeTensor, NormalizationAndPooling) {
  const Tensor x = marked(at::kHalf);
  const double sum = kSide - 1 + std::exp(8);
  EXPECT_TRUE(is_close(last(x.log_softmax(1), 2), {8 - std::log(sum), -std::log(sum)}));
  EXPECT_TRUE(is_close(last(at::max_pool2d(x.unsqueeze(0), {2}), 2), {1, 9}));
  const Tensor ones = at::ones({kSide}, x.options());
  EXPECT_TRUE(
      is_close(last(at::batch_norm(x, {}, ones, ones, ones * 4, false, 0, 0, true), 2), {5, 1}));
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
}  // namespace reduce_test
