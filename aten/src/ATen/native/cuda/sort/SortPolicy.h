#pragma once

#include <ATen/native/cuda/common/Card.h>
#include <ATen/native/cuda/sort/kernels/SortArgs.h>
#include <ATen/native/sort/SortProblem.h>

namespace at::inline sconce::native::cuda {

struct SortVariant {
  ScalarType type;
  bool wide_entries;
  bool merges;
};

/// One launch. The first sorts tiles into runs, and the others merge them until one is left.
struct SortPlan {
  SortVariant variant;
  LaunchConfig config;
  Runs runs;  ///< What it leaves.
};

SortPlan plan_sort(const SortProblem& problem);
SortPlan plan_merge(const SortProblem& problem, const SortPlan& previous);
size_t entry_bytes(const SortVariant& variant);
KernelSource kernel_source(const SortVariant& variant);

}  // namespace at::inline sconce::native::cuda
