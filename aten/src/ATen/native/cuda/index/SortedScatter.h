#pragma once

// Writes through indices without atomics. A *pick* is a position along the dimensions in which the
// indices choose, and moves a *slice*, which spans the others. The picks are sorted by their
// target, and one thread makes each element of a target from all its picks, in order.

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native::cuda {

enum class ScatterStage : uint8_t { Locate, TotalBlocks, Write };

struct SortedScatterVariant {
  ScatterStage stage;
  ScalarType target_type;  ///< Int or Long
  ScalarType dtype = ScalarType::Undefined;
  IndexAction action = IndexAction::Check;
};

at::cuda::jit::KernelSource kernel_source(const SortedScatterVariant& variant);

bool needs_sorted_scatter(const IndexProblem& problem);
void run_sorted_scatter(const IndexProblem& problem);

}  // namespace at::inline sconce::native::cuda
