#pragma once

// Each device has a generator, which is a count. A draw takes the next value as its key, and a key
// picks a whole sequence.

#include <ATen/core/Tensor.h>

namespace at::inline sconce::native {

struct DrawKey {
  int64_t value = 0;
  Tensor on_device{};  ///< If defined, it holds the key, which the host does not know.
};

namespace cuda {
DrawKey next_key(Device device);
void restart_generators(uint64_t first_key);
}  // namespace cuda

}  // namespace at::inline sconce::native
