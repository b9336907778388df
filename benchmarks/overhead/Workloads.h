#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

struct CUstream_st;

namespace bench {

/// Queues an op so many times. Run it on the thread that made it.
using Workload = std::function<void(int64_t)>;

/// The device memory of a large op's two operands and its result. Null for a small op.
using Places = std::array<void*, 3>;
inline constexpr size_t kBytesPerPlace = size_t{128} << 20;

/// `op` is "add", "gather", "gemm", "conv", or the path of a .pt2 file that has its inputs beside
/// it in a .safetensors. Makes `stream` this thread's current one.
Workload checked_workload(std::string_view op, const Places& places, CUstream_st* stream);
/// The same source, built against the unchecked copy of Sconce.
Workload unchecked_workload(std::string_view op, const Places& places, CUstream_st* stream);

}  // namespace bench
