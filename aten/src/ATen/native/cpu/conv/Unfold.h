#pragma once

#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/math/ConvShape.h>
#include <ATen/native/matmul/GemmProblem.h>

#include <algorithm>

namespace at::inline sconce::native::cpu {

/// The windows under a run of one image's output pixels, for one group, as a matrix: a row per
/// pixel, and a column per channel and tap in the order of the weight's memory.
template <class T>
class Windows {
 public:
  /// `image` points to the group's first channel.
  Windows(const ConvShape& shape, T* image, Span pixels)
      : shape_(shape), strides_(shape.input_strides()), image_(image), pixels_(pixels) {}

  int64_t columns() const { return shape_.in_channels * shape_.taps(); }

  /// The matrix over `buffer`, laid out so that copies to and from the image have long runs.
  Matrix matrix(T* buffer) const {
    return by_pixel() ? Matrix{buffer, columns()} : Matrix{buffer, pixels_.count, 0, true};
  }

  Matrix unfold(T* buffer) const {
    if (shape_.is_pointwise()) {
      return {image_ + pixels_.first * strides_.pixel,
              shape_.channels_last ? strides_.pixel : strides_.channel, 0, !shape_.channels_last};
    }
    const auto copy = [](T* to, const T* from, int64_t step, int64_t count) {
      if (from == nullptr) {
        std::fill_n(to, count, T(0));
      } else if (step == 1) {
        std::copy_n(from, count, to);
      } else {
        for (int64_t i = 0; i < count; ++i) to[i] = from[i * step];
      }
    };
    const int64_t lines = by_pixel() ? pixels_.count : columns();
    const int64_t length = by_pixel() ? columns() : pixels_.count;
    parallel_for(0, lines, 1 + kGrain / length,
                 [&](int64_t begin, int64_t end) { walk(buffer, begin, end, copy); });
    return matrix(buffer);
  }

  /// The adjoint of unfold(): adds each element of matrix(buffer) to its place in the image.
  void fold(T* buffer) const {
    walk(buffer, 0, by_pixel() ? pixels_.count : columns(),
         [](const T* from, T* to, int64_t step, int64_t count) {
           for (int64_t i = 0; to != nullptr && i < count; ++i) to[i * step] += from[i];
         });
  }

 private:
  static constexpr int64_t kGrain = 8192;

  struct Point {
    int64_t z, y, x;
  };

  bool by_pixel() const {
    return shape_.channels_last && (shape_.groups == 1 || shape_.in_channels >= 8);
  }

  Point output_at(int64_t pixel) const {
    const int64_t row = pixel / shape_.width.out;
    return {row / shape_.height.out, row % shape_.height.out, pixel % shape_.width.out};
  }

  // Null in the padding.
  T* image_row(Point output, int64_t tap_z, int64_t tap_y) const {
    const int64_t z = shape_.depth.source(output.z, tap_z);
    const int64_t y = shape_.height.source(output.y, tap_y);
    if (z < 0 || z >= shape_.depth.in || y < 0 || y >= shape_.height.in) return nullptr;
    return image_ + (z * shape_.height.in + y) * shape_.width.in * strides_.pixel;
  }

  // Of `count` positions from `x` on, `step` apart, those that lie inside a row of the image.
  Span inside(int64_t x, int64_t step, int64_t count) const {
    const auto before = [&](int64_t limit) {
      return std::clamp<int64_t>(step == 1 ? limit - x : ceil_div(limit - x, step), 0, count);
    };
    return {before(0), before(shape_.width.in) - before(0)};
  }

  // Calls visit(in_buffer, in_image or null, image_step, count) for every run of these lines.
  template <class Visit>
  void walk(T* buffer, int64_t begin, int64_t end, Visit visit) const {
    for (int64_t line = begin; line < end; ++line) {
      if (by_pixel()) {
        walk_pixel(buffer + line * columns(), output_at(pixels_.first + line), visit);
      } else {
        walk_column(buffer + line * pixels_.count, line, visit);
      }
    }
  }

  template <class Visit>
  void walk_pixel(T* line, Point output, Visit visit) const {
    const ConvAxis& width = shape_.width;
    const int64_t channels = shape_.in_channels;
    const int64_t x = width.source(output.x, 0);
    const Span taps = inside(x, width.dilation, width.filter);
    const int64_t together = width.dilation * strides_.pixel == channels ? taps.count : 1;
    for (int64_t tap_z = 0; tap_z < shape_.depth.filter; ++tap_z) {
      for (int64_t tap_y = 0; tap_y < shape_.height.filter;
           ++tap_y, line += width.filter * channels) {
        T* const row = image_row(output, tap_z, tap_y);
        if (row == nullptr || taps.count < width.filter)
          visit(line, nullptr, 1, width.filter * channels);
        for (int64_t tap = taps.first; row != nullptr && tap < taps.first + taps.count;
             tap += together) {
          visit(line + tap * channels, row + (x + tap * width.dilation) * strides_.pixel, 1,
                together * channels);
        }
      }
    }
  }

  template <class Visit>
  void walk_column(T* line, int64_t column, Visit visit) const {
    const ConvAxis& width = shape_.width;
    const int64_t channel =
        shape_.channels_last ? column % shape_.in_channels : column / shape_.taps();
    const int64_t tap = shape_.channels_last ? column / shape_.in_channels : column % shape_.taps();
    const int64_t tap_row = tap / width.filter;
    const Point filter{tap_row / shape_.height.filter, tap_row % shape_.height.filter,
                       tap % width.filter};
    const Span valid = inside(width.source(0, filter.x), width.stride, width.out);
    visit(line, nullptr, 1, pixels_.count);
    Point output = output_at(pixels_.first);
    for (int64_t done = 0; done < pixels_.count;) {
      const int64_t count = std::min(width.out - output.x, pixels_.count - done);
      const int64_t first = std::max(valid.first, output.x);
      const int64_t last = std::min(valid.first + valid.count, output.x + count);
      T* const row = image_row(output, filter.z, filter.y);
      if (row != nullptr && first < last) {
        visit(line + done + first - output.x,
              row + channel * strides_.channel + width.source(first, filter.x) * strides_.pixel,
              width.stride * strides_.pixel, last - first);
      }
      done += count;
      output = output.y + 1 < shape_.height.out ? Point{output.z, output.y + 1, 0}
                                                : Point{output.z + 1, 0, 0};
    }
  }

  const ConvShape& shape_;
  ConvStrides strides_;
  T* image_;
  Span pixels_;
};

}  // namespace at::inline sconce::native::cpu
