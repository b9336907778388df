#pragma once

#include <ATen/native/conv/ConvProblem.h>
#include <ATen/native/cuda/plan/Route.h>

namespace at::inline sconce::native::cuda {

/// `run`, then the kernel of RepairConv.cuh.
Runner<ConvProblem> with_repair(Runner<ConvProblem> run, const ConvProblem& problem);

}  // namespace at::inline sconce::native::cuda
