#pragma once

// What a lower layer of c10/cuda needs of a higher one. Inline code's share is in
// detail/CUDAFailureHooks.h.

#include <c10/core/Device.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>

#include <memory>
#include <string>

namespace c10::cuda::inline sconce {

// Makes the CUDAGraph that is capturing the current stream, if one is, hold on to `resource`.
C10_API void keep_alive_in_graph(const std::shared_ptr<const void>& resource);

namespace detail {

// How the device's memory is spent, for an out-of-memory error.
std::string describe_memory(DeviceIndex device);

// Whether all its launches are known to have ended.
bool is_idle(Lane& lane) noexcept;

// Whether this thread is between CUDAGraph's capture_begin and capture_end.
C10_API bool this_thread_captures() noexcept;

}  // namespace detail
}  // namespace c10::cuda::inline sconce
