#include <ATen/native/cpu/conv/DepthwiseRow.h>

#include <ATen/native/cpu/common/Vectors.h>

#include <algorithm>

namespace at::inline sconce::native::cpu {
namespace {

// Enough independent sums to hide the latency of a multiply-add.
constexpr int kPixelsAtOnce = 8;

// The input's columns under some neighbouring results.
struct Window {
  int64_t left, pixels;
  int64_t columns, pitch;
  uint32_t inside = bits_below(columns - left) & ~bits_below(-left);  // A bit for each column.

  static SCONCE_INLINE uint32_t bits_below(int64_t count) {
    return (1U << std::clamp<int64_t>(count, 0, 31)) - 1;
  }

  SCONCE_INLINE bool has(int64_t column) const {
    return static_cast<uint64_t>(column) < static_cast<uint64_t>(columns);
  }
};

// A row of the filter stays in registers, and each pixel is loaded once for all of it.
template <int kFilter, int kStride>
struct SlidingTaps {
  template <class Vector>
  SCONCE_INLINE void add(Vector* sums, const float* line, const Window& window, const float* taps,
                         int64_t tap_pitch) const {
    int64_t offset = window.left * window.pitch;
    uint32_t inside = window.inside;
    // Or GCC makes an induction variable of each address and test, and spills them all.
    asm("" : "+r"(offset), "+r"(inside), "+r"(line), "+r"(taps));
    Vector weights[kFilter];
#pragma GCC unroll 8
    for (int tap = 0; tap < kFilter; ++tap) load_lanes(weights[tap], taps + tap * tap_pitch);
#pragma GCC unroll 32
    for (int x = 0; x < (kPixelsAtOnce - 1) * kStride + kFilter; ++x, offset += window.pitch) {
      if ((inside >> x & 1) == 0) [[unlikely]]
        continue;
      Vector pixel;
      load_lanes(pixel, line + offset);
#pragma GCC unroll 8
      for (int i = 0; i < kPixelsAtOnce; ++i) {
        const int tap = x - i * kStride;
        if (tap >= 0 && tap < kFilter) sums[i] += pixel * weights[tap];
      }
    }
  }
};

struct AnyTaps {
  ConvAxis width;

  template <class Vector>
  SCONCE_INLINE void add(Vector* sums, const float* line, const Window& window, const float* taps,
                         int64_t tap_pitch) const {
    for (int64_t tap = 0; tap < width.filter; ++tap) {
      Vector weight;
      load_lanes(weight, taps + tap * tap_pitch);
#pragma GCC unroll 8
      for (int i = 0; i < kPixelsAtOnce; ++i) {
        if (i >= window.pixels) break;
        const int64_t column = window.left + i * width.stride + tap * width.dilation;
        if (!window.has(column)) continue;
        Vector pixel;
        load_lanes(pixel, line + column * window.pitch);
        sums[i] += pixel * weight;
      }
    }
  }
};

// The processor does not foresee a walk that is across pixels first, and along channels second.
SCONCE_INLINE void prefetch_next(const DepthwiseRow& row, const ConvAxis& width, int64_t x,
                                 int64_t channel) {
  const int64_t next = std::min(x + kPixelsAtOnce, row.pixels);
  for (int64_t y = row.input_rows - row.fresh_rows; y < row.input_rows; ++y) {
    const float* const line = row.input + y * row.input_row_pitch + channel;
    for (int64_t i = 0; i < kPixelsAtOnce * width.stride; ++i)
      __builtin_prefetch(line + (next * width.stride + i) * row.input_pitch);
  }
#pragma GCC unroll 8
  for (int i = 0; i < kPixelsAtOnce; ++i)
    __builtin_prefetch(row.output + (next + i) * row.output_pitch + channel, 1);
}

template <int kLanes, class Taps>
SCONCE_INLINE void convolve_in_lanes(const DepthwiseRow row, const ConvAxis width,
                                     const Taps taps) {
  for (int64_t x = 0; x < row.pixels; x += kPixelsAtOnce) {
    const Window window{row.left + x * width.stride, row.pixels - x, row.input_columns,
                        row.input_pitch};
    for (int64_t next = 0; next < row.channels; next += kLanes) {
      // The last vector overlaps the one before it.
      const int64_t channel = std::min(next, row.channels - kLanes);
      if (row.fresh_rows > 0 && next % kMostLanes<float> == 0)
        prefetch_next(row, width, x, channel);
      Lanes<float, kLanes> sums[kPixelsAtOnce];
#pragma GCC unroll 8
      for (auto& sum : sums) load_lanes(sum, row.bias + channel);
      for (int64_t y = 0; y < row.input_rows; ++y) {
        taps.add(sums, row.input + y * row.input_row_pitch + channel, window,
                 row.taps + y * width.filter * row.tap_pitch + channel, row.tap_pitch);
      }
#pragma GCC unroll 8
      for (int i = 0; i < kPixelsAtOnce; ++i) {
        if (i < window.pixels)
          store_lanes(sums[i], row.output + (x + i) * row.output_pitch + channel);
      }
    }
  }
}

template <class Taps>
void convolve_with(const DepthwiseRow& row, const ConvAxis& width, const Taps& taps) {
  with_widest_vectors([&](auto lanes)
                          SCONCE_INLINE_LAMBDA { convolve_in_lanes<lanes>(row, width, taps); });
}

template <int kFilter>
void convolve_sliding(const DepthwiseRow& row, const ConvAxis& width) {
  if (width.stride == 1) return convolve_with(row, width, SlidingTaps<kFilter, 1>());
  convolve_with(row, width, SlidingTaps<kFilter, 2>());
}

}  // namespace

void convolve_row(const DepthwiseRow& row, const ConvAxis& width) {
  if (width.dilation == 1 && width.stride <= 2) {
    if (width.filter == 3) return convolve_sliding<3>(row, width);
    if (width.filter == 5) return convolve_sliding<5>(row, width);
    if (width.filter == 7) return convolve_sliding<7>(row, width);
  }
  convolve_with(row, width, AnyTaps{width});
}

}  // namespace at::inline sconce::native::cpu
