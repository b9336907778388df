// Vectors run along the channels. A channels-last image is read and written where it lies. Any
// other is staged: a tile of one vector's channels is turned channels-last, and its result back.

#include <ATen/native/cpu/conv/Depthwise.h>

#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/native/cpu/common/Clones.h>
#include <ATen/native/cpu/common/Transpose.h>
#include <ATen/native/cpu/conv/DepthwiseRow.h>
#include <ATen/native/cpu/matmul/Activate.h>
#include <ATen/native/matmul/GemmProblem.h>
#include <c10/core/Allocator.h>

#include <algorithm>

namespace at::inline sconce::native::cpu {
namespace {

constexpr int64_t kVectorChannels = kMostLanes<float>;
constexpr int64_t kWidestTile = 256;
constexpr int64_t kDeepestTile = 16 * kVectorChannels;
// A staged tile and its result stay in the L2.
constexpr int64_t kMostStagedPixels = 4096;
constexpr int64_t kMostCachedFloats = 1 << 18;
constexpr int64_t kTapsPerThread = 1 << 18;

int64_t window_of(const ConvAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.filter - 1) * axis.dilation + 1;
}

// The part of the input that these outputs read.
Span sources_of(const ConvAxis& axis, Span outputs) {
  if (outputs.count == axis.out) return {0, axis.in};
  const int64_t start = axis.source(outputs.first, 0);
  const int64_t first = std::clamp<int64_t>(start, 0, axis.in);
  return {first, std::clamp(start + window_of(axis, outputs.count), first, axis.in) - first};
}

// The taps of an output that lie on no padding.
Span taps_inside(const ConvAxis& axis, int64_t output) {
  const auto taps_before = [&](int64_t place) {
    const int64_t distance = std::max<int64_t>(place - axis.source(output, 0), 0);
    return std::min(ceil_div(distance, axis.dilation), axis.filter);
  };
  return {taps_before(0), taps_before(axis.in) - taps_before(0)};
}

SCONCE_CPU_CLONES void add_floats(float* sums, const float* terms, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) sums[i] += terms[i];
}

// Part of an image, with each pixel's channels adjacent.
struct Pixels {
  Span rows, columns;
  float* data;
  int64_t pitch, row_pitch;
};

// Calls visit(the image's pixel, the floats of `part` for it, how many pixels follow in both).
template <class Visit>
void for_each_pixel_run(const Pixels& part, int64_t width, const Visit& visit) {
  const int64_t rows_each = part.columns.count == width ? part.rows.count : 1;
  for (int64_t y = 0; y < part.rows.count; y += rows_each) {
    visit((part.rows.first + y) * width + part.columns.first, part.data + y * part.row_pitch,
          rows_each * part.columns.count);
  }
}

class DepthwiseTiles {
 public:
  explicit DepthwiseTiles(const ConvProblem& problem)
      : problem_(problem),
        shape_(problem.shape),
        channels_(shape_.groups * shape_.out_channels),
        is_staged_(!shape_.channels_last || shape_.out_channels > 1 || channels_ < kVectorChannels),
        slabs_(ceil_div(channels_, is_staged_ ? kVectorChannels : kDeepestTile)),
        // An odd count of cache lines, so that the taps do not share a set.
        tap_pitch_(round_up(channels_, kVectorChannels) | kVectorChannels),
        columns_(std::min(kWidestTile, shape_.width.out)),
        source_columns_(columns_ == shape_.width.out ? shape_.width.in
                                                     : window_of(shape_.width, columns_)),
        rows_(is_staged_ ? staged_rows() : 1),
        streams_(!is_staged_ && shape_.width.stride <= 2 &&
                 shape_.batch * shape_.input_strides().outer > kMostCachedFloats) {}

  // Wide strides and dilations would have it stage much that no tap reads.
  bool pays() const {
    return !is_staged_ || static_cast<double>(source_columns_) * source_rows() <=
                              8.0 * rows_ * columns_ * shape_.taps();
  }

