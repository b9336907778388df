// The rows under a tile are gathered channels-last with their padding, so that one loop with no
// edge cases serves both layouts. They go into a ring, and each is gathered once.

#include <ATen/native/cpu/conv/Depthwise.h>

#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/native/cpu/common/Clones.h>
#include <ATen/native/cpu/common/Transpose.h>
#include <ATen/native/cpu/matmul/Activate.h>
#include <ATen/native/matmul/GemmProblem.h>
#include <c10/core/Allocator.h>

#include <algorithm>
#include <utility>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

constexpr int64_t kVectorChannels = kMostLanes<float>;
// Enough independent sums to hide the latency of a multiply-add.
constexpr int64_t kPixelsAtOnce = 8;
constexpr int64_t kWidestTile = 16 * kPixelsAtOnce;
// A channels-last tile is deep, so that it is read and written in long runs.
constexpr int64_t kDeepestTile = 16 * kVectorChannels;
constexpr int64_t kTapsPerThread = 1 << 16;

int64_t window_of(const ConvAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.filter - 1) * axis.dilation + 1;
}

// One row of a tile. In `rows` and `filter`, a pixel is `depth` floats.
struct DepthwiseRow {
  const float* const* rows;  // One for each row of the filter.
  const float* filter;       // The bias, and then the taps.
  int64_t depth, channels, pixels;
  float* out;
  int64_t out_pitch;
};

SCONCE_CPU_CLONES void convolve_row(const DepthwiseRow row, int64_t filter_height,
                                    const ConvAxis width) {
  const int64_t step = width.stride * row.depth;
  for (int64_t x = 0; x < row.pixels; x += kPixelsAtOnce) {
    for (int64_t channel = 0; channel < row.channels; channel += kVectorChannels) {
      const float* tap = row.filter + channel;
      alignas(64) float sums[kPixelsAtOnce][kVectorChannels];
#pragma GCC unroll 8
      for (auto& sum : sums) {
#pragma omp simd
        for (int64_t c = 0; c < kVectorChannels; ++c) sum[c] = tap[c];
      }
      for (int64_t tap_y = 0; tap_y < filter_height; ++tap_y) {
        const float* first = row.rows[tap_y] + x * step + channel;
        for (int64_t tap_x = 0; tap_x < width.filter;
             ++tap_x, first += width.dilation * row.depth) {
          tap += row.depth;
#pragma GCC unroll 8
          for (int64_t i = 0; i < kPixelsAtOnce; ++i) {
#pragma omp simd
            for (int64_t c = 0; c < kVectorChannels; ++c)
              sums[i][c] += first[i * step + c] * tap[c];
          }
        }
      }
#pragma GCC unroll 8
      for (int64_t i = 0; i < kPixelsAtOnce; ++i) {
        if (x + i >= row.pixels) break;
#pragma omp simd
        for (int64_t c = 0; c < kVectorChannels; ++c)
          row.out[(x + i) * row.out_pitch + channel + c] = sums[i][c];
      }
    }
  }
}

class DepthwiseTiles {
 public:
  explicit DepthwiseTiles(const ConvProblem& problem)
      : problem_(problem),
        shape_(problem.shape),
        channels_(shape_.groups * shape_.out_channels),
        slabs_(ceil_div(channels_, shape_.channels_last ? kDeepestTile : kVectorChannels)),
        depth_(round_up(ceil_div(channels_, slabs_), kVectorChannels)),
        columns_(std::min(kWidestTile, round_up(shape_.width.out, kPixelsAtOnce))),
        window_width_(window_of(shape_.width, columns_)),
        ring_rows_(window_of(shape_.height, 1)) {}

  // Wide strides and dilations would have it hold much that no tap reads.
  bool pays() const {
    return static_cast<double>(window_width_) * ring_rows_ <= 8.0 * columns_ * shape_.taps();
  }

  void run() const {
    const int64_t across = ceil_div(shape_.width.out, columns_);
    const int64_t down = shape_.height.out;
    const std::vector<float> filters = packed_filters();
    const int64_t grain = ceil_div(kTapsPerThread, depth_ * columns_ * shape_.taps());
    parallel_for(0, shape_.batch * across * slabs_ * down, grain, [&](int64_t begin, int64_t end) {
      const int64_t floats = (ring_rows_ * window_width_ + columns_) * depth_;
      const DataPtr scratch = GetCPUAllocator()->allocate(floats * sizeof(float));
      std::fill_n(static_cast<float*>(scratch.get()), floats, 0);
      for (int64_t strip = begin / down; strip * down < end; ++strip) {
        const int64_t channel = strip % slabs_ * depth_;
        const int64_t x = strip / slabs_ % across * columns_;
        const Tile tile{strip / slabs_ / across,
                        {channel, std::min(depth_, channels_ - channel)},
                        {x, std::min(columns_, shape_.width.out - x)}};
        convolve(tile, std::max<int64_t>(begin - strip * down, 0),
                 std::min(end - strip * down, down), &filters[channel * (shape_.taps() + 1)],
                 static_cast<float*>(scratch.get()));
      }
    });
  }

 private:
  struct Tile {
    int64_t image;
    Span channels, columns;
  };

