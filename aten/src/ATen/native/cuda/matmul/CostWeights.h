#pragma once

// Written by benchmarks/routes/fit.py, from timings on an H200.

#include <ATen/native/cuda/matmul/HopperTuning.h>

namespace at::inline sconce::native::cuda {

// clang-format off
inline constexpr std::array<Cost::Terms, 5> kCostWeights{{
    {3, 0.0403, 1.16e-05, 9.64e-05, 7.82e-06, 0.000357, 0.000637, 5.74e-05, 5.99e-05, 2.62e-05, 0, 4.14e-08, 5.07e-05, 2.58e-05},
    {2.34, 0.133, 0.074, 0.092, 0.0305, 0.0143, 5.89e-06, 4.45e-06, 1.97e-07, 0.00436, 0, 0, 0, 0},
    {1.71, 0.054, 6.28e-08, 1.38e-08, 0, 1.2e-05, 0.00159, 0.38, 9.07e-06, 0, 0, 0, 0, 0},
    {3.46, 0, 0.000379, 0.000172, 0, 2.19e-06, 5.7e-07, 1.49e-07, 0.0249, 0.0483, 1.2, 7.12e-07, 0, 0},
    {4.98, 3.16e-11, 0.00049, 0.000226, 0.0336, 8.63e-07, 3.19e-07, 1.55e-07, 0.0652, 0, 1.29, 1.05e-06, 0, 0},
}};
// clang-format on

}  // namespace at::inline sconce::native::cuda