  void run() const {
    const int64_t across = ceil_div(shape_.width.out, columns_);
    const int64_t down = shape_.height.out;
    const DataPtr filters = packed_filters();
    const int64_t grain = ceil_div(kTapsPerThread, channels_of(0).count * columns_ * shape_.taps());
    parallel_for(0, shape_.batch * across * slabs_ * down, grain, [&](int64_t begin, int64_t end) {
      const int64_t staged = is_staged_ ? source_rows() * source_columns_ + rows_ * columns_ : 0;
      const DataPtr scratch = floats(staged * kVectorChannels);
      while (begin < end) {
        const int64_t strip = begin / down;
        const int64_t x = strip / slabs_ % across * columns_;
        const Tile tile{strip / slabs_ / across,
                        channels_of(strip % slabs_),
                        {begin % down, std::min({rows_, down - begin % down, end - begin})},
                        {x, std::min(columns_, shape_.width.out - x)},
                        static_cast<const float*>(filters.get())};
        is_staged_ ? convolve_staged(tile, static_cast<float*>(scratch.get()))
                   : convolve_in_place(tile);
        begin += tile.rows.count;
      }
    });
  }

 private:
  struct Tile {
    int64_t image;
    Span channels, rows, columns;
    const float* filters;
  };

  int64_t staged_rows() const {
    const int64_t spare = kMostStagedPixels / source_columns_ - window_of(shape_.height, 1);
    return std::clamp<int64_t>(spare / shape_.height.stride + 1, 1, shape_.height.out);
  }

  int64_t source_rows() const {
    return rows_ == shape_.height.out ? shape_.height.in
                                      : std::min(window_of(shape_.height, rows_), shape_.height.in);
  }

  Span channels_of(int64_t slab) const {
    const int64_t vectors = ceil_div(channels_, kVectorChannels);
    const int64_t first = slab * vectors / slabs_ * kVectorChannels;
    return {first, std::min((slab + 1) * vectors / slabs_ * kVectorChannels, channels_) - first};
  }

  // Lanes past the last channel are computed and dropped.
  DataPtr floats(int64_t count) const {
    DataPtr memory = GetCPUAllocator()->allocate(count * sizeof(float));
    if (channels_ % kVectorChannels != 0) std::fill_n(static_cast<float*>(memory.get()), count, 0);
    return memory;
  }

  // The biases, and then each tap.
  DataPtr packed_filters() const {
    DataPtr memory = floats(tap_pitch_ * (shape_.taps() + 1));
    auto* const filters = static_cast<float*>(memory.get());
    const auto* const bias = static_cast<const float*>(problem_.bias);
    bias != nullptr ? std::copy_n(bias, channels_, filters) : std::fill_n(filters, channels_, 0);
    transpose_floats(static_cast<const float*>(problem_.weight), shape_.taps(),
                     filters + tap_pitch_, tap_pitch_, channels_, shape_.taps());
    return memory;
  }

  void convolve(const Tile& tile, const Pixels& input, const Pixels& output) const {
    const float* const bias = tile.filters + tile.channels.first;
    for (int64_t y = 0; y < tile.rows.count; ++y) {
      const Span taps = taps_inside(shape_.height, tile.rows.first + y);
      const int64_t top =
          taps.count > 0 ? shape_.height.source(tile.rows.first + y, taps.first) - input.rows.first
                         : 0;
      convolve_row(
          {.input = input.data + top * input.row_pitch,
           .input_pitch = input.pitch,
           .input_row_pitch = taps.count > 1 ? input.row_pitch * shape_.height.dilation : 0,
           .input_rows = taps.count,
           .input_columns = input.columns.count,
           .fresh_rows = streams_ ? std::min(taps.count, shape_.height.stride) : 0,
           .left = shape_.width.source(tile.columns.first, 0) - input.columns.first,
           .bias = bias,
           .taps = bias + (taps.count > 0 ? 1 + taps.first * shape_.width.filter : 0) * tap_pitch_,
           .tap_pitch = tap_pitch_,
           .output = output.data + y * output.row_pitch,
           .output_pitch = output.pitch,
           .pixels = tile.columns.count,
           .channels = std::max(tile.channels.count, kVectorChannels)},
          shape_.width);
    }
  }

