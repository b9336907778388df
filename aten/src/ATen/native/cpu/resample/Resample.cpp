#include <ATen/Parallel.h>
#include <ATen/native/cpu/common/Clones.h>
#include <ATen/native/cpu/common/Elements.h>
#include <ATen/native/cpu/resample/TapTable.h>

#include <cstring>

namespace at::inline sconce::native::cpu {
namespace {

/// Where the rows of a resampling come from.
template <class Real>
struct ResampledRows {
  explicit ResampledRows(const ResampleProblem& problem)
      : shape(problem.shape),
        deep(problem.filter, shape.depth),
        down(problem.filter, shape.height),
        across(problem.filter, shape.width) {}

  /// Calls `body(first, last)` for runs of the result's rows.
  template <class Body>
  void in_parallel(const Body& body) const {
    const int64_t work = deep.taps * down.taps * input_size + across.taps * output_size;
    parallel_for(0, shape.images * shape.depth.output * shape.height.output,
                 internal::GRAIN_SIZE / work + 1, body);
  }

  /// Calls `body(offset, weight)` for each input row that makes up `row` of the result.
  template <class Body>
  void for_each_source(int64_t row, const Body& body) const {
    const int64_t layers = shape.depth.output;
    const int64_t height = shape.height.output;
    const int64_t front = row / height / layers * shape.depth.input;
    for (int64_t z = row / height % layers; z < deep.taps * layers; z += layers) {
      const int64_t top = (front + deep.pixels[z]) * shape.height.input;
      for (int64_t y = row % height; y < down.taps * height; y += height)
        body((top + down.pixels[y]) * input_size, deep.weights[z] * down.weights[y]);
    }
  }

  const math::ResampleShape& shape;
  TapTable<Real> deep;
  TapTable<Real> down;
  TapTable<Real> across;
  int64_t input_size = shape.width.input * shape.channels;
  int64_t output_size = shape.width.output * shape.channels;
};

template <size_t kBytes>
void pick_pixels(const char* row, const std::vector<int64_t>& pixels, size_t bytes, char* results) {
  const size_t size = kBytes > 0 ? kBytes : bytes;
  for (const int64_t pixel : pixels) {
    std::memcpy(results, row + pixel * size, size);
    results += size;
  }
}

/// The usual sizes of a pixel are copied without a call.
auto picker_for(size_t pixel_bytes) {
  if (pixel_bytes == 1) return &pick_pixels<1>;
  if (pixel_bytes == 2) return &pick_pixels<2>;
  return pixel_bytes == 4 ? &pick_pixels<4> : &pick_pixels<0>;
}

template <class Real>
void pick_nearest(const ResampleProblem& problem) {
  const ResampledRows<Real> rows(problem);
  const size_t bytes = elementSize(problem.type);
  const size_t pixel_bytes = problem.shape.channels * bytes;
  const size_t row_bytes = rows.output_size * bytes;
  const auto pick = picker_for(pixel_bytes);
  rows.in_parallel([&](int64_t first, int64_t last) {
    int64_t previous = -1;
    for (int64_t row = first; row < last; ++row) {
      char* const results = static_cast<char*>(problem.result) + row * row_bytes;
      rows.for_each_source(row, [&](int64_t offset, Real /*weight*/) {
        if (offset == previous) {
          std::memcpy(results, results - row_bytes, row_bytes);
        } else {
          pick(static_cast<const char*>(problem.input) + offset * bytes, rows.across.pixels,
               pixel_bytes, results);
        }
        previous = offset;
      });
    }
  });
}

template <class Real>
SCONCE_CPU_CLONES void add_weighted(const Real* values, Real weight, int64_t count, Real* sums) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) sums[i] += weight * values[i];
}

/// Adds one tap of each of `width` pixels.
template <class Real>
SCONCE_CPU_CLONES void add_tap(const Real* row, const int64_t* pixels, const Real* weights,
                               int64_t width, int64_t channels, Real* sums) {
  if (channels == 1) {
#pragma omp simd
    for (int64_t x = 0; x < width; ++x) sums[x] += weights[x] * row[pixels[x]];
    return;
  }
  for (int64_t x = 0; x < width; ++x, sums += channels) {
    const Real* const values = row + pixels[x] * channels;
    const Real weight = weights[x];
#pragma omp simd
    for (int64_t c = 0; c < channels; ++c) sums[c] += weight * values[c];
  }
}

/// Down first and then across, so that the first half is vectorised in any layout.
template <class Real>
void blend(const ResampleProblem& problem) {
  const ResampledRows<Real> rows(problem);
  const Reader<Real> input(problem.input, problem.type);
  const Writer<Real> output(problem.result, problem.type);
  const int64_t width = problem.shape.width.output;
  rows.in_parallel([&](int64_t first, int64_t last) {
    std::vector<Real> merged(rows.input_size);
    std::vector<Real> buffer(std::max(rows.input_size, rows.output_size));
    for (int64_t row = first; row < last; ++row) {
      std::fill(merged.begin(), merged.end(), 0);
      rows.for_each_source(row, [&](int64_t offset, Real weight) {
        add_weighted(input.read(offset, 1, rows.input_size, buffer.data()), weight, rows.input_size,
                     merged.data());
      });
      Real* const results = output.stage(row * rows.output_size, buffer.data());
      std::fill_n(results, rows.output_size, 0);
      for (int64_t k = 0; k < rows.across.taps; ++k) {
        add_tap(merged.data(), &rows.across.pixels[k * width], &rows.across.weights[k * width],
                width, problem.shape.channels, results);
      }
      output.write(row * rows.output_size, rows.output_size, results);
    }
  });
}

template <class Real>
void resample(const ResampleProblem& problem) {
  if (problem.filter == ResampleFilter::Nearest) return pick_nearest<Real>(problem);
  blend<Real>(problem);
}

}  // namespace

void run(const ResampleProblem& problem) {
  if (problem.type == kDouble) return resample<double>(problem);
  resample<float>(problem);
}

}  // namespace at::inline sconce::native::cpu
