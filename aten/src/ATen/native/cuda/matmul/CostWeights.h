#pragma once

// Written by benchmarks/routes/fit.py, from timings on an H200.

#include <ATen/native/cuda/matmul/HopperTuning.h>

namespace at::inline sconce::native::cuda {

// clang-format off
inline constexpr std::array<Cost::Terms, 5> kCostWeights{{
    {2.54, 0.125, 8.69e-06, 7.62e-05, 1.05e-05, 0.000445, 0.00102, 3.67e-05, 5.56e-05, 4.52e-05, 4.05e-05, 1.02e-08, 7e-5, 0},
    {2.5, 0.173, 0.0461, 0.046, 0.0577, 0.0122, 7.16e-06, 3.52e-06, 2.01e-07, 0, 0, 0},
    {3, 0.2, 6e-7, 0, 1.6e-5, 5e-6, 0, 0, 5e-6},
    {3.27, 0, 0.000232, 0.000174, 0.0118, 5.02e-06, 7.95e-07, 0, 0.0139, 0.0554, 2, 1.1e-6},
    {4.81, 6.57e-10, 0.000323, 0.000258, 0.036, 1.52e-06, 1.96e-07, 1.49e-07, 0.0583, 0, 2, 1.1e-6},
}};
// clang-format on

}  // namespace at::inline sconce::native::cuda
