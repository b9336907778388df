#pragma once

#include <cuda_runtime_api.h>

namespace sconce_test {

// A user's launch with too many threads per block, followed by its check.
void launch_oversized(cudaStream_t stream);

}  // namespace sconce_test
