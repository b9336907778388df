#pragma once

#include <ATen/math/Quantized.h>

namespace at::inline sconce::native::cuda {

inline constexpr int kDequantizeThreads = 128;
inline constexpr int kQuantizedWarps = 8;

// A block reads all of the input, so the more rows that has, the more columns should share it.
constexpr int quantized_tiles(int octets) { return octets == 1 ? 1 : 2; }

struct DequantizeArgs {
  math::QuantizedRows weight;
  void* out;
  bool in_vectors;  // Each row starts on an 8-byte boundary, and has a multiple of 8 values.
};

// out[rows, weight.rows] = activation(input * transpose(weight) + bias + residual), for a few rows.
struct QuantizedGemmArgs {
  math::QuantizedRows weight;
  const unsigned short* input;
  const unsigned short* bias;      // Or null.
  const unsigned short* residual;  // Or null.
  unsigned short* out;
  long long input_stride, residual_stride, out_stride;
  int rows;
};

}  // namespace at::inline sconce::native::cuda