  float* output_at(const Tile& tile, int64_t pixel) const {
    const ConvStrides strides = shape_.output_strides();
    return static_cast<float*>(problem_.output) + tile.image * strides.outer +
           tile.channels.first * strides.channel + pixel * strides.pixel;
  }

  // The residual and the activation, while these pixels of the output are still in the cache.
  void finish(const Tile& tile, float* output, int64_t pixels) const {
    const int64_t lines = shape_.channels_last ? pixels : tile.channels.count;
    const int64_t length = shape_.channels_last ? tile.channels.count : pixels;
    const int64_t pitch = shape_.channels_last ? channels_ : shape_.out_pixels();
    if (const auto* residual = static_cast<const float*>(problem_.residual)) {
      residual += output - static_cast<float*>(problem_.output);
      for (int64_t line = 0; line < lines; ++line)
        add_floats(output + line * pitch, residual + line * pitch, length);
    }
    if (problem_.activation != nullptr)
      activate(*problem_.activation, output, lines, length, pitch);
  }

  void convolve_in_place(const Tile& tile) const {
    float* const input = static_cast<float*>(problem_.input) +
                         tile.image * shape_.input_strides().outer + tile.channels.first;
    float* const output = output_at(tile, tile.rows.first * shape_.width.out + tile.columns.first);
    convolve(tile,
             {{0, shape_.height.in},
              {0, shape_.width.in},
              input,
              channels_,
              shape_.width.in * channels_},
             {tile.rows, tile.columns, output, channels_, 0});
    finish(tile, output, tile.columns.count);
  }

  void stage(const Tile& tile, int64_t pixel, float* to, int64_t pixels) const {
    const ConvStrides strides = shape_.input_strides();
    const float* const from = static_cast<const float*>(problem_.input) +
                              tile.image * strides.outer + pixel * strides.pixel;
    const auto [first, channels] = tile.channels;
    if (!shape_.channels_last && shape_.out_channels == 1) {
      return transpose_floats(from + first * strides.channel, strides.channel, to, kVectorChannels,
                              channels, pixels);
    }
    for (int64_t c = 0; c < channels; ++c) {
      const float* const line = from + (first + c) / shape_.out_channels * strides.channel;
      for (int64_t x = 0; x < pixels; ++x) to[x * kVectorChannels + c] = line[x * strides.pixel];
    }
  }

  void unstage(const Tile& tile, int64_t pixel, const float* from, int64_t pixels) const {
    float* const to = output_at(tile, pixel);
    if (shape_.channels_last) {
      for (int64_t x = 0; x < pixels; ++x)
        std::copy_n(from + x * kVectorChannels, tile.channels.count, to + x * channels_);
    } else {
      transpose_floats(from, kVectorChannels, to, shape_.out_pixels(), pixels, tile.channels.count);
    }
    finish(tile, to, pixels);
  }

  void convolve_staged(const Tile& tile, float* scratch) const {
    const auto place = [&](Span rows, Span columns) {
      const Pixels part{rows, columns, scratch, kVectorChannels, columns.count * kVectorChannels};
      scratch += rows.count * part.row_pitch;
      return part;
    };
    const Pixels input =
        place(sources_of(shape_.height, tile.rows), sources_of(shape_.width, tile.columns));
    const Pixels output = place(tile.rows, tile.columns);
    for_each_pixel_run(input, shape_.width.in, [&](auto... run) { stage(tile, run...); });
    convolve(tile, input, output);
    for_each_pixel_run(output, shape_.width.out, [&](auto... run) { unstage(tile, run...); });
  }

  const ConvProblem& problem_;
  const ConvShape& shape_;
  int64_t channels_;
  bool is_staged_;
  int64_t slabs_, tap_pitch_, columns_, source_columns_, rows_;
  bool streams_;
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
