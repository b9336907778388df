#pragma once

// PyTorch's name for this header.
#include <c10/cuda/DriverAPI.h>
