#pragma once

#include <c10/cuda/CUDAErrors.h>

#include <string>

namespace c10::cuda::inline sconce::detail {

// The lines that the driver has logged since the last call. Empty unless the driver is running.
std::string drain_driver_log();

// The text of an exception, a warning or an abort.
std::string format_report(const CUDAErrorReport& report);

}  // namespace c10::cuda::inline sconce::detail
