#pragma once

namespace at::inline sconce::native::cuda {

// A CUtensorMap, without the toolkit's header.
struct alignas(64) TensorMap {
  unsigned long long opaque[16];
};

}  // namespace at::inline sconce::native::cuda
