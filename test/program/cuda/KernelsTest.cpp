// The kernels that only the optimiser asks for, as far as they can be tested with no GPU.

#include <ATen/ATen.h>
#include <ATen/native/cuda/elementwise/StagedChain.h>
#include <ATen/native/cuda/norm/NormPolicy.h>
#include <ATen/native/cuda/reduce/ReducePolicy.h>
#include <ATen/native/elementwise/AnchoredChains.h>

#include <gtest/gtest.h>

namespace optimiser_kernels_test {

using namespace at::native;
using namespace at::native::cuda;
using at::Tensor;
using at::detail::FusedResults;
using Callable = FusedResults (*)(const void*, at::TensorList);

Tensor halves(at::IntArrayRef sizes) {
  return at::empty(sizes, at::device(at::kMeta).dtype(at::kHalf));
}

std::shared_ptr<const StagedChain> staged_for(Callable callable, const Tensor& x, const Tensor& y) {
  const std::array tensors{&x, &y};
  return staged(record_anchored_chain(tensors, callable, nullptr).value(), tensors, nullptr);
}

FusedResults sum_and_activated_norm(const void* /*call*/, at::TensorList given) {
  const Tensor sum = given[0] + given[1];
  return {at::silu(at::layer_norm(sum, sum.size(-1))), sum};
}

template <class Variant>
void expect_compiles_with(const StagedChain& chain, const Variant& anchor) {
  const StageVariant stages{
      .rank = 2,
      .ragged = true,
      .inputs = {static_cast<uint8_t>(Access::Aligned) | StageVariant::kLinear,
                 static_cast<uint8_t>(Access::Shifted)}};
  EXPECT_NO_THROW(at::cuda::jit::compile(
      with_stages(kernel_source(anchor, kStageTypes), *chain.text, stages), 80));
}

TEST(StagedChains, AreSplitAtTheirAnchor) {
  const auto chain = staged_for(sum_and_activated_norm, halves({2, 3, 5, 77}), halves({77}));
  ASSERT_NE(chain, nullptr);
  EXPECT_EQ(chain->geometry.sizes(), (at::IntArrayRef{77, 30}));
  EXPECT_EQ(chain->recorded.prologue.expression.results.size(), 2);
  EXPECT_EQ(chain->recorded.epilogue.sources, std::vector{kAnchorSource});
  expect_compiles_with(*chain, NormalizeVariant{NormalizeOp::LayerNorm, NormalizeSkeleton::HeldRows,
                                                at::kHalf, at::kHalf, at::kHalf, 8, 4, 32});
}

// One that failed to would give the right answers, only slowly.
TEST(StagedChains, AreRecordedForEveryAnchor) {
  using Op = Tensor (*)(const Tensor&, const Tensor&);
#define OP(call) [](const Tensor& x, [[maybe_unused]] const Tensor& weight) { return at::call; }
  const Op ops[] = {OP(layer_norm(x, 8, weight, weight)),
                    OP(rms_norm(x, 8, weight)),
                    OP(group_norm(x, 2, weight, weight)),
                    OP(softmax(x, -1, at::kFloat)),
                    OP(_softmax(x, -1, false)),
                    OP(_safe_softmax(x, -1)),
                    OP(log_softmax(x, -1)),
                    OP(_log_softmax(x, -1, false)),
                    OP(sum(x)),
                    OP(mean(x, 1)),
                    OP(prod(x, 0)),
                    OP(amax(x, 1)),
                    OP(amin(x, 1)),
                    OP(logsumexp(x, 1)),
                    OP(any(x > 0, 1)),
                    OP(all(x > 0))};
#undef OP
  const auto callable = [](const void* op, at::TensorList given) {
    return FusedResults{(*static_cast<const Op*>(op))(-given[0], given[1])};
  };
  const Tensor x = halves({4, 8, 8});
  const Tensor weight = halves({8});
  const std::array tensors{&x, &weight};
  for (const Op& op : ops) {
    EXPECT_NE(staged(record_anchored_chain(tensors, callable, &op).value(), tensors, nullptr),
              nullptr)
        << &op - ops;
  }
}

TEST(StagedChains, LeaveATransposedOperandToAnElementwiseKernel) {
  EXPECT_EQ(staged_for(sum_and_activated_norm, halves({64, 32}), halves({32, 64}).t()), nullptr);
}

TEST(StagedChains, FeedAReduction) {
  const auto chain =
      staged_for([](const void* /*call*/,
                    at::TensorList given) { return FusedResults{(given[0] * given[1]).sum(1)}; },
                 halves({30, 77}), halves({77}));
  ASSERT_NE(chain, nullptr);
  expect_compiles_with(
      *chain, ReduceVariant{ReduceOp::Sum, at::kHalf, at::kFloat, at::kHalf, 8, true, false, 32});
}

TEST(AttentionRepair, Compiles) {
  EXPECT_NO_THROW(
      at::cuda::jit::compile(at::cuda::jit::instantiate("attention/kernels/Repair.cuh",
                                                        "repair_attention", {"c10::Half", "float"}),
                             80));
}

}  // namespace optimiser_kernels_test
