#pragma once

// All that kernel source needs in order to assert, and under nvcc to launch as well.

#include <c10/cuda/detail/LaunchContext.h>

#ifndef __CUDACC_RTC__
// Quoted, so that it is not among the headers embedded for NVRTC.
#include "CUDAException.h"
#endif
