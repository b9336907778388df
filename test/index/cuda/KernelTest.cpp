#include <ATen/Functions.h>
#include <ATen/native/cuda/index/EmbeddingBag.h>
#include <ATen/native/cuda/index/Index.h>
#include <ATen/native/cuda/index/Loss.h>
#include <ATen/native/cuda/index/Nonzero.h>
#include <ATen/native/cuda/index/Search.h>
#include <ATen/native/cuda/index/SortedScatter.h>

#include <support/CompileKernel.h>

namespace sconce_test {
namespace {

using namespace at::native;
using namespace at::native::cuda;

TEST(IndexKernels, CompileForEveryArchitecture) {
  using enum IndexAction;
  constexpr auto kAny = at::ScalarType::Undefined;
  for (const IndexVariant& variant : std::initializer_list<IndexVariant>{
           {0, Gather, kAny, 16, 2, 1, false, true, false},
           {0b10, Assign, kAny, 1, 5, 3, true, false, true},
           {1, Check, kAny, 4, 1, 1, false, false, false},
           {0, Add, at::kShort, 2, 2, 1, false, true, false},
           {0, Add, at::kFloat, 4, 1, 1, false, false, false},
           {0, Add, at::kFloat, 16, 2, 1, false, true, false},
           {0, Maximum, at::kHalf, 2, 2, 1, false, true, false},
           {0, Multiply, at::kDouble, 8, 3, 1, false, true, false}}) {
    EXPECT_TRUE(compiles_everywhere(kernel_source(variant)));
  }
  for (const LossStep step : {LossStep::EachLabel, LossStep::Sum, LossStep::Finish}) {
    EXPECT_TRUE(compiles_everywhere(kernel_source(LossVariant{at::kHalf, step})));
  }
  for (const bool writes : {false, true}) {
    EXPECT_TRUE(compiles_everywhere(kernel_source(NonzeroVariant{writes})));
  }
}

TEST(IndexKernels, SortedScattersCompileForEveryArchitecture) {
  using enum IndexAction;
  for (const SortedScatterVariant& variant : std::initializer_list<SortedScatterVariant>{
           {ScatterStage::Locate, at::kInt},
           {ScatterStage::TotalBlocks, at::kLong, at::kHalf, Multiply},
           {ScatterStage::Write, at::kInt, at::kBFloat16, Add},
           {ScatterStage::Write, at::kInt, at::kBool, Add},
           {ScatterStage::Write, at::kLong, at::kShort, Assign}}) {
    EXPECT_TRUE(compiles_everywhere(kernel_source(variant)));
  }
}

TEST(IndexKernels, BagsAndSearchesCompileForEveryArchitecture) {
  using enum at::math::BagMode;
  EXPECT_TRUE(compiles_everywhere(kernel_source(BagVariant{at::kBFloat16, 8, Sum})));
  EXPECT_TRUE(compiles_everywhere(kernel_source(BagVariant{at::kDouble, 1, Max})));
  EXPECT_TRUE(compiles_everywhere(kernel_source(SearchVariant{at::kHalf})));
}

TEST(IndexKernels, WholeRowsMoveInTheWidestAlignedAccesses) {
  const at::Tensor index(at::empty({3}, at::kLong));
  const auto bytes_for = [&](int64_t width, uintptr_t address, IndexAction action) {
    IndexProblem problem{.action = action,
                         .dtype = at::kHalf,
                         .loop = Geometry({width, 3}, 3),
                         .indexed = reinterpret_cast<void*>(address)};
    problem.indices.push_back({&index, 0, 10, width});
    problem.loop.set_strides(IndexProblem::kDirect, {width, 3}, {1, width});
    problem.loop.stride(0, IndexProblem::kIndexed) = 1;
    problem.loop.stride(1, IndexProblem::kFirstIndex) = 1;
    return choose_variant(problem).bytes;
  };
  EXPECT_EQ(bytes_for(768, 512, IndexAction::Gather), 16);
  EXPECT_EQ(bytes_for(768, 516, IndexAction::Assign), 4);
  EXPECT_EQ(bytes_for(100, 512, IndexAction::Gather), 8);
  EXPECT_EQ(bytes_for(7, 512, IndexAction::Gather), 2);
  EXPECT_EQ(bytes_for(768, 512, IndexAction::Add), 2);
}

}  // namespace
}  // namespace sconce_test
