#pragma once

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/matmul/kernels/GenericProductArgs.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

#include <algorithm>

namespace at::inline sconce::native::cuda {

/// For a kernel built on tiled_product().
inline c10::cuda::LaunchConfig generic_config_for(ProductSizes sizes) {
  const int64_t tiles =
      sizes.batch * ceil_div(sizes.m, kGenericTile) * ceil_div(sizes.n, kGenericTile);
  return {.grid = {static_cast<unsigned>(std::min<int64_t>(tiles, 1 << 20))},
          .block = {kGenericThreads}};
}

}  // namespace at::inline sconce::native::cuda
