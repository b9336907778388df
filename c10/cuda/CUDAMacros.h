#pragma once

#include <c10/macros/Macros.h>

// Devices past this many are not seen.
#define C10_COMPILE_TIME_MAX_GPUS 16

// Device assertions are always on, so code that is kept for them is compiled.
#ifndef TORCH_USE_CUDA_DSA
#define TORCH_USE_CUDA_DSA
#endif
