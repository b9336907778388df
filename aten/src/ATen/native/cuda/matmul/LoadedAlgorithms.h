#pragma once

// cuBLASLt has a kernel for nearly every number of rows, and takes 2 to 3 ms to load each. So for a
// while after one such load, a new product borrows the algorithm of one that differs only in rows.

#include <ATen/cuda/CuBLAS.h>
#include <ATen/native/matmul/GemmProblem.h>

#include <chrono>
#include <optional>

namespace at::inline sconce::native::cuda {

/// `took` is the host's time for the first call of `algorithm` on this problem.
void note_first_call(const GemmProblem& p, bool tf32, const cublasLtMatmulAlgo_t& algorithm,
                     std::chrono::nanoseconds took);

/// Empty if it is time to load another, or no product was like enough.
std::optional<cublasLtMatmulAlgo_t> algorithm_to_borrow(const GemmProblem& p, bool tf32);

}  // namespace at::inline sconce::native::cuda
