#pragma once

// Users' kernels, compiled by nvcc and launched on the current stream.

#include <cstdint>

namespace sconce_test {

// Fails unless *value < 10, by CUDA_KERNEL_ASSERT2 in a device function.
void launch_assert(const int64_t* value);

// One block sums 64 floats through shared memory. Negative ones fail a check and count as zero.
void launch_checked_sum(const float* values, float* sum);

// Every thread of a large grid fails.
void launch_failing_everywhere();

// Each stores to `address` from every thread of a grid; one stamps and the other does not.
void launch_stamped_store(int* address);
void launch_silent_store(int* address);

void launch_trapping_assert(const int64_t* value);

}  // namespace sconce_test
