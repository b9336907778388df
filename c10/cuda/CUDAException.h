#pragma once

// The exceptions, the runtime's checks and device assertions. See docs/errors.md.

#include <c10/cuda/CUDADeviceAssertionHost.h>
#include <c10/cuda/CUDAErrors.h>
#include <c10/cuda/detail/CUDARuntimeCheck.h>
