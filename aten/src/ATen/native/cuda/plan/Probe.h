#pragma once

// The libraries promise little about NaN and infinity, and their kernels differ. So a new plan is
// first run on scratch operands that are full of them. These wait for the device.

#include <ATen/native/conv/ConvProblem.h>
#include <ATen/native/cuda/plan/Route.h>
#include <ATen/native/matmul/GemmProblem.h>

namespace at::inline sconce::native::cuda {

/// `run`, or null if its ReLU makes a number of NaN.
Runner probed(Runner run, const GemmProblem& problem);

/// Likewise. One that clamps an infinity, or multiplies it by zeros of its own, gets a repair.
Runner probed(Runner run, const ConvProblem& problem);

}  // namespace at::inline sconce::native::cuda
