#pragma once

#include <c10/cuda/CUDAStream.h>

namespace sconce_test {

inline void synchronize() { c10::cuda::getCurrentCUDAStream().synchronize(); }

}  // namespace sconce_test
