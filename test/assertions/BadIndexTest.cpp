// Built-in ops with bad data, on a real GPU.

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/FaultInjection.h>

#include <assertions/Synchronize.h>
#include <support/Gpu.h>
#include <support/Thrown.h>

#include <thread>

namespace sconce_test {
namespace {

using at::Tensor;

Tensor longs(const std::vector<int64_t>& values, at::Device device = at::kCUDA) {
  return at::tensor(values).to(device);
}

Tensor table(at::Device device = at::kCUDA) {
  return at::arange(40, at::kFloat).view({10, 4}).to(device);
}

template <class Exception = c10::IndexError>
std::string read_error(const Tensor& tensor) {
  return thrown<Exception>([&] { tensor.cpu(); }).what();
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

TEST(BadIndex, IsBlamedOnItsOwnOpAndLine) {
  SCONCE_NEEDS_GPU();
  const Tensor rows = table().index_select(0, longs({1, 12, 3}));
  const int line = __LINE__ - 1;
  const Tensor product = rows.mm(rows.t());
  const std::string error = read_error(product);
  EXPECT_TRUE(mentions(error, {"index_select: index 12 is out of range for dimension 0 of size 10",
                               "(element [1] of the indices)", c10::str("BadIndexTest.cpp:", line),
                               "The device is still usable."}));
  EXPECT_FALSE(mentions(error, {"BLAS"}));
  EXPECT_THROW(product.sum().item(), c10::IndexError);
  EXPECT_THROW(at::nonzero(product > 0), c10::IndexError);
  EXPECT_EQ(table().index_select(0, longs({9})).sum().item<float>(), 36 + 37 + 38 + 39);
  EXPECT_NO_THROW(synchronize());
}

TEST(BadIndex, TaintsOnlyWhatIsComputedFromIt) {
  SCONCE_NEEDS_GPU();
  Tensor failed = table().index_select(0, longs({12, 1}));
  EXPECT_THROW(failed.cpu(), c10::IndexError);
  EXPECT_NO_THROW(table().to(at::kHalf).type_as(failed).cpu());
  at::mul_out(failed.resize_(0), table()[0], table()[0]);
  EXPECT_EQ(failed.sum().item<float>(), 14);
}

TEST(BadIndex, EveryOpSaysWhatItSaysOnTheCpu) {
  SCONCE_NEEDS_GPU();
  using In = const Tensor&;
  using Op = Tensor (*)(In data, In index);
  const Op ops[] = {
      [](In x, In i) { return x.index_select(0, i); },
      [](In x, In i) { return x.narrow(1, 0, 0).index_select(0, i); },
      [](In x, In i) { return at::embedding(x, i.view({2, 2}).t()); },
      [](In x, In i) { return x.gather(0, i.view({1, 4})); },
      [](In x, In i) { return x.scatter(0, i.view({1, 4}), x); },
      [](In x, In i) { return x.scatter(0, i.view({1, 4}), 2, "multiply"); },
      [](In x, In i) { return x.scatter_add(0, i.view({1, 4}), x); },
      [](In x, In i) { return x.index_add(0, i, x.narrow(0, 0, 4)); },
      [](In x, In i) { return x.index({at::zeros_like(i), i}); },
      [](In x, In i) { return x.clone().index_put_({i}, 1); },
      [](In, In i) { return at::one_hot(i, 10); },
      [](In x, In i) { return at::nll_loss(x.t(), i); },
      [](In x, In i) { return at::cross_entropy_loss(x.t(), i); },
  };
  for (const int64_t bad : {int64_t{10}, int64_t{-11}, int64_t{1} << 40, INT64_MIN}) {
    for (const Op op : ops) {
      const Tensor index = longs({0, 1, bad, 3}, at::kCPU);
      const std::string on_cpu =
          thrown<c10::IndexError>([&] { op(table(at::kCPU), index); }).what();
      EXPECT_EQ(first_line(read_error(op(table(), index.cuda()))), first_line(on_cpu));
    }
  }
  EXPECT_NO_THROW(synchronize());
}

TEST(BadIndex, IntegerDivisionByZeroIsAPlainError) {
  SCONCE_NEEDS_GPU();
  const Tensor quotient = at::div(longs({6, 7}), longs({2, 0}), "trunc");
  const int line = __LINE__ + 1;
  const Tensor rest = longs({6, 7}) % longs({0, 2});
  EXPECT_TRUE(mentions(read_error<c10::Error>(quotient), {"div: ZeroDivisionError"}));
  EXPECT_TRUE(mentions(read_error<c10::Error>(rest), {c10::str("BadIndexTest.cpp:", line)}));
}

TEST(BadIndex, FollowsTheDataAcrossStreamsThreadsAndPinnedCopies) {
  SCONCE_NEEDS_GPU();
  const Tensor row = table().index_select(0, longs({12}));
  Tensor buffer = at::zeros({2, 4}, at::kCUDA);
  buffer.narrow(0, 0, 1).copy_(row);
  const Tensor pinned = at::empty({2, 4}, at::TensorOptions().pinned_memory(true));
  pinned.copy_(buffer, true);
  C10_CUDA_CHECK_WO_DSA(cudaDeviceSynchronize());
  EXPECT_THROW(pinned.data_ptr(), c10::IndexError);
  EXPECT_THROW((pinned + 1).sum().item(), c10::IndexError);
  std::thread([&] {
    const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
    EXPECT_THROW(at::cat({buffer, buffer}).cpu(), c10::IndexError);
  }).join();
  EXPECT_NO_THROW(at::zeros_like(buffer).cpu());
  buffer.narrow(0, 1, 1).zero_();
  EXPECT_THROW(buffer.cpu(), c10::IndexError);
  buffer.zero_();
  EXPECT_NO_THROW(buffer.cpu());
}

TEST(BadIndex, OnlyTheFiftiethOfAHundredRequestsFails) {
  SCONCE_NEEDS_GPU();
  const Tensor rows = table();
  Tensor all_indices = at::arange(100, at::kLong) % 10;
  all_indices[49].fill_(12);
  all_indices = all_indices.cuda();
  const auto submit = [&] {
    std::vector<Tensor> results(100);
    for (int i = 0; i < 100; ++i) results[i] = rows.index_select(0, all_indices[i]).sum();
    return results;
  };
  const auto collect = [](const std::vector<Tensor>& results) {
    for (int i = 0; i < 100; ++i) {
      if (i == 49) {
        EXPECT_THROW(results[i].item(), c10::IndexError);
      } else {
        EXPECT_EQ(results[i].item<float>(), i % 10 * 16 + 6);
      }
    }
    EXPECT_NO_THROW(synchronize());
  };
  collect(submit());

  std::vector<Tensor> results;
  {
    const c10::cuda::InjectedFault wait(c10::cuda::driver().cuStreamSynchronize, CUDA_SUCCESS,
                                        {.times = 0});
    results = submit();
    EXPECT_EQ(wait.calls(), 0);
  }
  collect(results);

  for (const bool own_streams : {false, true}) {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        c10::cuda::OptionalCUDAStreamGuard guard;
        if (own_streams) guard.reset_stream(c10::cuda::getStreamFromPool());
        collect(submit());
      });
    }
  }
}

TEST(BadIndex, InAReplayNamesTheCapturedLineAndTheNextReplayIsClean) {
  SCONCE_NEEDS_GPU();
  const Tensor rows = table();
  const Tensor index = longs({0});
  Tensor sum;
  at::cuda::CUDAGraph graph;
  const int line = __LINE__ + 2;
  graph.capture([&] {
    const Tensor embedded = at::embedding(rows, index);
    sum = at::cat({embedded, at::zeros_like(embedded)}).sum();
  });
  for (const int64_t row : {1, 12, 2, 13, 14, 3}) {
    const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
    index.fill_(row);
    graph.replay();
    if (row < 10) {
      EXPECT_EQ(sum.item<float>(), row * 16 + 6);
    } else {
      if (row == 12) std::puts(read_error(sum).c_str());
      EXPECT_TRUE(
          mentions(read_error(sum), {c10::str("embedding: index ", row), "graph replayed at",
                                     c10::str("called at BadIndexTest.cpp:", line)}));
    }
  }
}

}  // namespace
}  // namespace sconce_test
