#pragma once

#include <ATen/core/Tensor.h>

namespace at::inline sconce::native::cuda {

/// A graph would repeat a key that was passed by value. During a capture this gives one in device
/// memory, which starts from `key` and moves on with each replay; otherwise, an undefined tensor.
Tensor key_for_replays(Device device, int64_t key);

}  // namespace at::inline sconce::native::cuda
