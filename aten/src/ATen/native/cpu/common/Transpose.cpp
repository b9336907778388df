#include <ATen/native/cpu/common/Transpose.h>

#include <ATen/native/cpu/common/Vectors.h>

#include <algorithm>
#include <utility>

namespace at::inline sconce::native::cpu {
namespace {

// log2(kSide) rounds of interleaving the first half of the lines with the second turn a square.
template <int kSide, size_t... kLane>
SCONCE_INLINE void turn_square(const float* from, int64_t from_stride, float* to, int64_t to_stride,
                               std::index_sequence<kLane...> /*lanes*/) {
  Lanes<float, kSide> lines[kSide];
  (load_lanes(lines[kLane], from + static_cast<int64_t>(kLane) * from_stride), ...);
#pragma GCC unroll 4
  for (int done = 1; done < kSide; done *= 2) {
    Lanes<float, kSide> mixed[kSide];
#pragma GCC unroll 8
    for (int64_t i = 0; i < kSide / 2; ++i) {
      const auto &a = lines[i], &b = lines[i + kSide / 2];
      mixed[2 * i] = __builtin_shufflevector(a, b, kLane / 2 + kLane % 2 * kSide...);
      mixed[2 * i + 1] = __builtin_shufflevector(a, b, (kLane + kSide) / 2 + kLane % 2 * kSide...);
    }
    ((lines[kLane] = mixed[kLane]), ...);
  }
  (store_lanes(lines[kLane], to + static_cast<int64_t>(kLane) * to_stride), ...);
}

template <int kSide>
SCONCE_INLINE void turn_by_squares(const float* from, int64_t from_stride, float* to,
                                   int64_t to_stride, int64_t rows, int64_t columns) {
  if constexpr (kSide < 4) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column)
        to[column * to_stride + row] = from[row * from_stride + column];
    }
  } else if (rows < kSide || columns < kSide) {
    turn_by_squares<kSide / 2>(from, from_stride, to, to_stride, rows, columns);
  } else {
    // The last square of each side overlaps the one before it.
    for (int64_t i = 0; i < rows; i += kSide) {
      for (int64_t j = 0; j < columns; j += kSide) {
        const int64_t row = std::min(i, rows - kSide);
        const int64_t column = std::min(j, columns - kSide);
        turn_square<kSide>(from + row * from_stride + column, from_stride,
                           to + column * to_stride + row, to_stride,
                           std::make_index_sequence<kSide>());
      }
    }
  }
}

}  // namespace

void transpose_floats(const float* from, int64_t from_stride, float* to, int64_t to_stride,
                      int64_t rows, int64_t columns) {
  with_widest_vectors([=](auto lanes) SCONCE_INLINE_LAMBDA {
    turn_by_squares<lanes>(from, from_stride, to, to_stride, rows, columns);
  });
}

}  // namespace at::inline sconce::native::cpu
