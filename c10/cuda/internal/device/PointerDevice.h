#pragma once

#include <c10/core/Device.h>

#include <cstddef>

namespace c10::cuda::inline sconce::detail {

// As DeviceBackend::locate.
Device locate_memory(const void* data, size_t bytes, Device claimed);

}  // namespace c10::cuda::inline sconce::detail
