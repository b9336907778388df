#include <ATen/native/cuda/cudnn/ConvGraph.h>
#include <ATen/native/matmul/Activation.h>

#include <gtest/gtest.h>

namespace sconce_test {
namespace {

using namespace at::native;

TEST(ConvGraph, CuDNNAcceptsEveryPassAndEpilogue) {
  alignas(16) char memory[16];
  const ConvAxis axis{.in = 9, .out = 5, .filter = 3, .stride = 2, .padding = 1};
  for (const at::ScalarType dtype : {at::kHalf, at::kDouble}) {
    for (const ConvAxis depth : {ConvAxis{}, axis}) {
      ConvProblem problem{ConvPass::Forward,
                          dtype,
                          {2, 2, 4, 8, depth, axis, axis, dtype == at::kHalf},
                          memory,
                          memory,
                          memory};
      for (const ConvPass pass :
           {ConvPass::InputGradient, ConvPass::WeightGradient, ConvPass::Forward}) {
        problem.pass = pass;
        EXPECT_EQ(cudnn::ConvGraph(problem).operations().size(), 1U);
      }
      problem.bias = problem.residual = memory;
      problem.activation = activation_of(FunctorId::Relu, problem.dtype);
      EXPECT_EQ(cudnn::ConvGraph(problem).operations().size(), 4U);
      EXPECT_NE(cudnn::ConvGraph::variant_pack(problem, nullptr).raw(), nullptr);
    }
  }
}

}  // namespace
}  // namespace sconce_test
