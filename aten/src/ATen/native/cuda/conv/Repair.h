#pragma once

#include <ATen/native/conv/ConvProblem.h>
#include <ATen/native/cuda/plan/Route.h>

namespace at::inline sconce::native::cuda {

/// Whether the repair would compute a result with this value again.
bool is_repaired(double result, ScalarType dtype);

/// `run`, then the kernel of RepairConv.cuh. Not for the WeightGradient pass.
Runner with_repair(Runner run, ScalarType dtype, ConvPass pass);

}  // namespace at::inline sconce::native::cuda
