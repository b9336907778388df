#pragma once

#include <ATen/native/cuda/common/Card.h>
#include <ATen/native/cuda/tensor/kernels/PadArgs.h>
#include <ATen/native/tensor/PadProblem.h>

namespace at::inline sconce::native::cuda {

struct PadVariant {
  uint8_t word_bytes;
  uint8_t width;
  math::PadMode mode;
  uint8_t rank;
  bool wide_index;
};

struct PadPlan {
  PadVariant variant;
  LaunchConfig config;
  PadArgs args;
};

PadPlan plan_padding(const PadProblem& problem, bool general = false);
KernelSource kernel_source(const PadVariant& variant);

}  // namespace at::inline sconce::native::cuda
