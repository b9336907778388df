#include <ATen/cuda/CUDAGraph.h>

#include <support/Differential.h>

namespace sconce_test {
namespace {

TEST(RepeatedIndicesInAGraph, AreSortedAnewAtEachReplay) {
  SCONCE_NEEDS_GPU();
  const at::Tensor totals = at::zeros(2, at::device(at::kCUDA).dtype(at::kBFloat16));
  const at::Tensor index = at::zeros(4096, at::device(at::kCUDA).dtype(at::kLong));
  at::cuda::CUDAGraph graph;
  graph.capture([&] { totals.scatter_(0, index, 1, "add"); });
  graph.replay();
  index.slice(0, 0, 1024).fill_(1);
  graph.replay();
  EXPECT_EQ(values_of(totals), (std::vector<double>{7168, 1024}));
}

TEST(IndexOpsInAGraph, NeedNoWaitWhereTheSizesAreKnown) {
  SCONCE_NEEDS_GPU();
  const at::Tensor x = at::arange(3, at::device(at::kCUDA).dtype(at::kFloat));
  at::Tensor counts = at::zeros(3, x.options().dtype(at::kLong));
  at::Tensor joined;
  const auto compute = [&] {
    const at::Tensor offsets = counts.cumsum(0) - counts;
    joined = at::cat({x.repeat_interleave(counts, 0, 3), x.masked_scatter(counts == 0, x + 5),
                      std::get<0>(at::embedding_bag(x.view({3, 1}), counts, offsets)).view(3)});
  };
  counts.fill_(1);
  at::cuda::CUDAGraph graph;
  graph.capture(compute);
  counts.copy_(at::tensor({2, 0, 1}));
  graph.replay();
  EXPECT_EQ(values_of(joined), (std::vector<double>{0, 0, 2, 0, 5, 2, 2, 0, 1}));
}

}  // namespace
}  // namespace sconce_test
