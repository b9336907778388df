// Real operators that write failed data to older tensors.

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDADeviceAssertionHost.h>
#include <c10/cuda/CUDAEvent.h>
#include <torch/library.h>

#include <failure/UserKernels.h>
#include <support/Gpu.h>
#include <support/Thrown.h>

#include <thread>

namespace sconce_test {
namespace {

using at::Tensor;
using c10::IndexError;
using namespace std::chrono_literals;

Tensor token(int64_t value) { return at::full({4}, value, at::dtype(at::kLong).device(at::kCUDA)); }

// Four by four, and still pending unless its kernel had to be compiled.
Tensor rows_for(const Tensor& tokens, at::ScalarType dtype = at::kFloat) {
  const Tensor table = at::arange(40, at::dtype(dtype).device(tokens.device())).view({10, 4});
  if (tokens.is_cuda()) launch_delay(2ms);
  return at::embedding(table, tokens);
}

Tensor bad(at::ScalarType dtype = at::kFloat) { return rows_for(token(10), dtype); }
Tensor good(at::ScalarType dtype = at::kFloat) { return rows_for(token(1), dtype); }

using Write = std::pair<const char*, void (*)(const Tensor& cache, const Tensor& tokens)>;
#define WRITE(...)                                                          \
  Write {                                                                   \
    #__VA_ARGS__, [](const Tensor& cache, const Tensor& i) { __VA_ARGS__; } \
  }

Tensor counting(const Tensor& like, int64_t count) {
  return at::arange(count, like.options().dtype(at::kLong));
}

// The cache is 2 by 4 by 4, and `i` holds four tokens: ones, or tens, which are bad.
const std::array kWrites {
  WRITE(cache[0].copy_(rows_for(i))), WRITE(cache[1].t().copy_(rows_for(i, at::kHalf))),
      WRITE(cache.add_(rows_for(i)).mul_(2)), WRITE(cache.masked_fill_(rows_for(i) < 6, 7)),
      WRITE(Tensor out = cache[0]; at::mul_out(out, rows_for(i), rows_for(i * 0 + 2))),
      WRITE(Tensor out = cache[1]; at::mm_out(out, rows_for(i), cache[0].clone())),
      WRITE(cache[1].addmm_(rows_for(i), rows_for(i))),
      WRITE(cache[1].index_put_({counting(i, 4)}, rows_for(i))),
      WRITE(cache[1].index_put_({counting(i, 4) * i.clamp_max(2)}, cache[0].clone() + 1)),
      WRITE(cache[0].index_add_(0, i.clamp_max(3), rows_for(i))),
      WRITE(cache.view(-1).index_add_(0, counting(i, 2000) % 8 * i[0],
                                      at::ones({2000}, cache.options()))),
      WRITE(cache.view(at::kHalf).view(-1).index_add_(
          0, counting(i, 4) * i * 3 + 1, at::ones({4}, cache.options().dtype(at::kHalf)))),
      WRITE(cache[0].scatter_(0, (counting(i, 4) * i).view({1, 4}), 9)),
      WRITE(cache.view(at::kInt).div_(10 - i * (counting(i, 4) == 3), "trunc")),
      WRITE(at::batch_norm(rows_for(i), {}, {}, cache[0][0], cache[0][1], true, 0.5, 1e-5, false)),
};

void expect_as_on_the_cpu(const Write& write, bool as_graph) {
  SCOPED_TRACE(write.first);
  const Tensor expected = at::arange(1, 33, at::kFloat).view({2, 4, 4});
  const Tensor cache = expected.cuda();
  const Tensor tokens = token(1);
  at::cuda::CUDAGraph graph;
  if (as_graph) graph.capture([&] { write.second(cache, tokens); });
  for (const int64_t value : {1, 10, 1, 10, 10, 1}) {
    tokens.fill_(value);
    const auto request = [&] {
      as_graph ? graph.replay() : write.second(cache, tokens);
      cache.sum().item();
    };
    if (value == 1) {
      write.second(expected, tokens.cpu());
      EXPECT_NO_THROW(request());
    } else {
      EXPECT_THROW(write.second(expected, tokens.cpu()), c10::Error);
      EXPECT_THROW(request(), c10::Error);
    }
    std::jthread([&] { EXPECT_TRUE(cache.cpu().allclose(expected)) << "after " << value; });
  }
}

TEST(SharedState, EveryKindOfWriteIsWithheld) {
  SCONCE_NEEDS_GPU();
  for (const Write& write : kWrites) expect_as_on_the_cpu(write, /*as_graph=*/false);
}

TEST(SharedState, EveryKindOfWriteIsWithheldInAGraph) {
  SCONCE_NEEDS_GPU();
  for (const Write& write : kWrites) expect_as_on_the_cpu(write, /*as_graph=*/true);
}

TEST(SharedState, ARequestThatLostAWriteIsToldWhateverItReads) {
  SCONCE_NEEDS_GPU();
  for (const Write& write : kWrites) {
    SCOPED_TRACE(write.first);
    const Tensor cache = at::ones({2, 4, 4}, at::kCUDA);
    write.second(cache, token(10));
    EXPECT_THROW(good().cpu(), c10::Error);
    cache[0].copy_(cache[1] * 5);
    EXPECT_EQ(cache.sum().item<float>(), 96);
  }
}

TEST(SharedState, AnothersLookupFailsIfAllThatItCouldFindWasToBeWritten) {
  SCONCE_NEEDS_GPU();
  const Tensor cache = at::ones({2, 4, 4}, at::kCUDA);
  cache[0].add_(bad());
  std::jthread([&] {
    EXPECT_THROW(cache[0].index_select(0, token(2)).cpu(), IndexError);
    EXPECT_EQ(cache.index_select(0, token(1)).sum().item<float>(), 64);
  }).join();
  EXPECT_THROW(cache.cpu(), IndexError);
}

TEST(SharedState, ALongChainOfPendingLookupsWithholdsAWrite) {
  SCONCE_NEEDS_GPU();
  const Tensor cache = at::ones({2, 4}, at::kCUDA);
  const Tensor table = at::ones({10}, at::kCUDA);
  for (const int bad_step : {-1, 0, 40, 99}) {
    launch_delay(50ms);
    Tensor sum = cache[1];
    for (int i = 0; i < 100; ++i) sum = sum + table.index_select(0, token(i == bad_step ? 10 : 0));
    cache[0].copy_(sum + bad_step);
    if (bad_step >= 0) {
      EXPECT_THROW(cache.cpu(), IndexError);
    }
    EXPECT_EQ(cache[0][0].item<float>(), 100);
  }
}

TEST(SharedState, RunningStatisticsOfTheirOwnStorageSurvive) {
  SCONCE_NEEDS_GPU();
  const Tensor mean = at::ones({4}, at::kCUDA);
  const Tensor variance = at::ones({4}, at::kCUDA);
  EXPECT_THROW(at::batch_norm(bad(), {}, {}, mean, variance, true, 0.5, 1e-5, false).cpu(),
               IndexError);
  EXPECT_EQ((mean + variance).sum().item<float>(), 8);
}

TEST(SharedState, APartOfAHostBufferIsLeftAsItWas) {
  SCONCE_NEEDS_GPU();
  for (const bool pinned : {false, true}) {
    const Tensor host = at::ones({2, 4, 4}, at::TensorOptions().pinned_memory(pinned));
    EXPECT_THROW(host[0].copy_(bad()), IndexError);
    EXPECT_THROW(host.select(2, 0).copy_(bad()[0]), IndexError);
    EXPECT_EQ(host.sum().item<float>(), 32);
  }
}

TEST(SharedState, AQueuedCopyFailsOnlyItsRegionOfAPinnedBuffer) {
  SCONCE_NEEDS_GPU();
  const Tensor cache = at::ones({2, 4, 4}, at::kCUDA);
  const Tensor host = at::ones({2, 4, 4}).pin_memory();
  host[0].copy_(bad(), /*non_blocking=*/true);
  cache[0].copy_(host[0], /*non_blocking=*/true);
  EXPECT_THROW(c10::cuda::getCurrentCUDAStream().synchronize(), IndexError);
  EXPECT_EQ(cache.sum().item<float>(), 32);
  EXPECT_THROW(host[0].data_ptr(), IndexError);
  EXPECT_THROW(host[1].add_(host[0]), IndexError);
  EXPECT_EQ(host[1].sum().item<float>(), 16);
  host[0].zero_();
  EXPECT_EQ(host.sum().item<float>(), 16);
}

TEST(SharedState, ATensorMadeSmallerCanBeCleared) {
  SCONCE_NEEDS_GPU();
  const Tensor buffer = bad();
  EXPECT_THROW(buffer.cpu(), IndexError);
  EXPECT_THROW(buffer.resize_({3}).cpu(), IndexError);
  EXPECT_EQ(buffer.zero_().sum().item<float>(), 0);
  EXPECT_THROW(buffer.resize_({4}).cpu(), IndexError);
}

TEST(SharedState, ACloneOfAGoodReplayOutlivesABadOne) {
  SCONCE_NEEDS_GPU();
  const Tensor tokens = token(1);
  Tensor out;
  at::cuda::CUDAGraph graph;
  graph.capture([&] { out = rows_for(tokens); });
  graph.replay();
  const Tensor first = out.clone();
  tokens.fill_(10);
  graph.replay();
  EXPECT_EQ(first[0][0].item<float>(), 4);
  EXPECT_THROW(out.cpu(), IndexError);
}

TEST(ForeignWork, AFailureFollowsTheTensorsOfAJitKernelButSparesItsConstOnes) {
  SCONCE_NEEDS_GPU();
  const Tensor weights = good(at::kInt);
  const Tensor older = at::zeros_like(weights);
  const Tensor failed = bad(at::kInt);
  const Tensor out = at::empty_like(failed);
  launch_increment(out, failed);
  launch_increment(older, weights, /*fails=*/true);
  std::jthread([&] {
    EXPECT_THROW(out.cpu(), IndexError);
    EXPECT_THROW(older.cpu(), c10::DeviceAssertionError);
    EXPECT_NO_THROW(weights.cpu());
  }).join();
  for (int i = 0; i < 2; ++i) EXPECT_THROW(out.cpu(), IndexError);
  EXPECT_NO_THROW(older.cpu());
}

TEST(ForeignWork, ABadRequestBehindAKernelInAGraphThrowsAndTheNextIsServed) {
  SCONCE_NEEDS_GPU();
  for (const bool by_pointer : {false, true}) {
    const Tensor in = good(at::kInt);
    const Tensor out = at::zeros_like(in);
    at::cuda::CUDAGraph graph;
    graph.capture([&] {
      by_pointer ? launch_increment(out.data_ptr<int>(), in.data_ptr<int>(), 16)
                 : launch_increment(out, in);
    });
    for (const bool scoped : {false, true}) {
      const auto request = [&](int64_t value) {
        std::optional<c10::cuda::FailureScope> scope;
        if (scoped) scope.emplace();
        in.copy_(rows_for(token(value), at::kInt));
        graph.replay();
        return out[0][0].item<int>();
      };
      EXPECT_THROW(request(10), IndexError);
      EXPECT_EQ(request(2), 9);
    }
  }
}

TEST(ForeignWork, AnOperatorThatKeepsItsResultServesTheNextRequest) {
  SCONCE_NEEDS_GPU();
  static Tensor workspace;
  torch::Library library(torch::Library::DEF, "failure_test", std::nullopt, __FILE__, __LINE__);
  library.def("increment(Tensor x, bool fails, bool keeps) -> Tensor");
  library.impl(
      "increment", c10::DispatchKey::CUDA, +[](const Tensor& x, bool fails, bool keeps) {
        const Tensor out = keeps ? workspace : at::empty_like(x);
        launch_increment(out.data_ptr<int>(), x.data_ptr<int>(), 16, fails);
        return out;
      });
  const auto increment = c10::Dispatcher::singleton()
                             .findSchemaOrThrow("failure_test::increment", "")
                             .typed<Tensor(const Tensor&, bool, bool)>();
  const Tensor x = good(at::kInt);
  workspace = at::empty_like(x);
  EXPECT_THROW(increment.call(x, true, true).cpu(), c10::DeviceAssertionError);
  EXPECT_EQ(increment.call(x, false, true)[0][0].item<int>(), 5);
  const Tensor fresh = increment.call(x, true, false);
  for (int i = 0; i < 2; ++i) EXPECT_THROW(fresh.cpu(), c10::DeviceAssertionError);
}

TEST(ForeignWork, APollingLoopLearnsOfAFailureBeforeItReadsItsPinnedPointer) {
  SCONCE_NEEDS_GPU();
  const Tensor host = at::ones({4, 4}).pin_memory();
  const float* const held = host.const_data_ptr<float>();
  const auto request = [&](const Tensor& rows) {
    host.copy_(rows, /*non_blocking=*/true);
    c10::cuda::CUDAEvent done;
    done.record();
    while (!done.query()) std::this_thread::yield();
    return *held;
  };
  EXPECT_THROW(request(bad()), IndexError);
  EXPECT_EQ(request(good()), 4);
}

}  // namespace
}  // namespace sconce_test
