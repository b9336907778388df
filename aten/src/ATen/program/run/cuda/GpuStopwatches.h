#pragma once

#include <ATen/program/run/Stopwatch.h>
#include <ATen/program/run/cuda/Cupti.h>

namespace at::inline sconce::program {

/// For the current stream. It sees kernels if CUPTI can be used, and otherwise warns once.
std::unique_ptr<Stopwatch> gpu_stopwatch();

/// Gives each piece of `work` to the step that is its label. A graph's all have one label, so they
/// go by `graph_steps`, which has the step of each in order.
void share_out(std::vector<DeviceWork> work, ArrayRef<size_t> graph_steps,
               std::vector<ProgramStep>& steps);

}  // namespace at::inline sconce::program
