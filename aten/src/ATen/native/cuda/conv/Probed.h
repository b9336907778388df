#pragma once

#include <ATen/native/conv/ConvProblem.h>
#include <ATen/native/cuda/plan/Route.h>

namespace at::inline sconce::native::cuda {

/// A library's `run`, made to treat NaN and infinity as the CPU does; null if it cannot be. One
/// that clamps an infinity, or multiplies it by zeros of its own, gets a repair. Waits for the
/// device.
Runner<ConvProblem> probed(Runner<ConvProblem> run, const ConvProblem& problem);

}  // namespace at::inline sconce::native::cuda
