#pragma once

#include <c10/macros/Macros.h>

// Devices past this many are not seen.
#define C10_COMPILE_TIME_MAX_GPUS 16
