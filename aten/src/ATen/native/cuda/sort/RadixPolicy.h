#pragma once

#include <ATen/native/cuda/common/Card.h>
#include <ATen/native/cuda/sort/kernels/RadixArgs.h>
#include <ATen/native/cuda/sort/kernels/SortArgs.h>
#include <ATen/native/sort/SortProblem.h>

namespace at::inline sconce::native::cuda {

enum class SortMethod : uint8_t { Merge, RadixSort, RadixSelect };
SortMethod choose_method(const SortProblem& problem);

enum class RadixStep : uint8_t { Count, Scatter, Select };

struct RadixVariant {
  ScalarType type;
  RadixStep step;
};

/// A block takes each run of `parts`, and leaves `parts.pitch` of its entries at most.
struct RadixPlan {
  LaunchConfig config;
  Runs parts;
};

/// Serves both launches of every pass.
RadixPlan plan_radix_sort(const SortProblem& problem);
/// One launch, over lines that are down to `length` entries.
RadixPlan plan_radix_select(const SortProblem& problem, int64_t length);
size_t radix_entry_bytes(ScalarType type);
KernelSource kernel_source(const RadixVariant& variant);

}  // namespace at::inline sconce::native::cuda
