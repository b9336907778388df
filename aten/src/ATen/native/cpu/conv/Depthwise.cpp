// A tile of one vector's worth of channels is gathered with its padding, so that a single loop with
// no edge cases serves both layouts.

#include <ATen/native/cpu/conv/Depthwise.h>

#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/native/cpu/common/Clones.h>
#include <ATen/native/cpu/matmul/Activate.h>

#include <algorithm>
#include <cstring>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

constexpr int64_t kTileChannels = kMostLanes<float>;
// Enough independent sums to hide the latency of a multiply-add.
constexpr int64_t kPixelsAtOnce = 8;
constexpr int64_t kWidestTile = 8 * kPixelsAtOnce;
// Input pixels under a tile: 64 KiB.
constexpr int64_t kTileWindow = 1024;
constexpr int64_t kTapsPerThread = 1 << 12;

struct alignas(64) Pixel {
  float channels[kTileChannels];
};

int64_t window_of(const ConvAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.filter - 1) * axis.dilation + 1;
}

// One row of a tile. `count` is a multiple of kPixelsAtOnce.
SCONCE_CPU_CLONES void convolve_row(const Pixel* window, int64_t window_width, const Pixel* taps,
                                    const Pixel& bias, const ConvShape& shape, Pixel* out,
                                    int64_t count) {
  const ConvAxis height = shape.height;
  const ConvAxis width = shape.width;
  for (int64_t x = 0; x < count; x += kPixelsAtOnce) {
    Pixel sums[kPixelsAtOnce];
#pragma GCC unroll 8
    for (Pixel& sum : sums) {
#pragma omp simd
      for (int64_t c = 0; c < kTileChannels; ++c) sum.channels[c] = bias.channels[c];
    }
    const Pixel* tap = taps;
    for (int64_t tap_y = 0; tap_y < height.filter; ++tap_y) {
      const Pixel* first = window + tap_y * height.dilation * window_width + x * width.stride;
      for (int64_t tap_x = 0; tap_x < width.filter; ++tap_x, ++tap, first += width.dilation) {
#pragma GCC unroll 8
        for (int64_t i = 0; i < kPixelsAtOnce; ++i) {
#pragma omp simd
          for (int64_t c = 0; c < kTileChannels; ++c)
            sums[i].channels[c] += first[i * width.stride].channels[c] * tap->channels[c];
        }
      }
    }
#pragma GCC unroll 8
    for (int64_t i = 0; i < kPixelsAtOnce; ++i) {
#pragma omp simd
      for (int64_t c = 0; c < kTileChannels; ++c) out[x + i].channels[c] = sums[i].channels[c];
    }
  }
}

class DepthwiseTiles {
 public:
  explicit DepthwiseTiles(const ConvProblem& problem)
      : problem_(problem),
        shape_(problem.shape),
        channels_(shape_.groups * shape_.out_channels),
        columns_(std::min(kWidestTile, round_up(shape_.width.out, kPixelsAtOnce))),
        window_width_(window_of(shape_.width, columns_)),
        rows_(std::clamp<int64_t>(kTileWindow / window_width_ / shape_.height.stride, 1,
                                  shape_.height.out)) {}

  // Wide strides and dilations would have it gather much that no tap reads.
  bool pays() const {
    const double window = static_cast<double>(window_width_) * window_of(shape_.height, rows_);
    return window <= 4.0 * rows_ * columns_ * shape_.taps();
  }

  void run() const {
    const int64_t blocks = ceil_div(channels_, kTileChannels);
    const int64_t across = ceil_div(shape_.width.out, columns_);
    const int64_t down = ceil_div(shape_.height.out, rows_);
    const std::vector<Pixel> filters = packed_filters(blocks);
    const int64_t grain = ceil_div(kTapsPerThread, rows_ * columns_ * shape_.taps());
    parallel_for(0, shape_.batch * down * across * blocks, grain, [&](int64_t begin, int64_t end) {
      std::vector<Pixel> window(window_width_ * window_of(shape_.height, rows_));
      for (int64_t task = begin; task < end; ++task) {
        const int64_t place = task / blocks;
        const Tile tile{place / across / down, task % blocks * kTileChannels,
                        place / across % down * rows_, place % across * columns_};
        convolve(tile, &filters[task % blocks * (shape_.taps() + 1)], window.data());
      }
    });
  }

 private:
  struct Tile {
    int64_t image, channel, y, x;
  };

