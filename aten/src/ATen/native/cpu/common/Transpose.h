#pragma once

#include <cstdint>
#include <cstring>

namespace at::inline sconce::native::cpu {

/// to[column * to_stride + row] = from[row * from_stride + column]
inline void transpose_floats(const float* from, int64_t from_stride, float* to, int64_t to_stride,
                             int64_t rows, int64_t columns) {
  using Four = float __attribute__((vector_size(16)));
  const int64_t whole_rows = rows / 4 * 4;
  const int64_t whole_columns = columns / 4 * 4;
  for (int64_t row = 0; row < whole_rows; row += 4) {
    for (int64_t column = 0; column < whole_columns; column += 4) {
      Four lines[4];
      for (int i = 0; i < 4; ++i)
        std::memcpy(&lines[i], from + (row + i) * from_stride + column, sizeof(Four));
      // Two rounds of interleaving turn four vectors.
      for (int round = 0; round < 2; ++round) {
        const Four mixed[] = {__builtin_shufflevector(lines[0], lines[2], 0, 4, 1, 5),
                              __builtin_shufflevector(lines[0], lines[2], 2, 6, 3, 7),
                              __builtin_shufflevector(lines[1], lines[3], 0, 4, 1, 5),
                              __builtin_shufflevector(lines[1], lines[3], 2, 6, 3, 7)};
        for (int i = 0; i < 4; ++i) lines[i] = mixed[i];
      }
      for (int i = 0; i < 4; ++i)
        std::memcpy(to + (column + i) * to_stride + row, &lines[i], sizeof(Four));
    }
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = row < whole_rows ? whole_columns : 0; column < columns; ++column)
      to[column * to_stride + row] = from[row * from_stride + column];
  }
}

}  // namespace at::inline sconce::native::cpu
