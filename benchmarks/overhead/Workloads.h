#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

struct CUstream_st;

namespace bench {

/// Queues an op so many times. Run it on the thread that made it.
using Workload = std::function<void(int64_t)>;

/// `op` is "add", "gather", "gemm" or "conv". Makes `stream` this thread's current one.
Workload checked_workload(std::string_view op, bool large, CUstream_st* stream);
/// The same source, built against the unchecked copy of Sconce.
Workload unchecked_workload(std::string_view op, bool large, CUstream_st* stream);

}  // namespace bench