  std::vector<float> packed_filters() const {
    const int64_t taps = shape_.taps();
    std::vector<float> filters(slabs_ * depth_ * (taps + 1));
    for (int64_t channel = 0; channel < channels_; channel += depth_) {
      float* const filter = &filters[channel * (taps + 1)];
      const int64_t count = std::min(depth_, channels_ - channel);
      if (problem_.bias != nullptr)
        std::copy_n(static_cast<const float*>(problem_.bias) + channel, count, filter);
      transpose_floats(static_cast<const float*>(problem_.weight) + channel * taps, taps,
                       filter + depth_, depth_, count, taps);
    }
    return filters;
  }

  void gather_row(const Tile& tile, int64_t y, float* row) const {
    const int64_t left = shape_.width.source(tile.columns.first, 0);
    const bool is_inside = y >= 0 && y < shape_.height.in;
    const int64_t begin = std::clamp<int64_t>(-left, 0, window_width_);
    const int64_t end =
        is_inside ? std::clamp(shape_.width.in - left, begin, window_width_) : begin;
    std::fill(row, row + begin * depth_, 0);
    std::fill(row + end * depth_, row + window_width_ * depth_, 0);
    if (begin == end) return;
    const ConvStrides strides = shape_.input_strides();
    const auto [channel, channels] = tile.channels;
    const float* const from = static_cast<const float*>(problem_.input) +
                              tile.image * strides.outer +
                              (y * shape_.width.in + left + begin) * strides.pixel;
    float* const to = row + begin * depth_;
    if (shape_.out_channels > 1) {
      for (int64_t c = 0; c < channels; ++c) {
        const float* const line = from + (channel + c) / shape_.out_channels * strides.channel;
        for (int64_t x = 0; x < end - begin; ++x) to[x * depth_ + c] = line[x * strides.pixel];
      }
    } else if (!shape_.channels_last) {
      transpose_floats(from + channel * strides.channel, strides.channel, to, depth_, channels,
                       end - begin);
    } else {
      copy_pixels(from + channel, strides.pixel, to, depth_, end - begin, channels);
    }
  }

  static void copy_pixels(const float* from, int64_t from_pitch, float* to, int64_t to_pitch,
                          int64_t pixels, int64_t channels) {
    if (from_pitch == channels && to_pitch == channels) channels *= std::exchange(pixels, 1);
    for (int64_t x = 0; x < pixels; ++x)
      std::copy_n(from + x * from_pitch, channels, to + x * to_pitch);
  }

  void store_row(const Tile& tile, int64_t y, DepthwiseRow row) const {
    const ConvStrides strides = shape_.output_strides();
    const int64_t start = tile.image * strides.outer + tile.channels.first * strides.channel +
                          (y * shape_.width.out + tile.columns.first) * strides.pixel;
    float* const out = static_cast<float*>(problem_.output) + start;
    if (shape_.channels_last && row.channels % kVectorChannels == 0) {
      row.out = out;
      row.out_pitch = strides.pixel;
    }
    convolve_row(row, shape_.height.filter, shape_.width);
    if (const auto* const residual = static_cast<const float*>(problem_.residual)) {
      for (int64_t x = 0; x < row.pixels; ++x) {
        for (int64_t c = 0; c < row.channels; ++c)
          row.out[x * row.out_pitch + c] +=
              residual[start + x * strides.pixel + c * strides.channel];
      }
    }
    if (problem_.activation != nullptr)
      activate(*problem_.activation, row.out, row.pixels, row.out == out ? row.channels : depth_,
               row.out_pitch);
    if (!shape_.channels_last)
      return transpose_floats(row.out, depth_, out, strides.channel, row.pixels, row.channels);
    if (row.out != out) copy_pixels(row.out, depth_, out, strides.pixel, row.pixels, row.channels);
  }

  void convolve(const Tile& tile, int64_t begin, int64_t end, const float* filter,
                float* scratch) const {
    const ConvAxis& height = shape_.height;
    const int64_t row_floats = window_width_ * depth_;
    // Which row of the padded input is in each place.
    SmallVector<int64_t, 16> held(ring_rows_, -1);
    SmallVector<const float*, 16> rows(height.filter, nullptr);
    for (int64_t y = begin; y < end; ++y) {
      for (int64_t tap = 0; tap < height.filter; ++tap) {
        const int64_t padded = height.source(y, tap) + height.padding;
        float* const row = scratch + padded % ring_rows_ * row_floats;
        if (std::exchange(held[padded % ring_rows_], padded) != padded)
          gather_row(tile, padded - height.padding, row);
        rows[tap] = row;
      }
      store_row(tile, y,
                {rows.data(), filter, depth_, tile.channels.count, tile.columns.count,
                 scratch + ring_rows_ * row_floats, depth_});
    }
  }

  const ConvProblem& problem_;
  const ConvShape& shape_;
  int64_t channels_, slabs_, depth_, columns_, window_width_, ring_rows_;
};

}  // namespace

bool try_depthwise(const ConvProblem& problem) {
  const ConvShape& shape = problem.shape;
  // With few groups, or many outputs for each, a product uses its vectors better.
  if (problem.pass != ConvPass::Forward || problem.dtype != kFloat || shape.in_channels != 1 ||
      shape.groups < 4 || shape.out_channels > 4 || shape.depth.in != 1 ||
      !shape.depth.is_pointwise()) {
    return false;
  }
  const DepthwiseTiles tiles(problem);
  if (!tiles.pays()) return false;
  tiles.run();
  return true;
}

}  // namespace at::inline sconce::native::cpu
