// Graphs on a real GPU.

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAEvent.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAException.h>

#include <support/ChildProcess.h>
#include <support/Gpu.h>
#include <support/Thrown.h>

#include <thread>

namespace sconce_test {
namespace {

using at::Tensor;
using at::cuda::CUDAGraph;

// Small whole numbers, so that sums are exact in any order.
Tensor whole_numbers(at::IntArrayRef sizes) {
  return at::randint(-3, 4, sizes).to(at::kFloat).cuda();
}

#define OP(...)                                                                            \
  std::pair<const char*, Tensor (*)(const Tensor&, const Tensor&)> {                       \
    #__VA_ARGS__, []([[maybe_unused]] const Tensor& x, [[maybe_unused]] const Tensor& i) { \
      return Tensor(__VA_ARGS__);                                                          \
    }                                                                                      \
  }

// `x` is 64 by 64, and `i` holds 64 indices into it.
const std::array kOps{
    OP(x + at::arange(64, x.options()) + at::eye(64, x.options()) + at::zeros_like(x)),
    OP(at::where(x > 0, x.t(), at::scalar_tensor(2)).to(at::kHalf)),
    OP(at::cat({x.flip(0), x.tril(), at::constant_pad_nd(x, {0, 0, 1, 1}).repeat({2, 1})})),
    OP(i % (i + 1)),
    OP(x.repeat({8, 8}).sum() + x.mean(0) + x.argmax(1) + x.var(1)),
    OP(at::layer_norm(x.softmax(0), {64})),
    OP(at::batch_norm(x, {}, {}, {}, {}, true, 0.1, 1e-5, false)),
    OP(x.repeat({8, 8}).flatten().cumsum(0)),
    OP(std::get<0>(x.repeat({4, 4}).flatten().sort())),
    OP(std::get<0>(x.topk(3))),
    OP(at::adaptive_avg_pool2d(at::max_pool2d(x.view({1, 4, 32, 32}), {3, 3}), {2, 2})),
    OP(x.index_add(0, i, x.index({i})).scatter_add(0, i.view({1, 64}), x)),
    OP(x.clone().index_put_({x > 1}, 1).index_put_({i}, 2).gather(0, i.view({1, 64}))),
    OP(at::cross_entropy_loss(x, i, {}, at::Reduction::Mean, -100, 0.1) + at::one_hot(i, 64)),
    OP(at::linear(x, x, x[0]) + x.mv(x[1]) + x[0].dot(x[1])),
    OP(x.view({4, 32, 32}).to(at::kHalf).bmm(x.view({4, 32, 32}).to(at::kHalf))),
    OP(at::conv2d(x.view({1, 16, 16, 16}), x.view({16, 16, 4, 4}), x[0].narrow(0, 0, 16))),
    OP(at::conv_transpose2d(x.view({1, 16, 16, 16}), x.view({16, 16, 4, 4}))),
};

// In a process of its own, so that kernels are loaded and plans made during the capture.
TEST(Capture, TakesEveryFamilyOfOpsWithoutAWarmUp) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  const Tensor x = at::zeros({64, 64}).cuda();
  const Tensor i = at::zeros({64}, at::kLong).cuda();
  const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
  for (const auto& [name, op] : kOps) {
    SCOPED_TRACE(name);
    Tensor out;
    CUDAGraph graph;
    graph.capture_begin();
    out = op(x, i);
    graph.capture_end();
    for (int replay = 0; replay < 2; ++replay) {
      x.copy_(whole_numbers({64, 64}));
      i.copy_(at::randint(64, {64}, at::kLong));
      graph.replay();
      EXPECT_TRUE(at::allclose(out.cpu(), op(x.cpu(), i.cpu()), 1e-3, 1e-2));
    }
  }
}

TEST(Capture, DrawsNewRandomNumbersAtEachReplay) {
  SCONCE_NEEDS_GPU();
  Tensor noise;
  CUDAGraph graph;
  graph.capture([&] { noise = at::randn({1000}, at::kCUDA); });
  graph.replay();
  const Tensor first = noise.cpu();
  graph.replay();
  EXPECT_FALSE(at::equal(first, noise.cpu()));
  EXPECT_NEAR(noise.std().item<float>(), 1, 0.2);
}

TEST(Capture, SurvivesAHostReadAndAnImpossibleAllocation) {
  SCONCE_NEEDS_GPU();
  const Tensor x = at::ones({10}, at::kCUDA);
  CUDAGraph graph;
  const auto read = thrown<c10::Error>([&] { graph.capture([&] { (x + 1).cpu(); }); });
  EXPECT_TRUE(mentions(read.what(), {"captur", "CaptureTest.cpp"}));
  const auto allocate = [&] { graph.capture([] { at::empty({int64_t{1} << 40}, at::kCUDA); }); };
  EXPECT_TRUE(mentions(thrown<c10::OutOfMemoryError>(allocate).what(), {"empty"}));
  const auto wait = [&] { graph.capture([] { c10::cuda::getCurrentCUDAStream().synchronize(); }); };
  EXPECT_FALSE(thrown<c10::CUDAError>(wait).is_fatal());
  EXPECT_EQ(x.sum().item<float>(), 10);
  std::puts(read.what());

  Tensor doubled;
  {
    const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
    graph.capture_begin();
    EXPECT_THROW(x.sum().item(), c10::Error);
    doubled = x * 2;
    graph.capture_end();
  }
  graph.replay();
  EXPECT_EQ(doubled.sum().item<float>(), 20);
}

TEST(Capture, AFailureOnAParallelBranchReachesTheResult) {
  SCONCE_NEEDS_GPU();
  const Tensor x = at::ones({10}, at::kCUDA);
  const Tensor index = at::zeros({1}, x.options().dtype(at::kLong));
  const c10::cuda::CUDAStream side = c10::cuda::getStreamFromPool();
  Tensor out;
  CUDAGraph graph;
  graph.capture([&] {
    at::cuda::CUDAEvent fork;
    at::cuda::CUDAEvent join;
    fork.record();
    Tensor picked;
    {
      const c10::cuda::CUDAStreamGuard guard(side);
      fork.block(side);
      picked = x.index_select(0, index);
      join.record();
    }
    const Tensor total = x.sum();
    join.block(c10::cuda::getCurrentCUDAStream());
    out = total + picked;
  });
  index.fill_(12);
  graph.replay();
  EXPECT_THROW(out.item(), c10::IndexError);
  index.fill_(9);
  graph.replay();
  EXPECT_EQ(out.item<float>(), 11);
}

TEST(Capture, LeavesOtherThreadsToWorkAndToFail) {
  SCONCE_NEEDS_GPU();
  const Tensor x = at::ones({10}, at::kCUDA);
  Tensor out;
  CUDAGraph graph;
  graph.capture([&] {
    out = x + 1;
    std::jthread([&] {
      EXPECT_THROW(x.index_select(0, at::tensor({12}).cuda()).cpu(), c10::IndexError);
      EXPECT_THROW(at::empty({int64_t{1} << 40}, at::kCUDA), c10::OutOfMemoryError);
      EXPECT_EQ(at::ones({1 << 24}, at::kCUDA).sum().item<float>(), 1 << 24);
    }).join();
  });
  graph.replay();
  EXPECT_EQ(out.sum().item<float>(), 20);
}

}  // namespace
}  // namespace sconce_test
