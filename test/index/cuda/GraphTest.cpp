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

}  // namespace
}  // namespace sconce_test
