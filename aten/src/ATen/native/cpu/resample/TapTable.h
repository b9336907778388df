#pragma once

#include <ATen/native/resample/ResampleProblem.h>

#include <algorithm>
#include <vector>

namespace at::inline sconce::native::cpu {

/// The taps of every output pixel along an axis. Tap k of pixel x is entry k * axis.output + x.
template <class Real>
struct TapTable {
  int64_t taps = 0;
  std::vector<int64_t> pixels;
  std::vector<Real> weights;

  TapTable(ResampleFilter filter, const math::ResampleAxis& axis) {
    if (axis.is_unchanged()) {
      fill<math::IdentityFilter>(axis);
      return;
    }
#define SCONCE_TRY_FILTER(Name) \
  if (filter == ResampleFilter::Name) fill<math::Name##Filter>(axis);
    SCONCE_FOR_EACH_FILTER(SCONCE_TRY_FILTER)
#undef SCONCE_TRY_FILTER
  }

 private:
  void make_room(int64_t count, const math::ResampleAxis& axis) {
    taps = count;
    pixels.resize(taps * axis.output);
    weights.resize(taps * axis.output);
  }

  template <class Filter>
    requires(Filter::kTaps > 0)
  void fill(const math::ResampleAxis& axis) {
    make_room(Filter::kTaps, axis);
    for (int64_t x = 0; x < axis.output; ++x) {
      const auto found = Filter::template taps<Real>(axis, x);
      for (int k = 0; k < Filter::kTaps; ++k) {
        pixels[k * axis.output + x] = found.pixel(axis, k);
        weights[k * axis.output + x] = found.weights[k];
      }
    }
  }

  /// A window narrower than the widest repeats its last pixel, with no weight.
  template <class Filter>
    requires(Filter::kRadius > 0)
  void fill(const math::ResampleAxis& axis) {
    using Window = math::SmoothWindow<Filter, Real, int64_t>;
    int64_t widest = 0;
    for (int64_t x = 0; x < axis.output; ++x) {
      const Window window(axis, x);
      widest = std::max(widest, window.end - window.first);
    }
    make_room(widest, axis);
    for (int64_t x = 0; x < axis.output; ++x) {
      const Window window(axis, x);
      Real total = 0;
      for (int64_t i = window.first; i < window.end; ++i) total += window.weight(i);
      for (int64_t k = 0, i = window.first; k < taps; ++k, ++i) {
        pixels[k * axis.output + x] = std::min(i, window.end - 1);
        weights[k * axis.output + x] =
            i < window.end ? window.weight(i) * Window::normalizer(total) : 0;
      }
    }
  }
};

}  // namespace at::inline sconce::native::cpu
