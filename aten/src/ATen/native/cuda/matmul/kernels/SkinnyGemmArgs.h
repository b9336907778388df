#pragma once

namespace at::inline sconce::native::cuda {

inline constexpr int kSkinnyColumns = 16;  // Per block.

// out[rows, columns] = activation(input * transpose(weight) + bias), for a few rows.
struct SkinnyGemmArgs {
  const unsigned short* input;
  const unsigned short* weight;
  const unsigned short* bias;  // Or null.
  unsigned short* out;
  long long input_stride, weight_stride, out_stride;
  int rows, columns, depth;
};

}  // namespace at::inline sconce::native::cuda