  // For each block of channels: the bias, and then the taps.
  std::vector<Pixel> packed_filters(int64_t blocks) const {
    const int64_t taps = shape_.taps();
    std::vector<Pixel> filters(blocks * (taps + 1));
    for (int64_t channel = 0; channel < channels_; ++channel) {
      Pixel* const filter = &filters[channel / kTileChannels * (taps + 1)];
      const int64_t lane = channel % kTileChannels;
      if (problem_.bias != nullptr)
        filter->channels[lane] = static_cast<const float*>(problem_.bias)[channel];
      for (int64_t tap = 0; tap < taps; ++tap)
        filter[1 + tap].channels[lane] =
            static_cast<const float*>(problem_.weight)[channel * taps + tap];
    }
    return filters;
  }

  int64_t lanes_of(const Tile& tile) const {
    return std::min(kTileChannels, channels_ - tile.channel);
  }

  void gather_row(const Tile& tile, int64_t y, Pixel* row) const {
    const int64_t left = shape_.width.source(tile.x, 0);
    const bool is_inside = y >= 0 && y < shape_.height.in;
    const int64_t begin = std::clamp<int64_t>(-left, 0, window_width_);
    const int64_t end =
        is_inside ? std::clamp(shape_.width.in - left, begin, window_width_) : begin;
    std::fill(row, row + begin, Pixel{});
    std::fill(row + end, row + window_width_, Pixel{});
    if (begin == end) return;
    const ConvStrides strides = shape_.input_strides();
    const float* const first = static_cast<const float*>(problem_.input) +
                               tile.image * strides.outer +
                               (y * shape_.width.in + left + begin) * strides.pixel;
    if (strides.channel == 1 && shape_.out_channels == 1 && lanes_of(tile) == kTileChannels) {
      for (int64_t x = begin; x < end; ++x)
        std::memcpy(&row[x], first + (x - begin) * strides.pixel + tile.channel, sizeof(Pixel));
      return;
    }
    for (int64_t lane = 0; lane < lanes_of(tile); ++lane) {
      const float* const line =
          first + (tile.channel + lane) / shape_.out_channels * strides.channel;
      for (int64_t x = begin; x < end; ++x)
        row[x].channels[lane] = line[(x - begin) * strides.pixel];
    }
  }

  void finish_row(const Tile& tile, int64_t y, Pixel* sums) const {
    const ConvStrides strides = shape_.output_strides();
    const int64_t count = std::min(columns_, shape_.width.out - tile.x);
    const int64_t lanes = lanes_of(tile);
    const int64_t start = tile.image * strides.outer + tile.channel * strides.channel +
                          (y * shape_.width.out + tile.x) * strides.pixel;
    const auto for_each_element = [&](const auto& visit) {
      for (int64_t lane = 0; lane < lanes; ++lane) {
        for (int64_t x = 0; x < count; ++x)
          visit(sums[x].channels[lane], start + lane * strides.channel + x * strides.pixel);
      }
    };
    if (const auto* const residual = static_cast<const float*>(problem_.residual))
      for_each_element([&](float& sum, int64_t offset) { sum += residual[offset]; });
    if (problem_.activation != nullptr) activate(*problem_.activation, sums, count * kTileChannels);
    auto* const out = static_cast<float*>(problem_.output);
    if (strides.channel != 1 || lanes != kTileChannels)
      return for_each_element([&](float sum, int64_t offset) { out[offset] = sum; });
    for (int64_t x = 0; x < count; ++x)
      std::memcpy(out + start + x * strides.pixel, &sums[x], sizeof(Pixel));
  }

  void convolve(const Tile& tile, const Pixel* filter, Pixel* window) const {
    const int64_t rows = std::min(rows_, shape_.height.out - tile.y);
    for (int64_t y = 0; y < window_of(shape_.height, rows); ++y)
      gather_row(tile, shape_.height.source(tile.y, 0) + y, window + y * window_width_);
    const int64_t count = round_up(std::min(columns_, shape_.width.out - tile.x), kPixelsAtOnce);
    Pixel sums[kWidestTile];
    for (int64_t y = 0; y < rows; ++y) {
      convolve_row(window + y * shape_.height.stride * window_width_, window_width_, filter + 1,
                   *filter, shape_, sums, count);
      finish_row(tile, tile.y + y, sums);
    }
  }

  const ConvProblem& problem_;
  const ConvShape& shape_;
  int64_t channels_, columns_, window_width_, rows_;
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
