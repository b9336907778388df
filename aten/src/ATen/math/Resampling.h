#pragma once

// Which pixels a resampled pixel is made of, and their weights.

#include <ATen/math/Maths.h>

/// Each, with "Filter" after it, is a struct below.
#define SCONCE_FOR_EACH_FILTER(_) _(Nearest) _(Linear) _(Cubic) _(SmoothLinear) _(SmoothCubic)

namespace at::inline sconce::math {

/// The type of the coordinates and weights for elements of type T.
template <class T>
using coordinate_t = choose_t<is_same<T, double>, double, float>;

/// The depth, the height or the width of a resampling.
struct ResampleAxis {
  int64_t input = 1;
  int64_t output = 1;
  double scale = 1;   ///< Input pixels for each output pixel.
  double centre = 0;  ///< Where in a pixel its value lies: 0 or 0.5.

  SCONCE_INLINE bool is_unchanged() const { return input == output && scale == 1; }

  /// Where an output pixel's value lies, from the input's edge.
  template <class Real, class Index>
  SCONCE_INLINE Real source(Index position) const {
    return Real(scale) * (Real(position) + Real(centre));
  }

  /// `whole` as an index of at most `last`, however large it is.
  template <class Real, class Index>
  static SCONCE_INLINE Index at_most(Real whole, Index last) {
    return whole < Real(last) ? Index(whole) : last;
  }
};

/// Contiguous [images, depth, height, width, channels]. Channels-first data has one image per
/// plane.
struct ResampleShape {
  int64_t images = 0;
  ResampleAxis depth;
  ResampleAxis height;
  ResampleAxis width;
  int64_t channels = 1;
};

/// The weights of the pixels from `first` on. The edge's pixel stands for those beyond it.
template <int kCount, class Real, class Index>
struct Taps {
  Index first;
  Real weights[kCount];

  SCONCE_INLINE Index pixel(const ResampleAxis& axis, int tap) const {
    return max(min(Index(first + tap), Index(axis.input - 1)), Index{0});
  }
};

/// For an axis that is not resampled.
struct IdentityFilter {
  static constexpr int kTaps = 1;
  template <class Real, class Index>
  static SCONCE_INLINE Taps<1, Real, Index> taps(const ResampleAxis& /*axis*/, Index position) {
    return {position, {1}};
  }
};

struct NearestFilter {
  static constexpr int kTaps = 1;
  template <class Real, class Index>
  static SCONCE_INLINE Taps<1, Real, Index> taps(const ResampleAxis& axis, Index position) {
    // PyTorch rounds to float even for doubles, which decides the pixel at a boundary.
    const auto source = static_cast<float>(axis.source<Real>(position));
    return {ResampleAxis::at_most(source, Index(axis.input - 1)), {1}};
  }
};

struct LinearFilter {
  static constexpr int kTaps = 2;
  /// For a point `fraction` of the way from pixel `left` to the next.
  template <class Real, class Index>
  static SCONCE_INLINE Taps<2, Real, Index> around(Index left, Real fraction) {
    return {left, {1 - fraction, fraction}};
  }
  template <class Real, class Index>
  static SCONCE_INLINE Taps<2, Real, Index> taps(const ResampleAxis& axis, Index position) {
    const Real source = max(axis.source<Real>(position) - Real(axis.centre), Real(0));
    const Index left = ResampleAxis::at_most(source, Index(axis.input - 1));
    return around(left, min(source - Real(left), Real(1)));
  }
};

/// The two pieces of Keys' cubic, whose slope at distance 1 is `a`.
template <class Real>
struct KeysCubic {
  Real a;

  SCONCE_INLINE Real inner(Real x) const { return ((a + 2) * x - (a + 3)) * x * x + 1; }
  SCONCE_INLINE Real outer(Real x) const { return a * (x - 1) * (x - 2) * (x - 2); }
};

struct CubicFilter {
  static constexpr int kTaps = 4;
  template <class Real, class Index>
  static SCONCE_INLINE Taps<4, Real, Index> around(Index left, Real fraction) {
    constexpr KeysCubic<Real> kCubic{-0.75};
    return {left - 1,
            {kCubic.outer(1 + fraction), kCubic.inner(fraction), kCubic.inner(1 - fraction),
             kCubic.outer(2 - fraction)}};
  }
  template <class Real, class Index>
  static SCONCE_INLINE Taps<4, Real, Index> taps(const ResampleAxis& axis, Index position) {
    const Real source = axis.source<Real>(position) - Real(axis.centre);
    const Index left = ResampleAxis::at_most(floor(source), Index(axis.input - 1));
    return around(left, min(source - Real(left), Real(1)));
  }
};

// A smooth filter antialiases: it widens as the image shrinks, so it has no fixed number of taps.

struct SmoothLinearFilter {
  static constexpr int kRadius = 1;
  template <class Real>
  static SCONCE_INLINE Real weight(Real distance) {
    return max(1 - distance, Real(0));
  }
};

struct SmoothCubicFilter {
  static constexpr int kRadius = 2;
  template <class Real>
  static SCONCE_INLINE Real weight(Real distance) {
    constexpr KeysCubic<Real> kCubic{-0.5};
    return distance < 1 ? kCubic.inner(distance) : kCubic.outer(min(distance, Real(2)));
  }
};

/// The pixels [first, end) under a smooth filter. Their weights are yet to be divided by their sum.
template <class Filter, class Real, class Index>
struct SmoothWindow {
  Real middle;
  Real narrowing;
  Index first;
  Index end;

  SCONCE_INLINE SmoothWindow(const ResampleAxis& axis, Index position)
      : middle(axis.source<Real>(position)) {
    const Real widening = max(Real(axis.scale), Real(1));
    const Real radius = Filter::kRadius * widening;
    narrowing = 1 / widening;
    first = ResampleAxis::at_most(max(middle - radius + Real(0.5), Real(0)), Index(axis.input));
    end = ResampleAxis::at_most(middle + radius + Real(0.5), Index(axis.input));
  }

  SCONCE_INLINE Real weight(Index pixel) const {
    return Filter::weight(fabs(Real(pixel) - middle + Real(0.5)) * narrowing);
  }

  /// What to multiply by, given the sum of the weights.
  static SCONCE_INLINE Real normalizer(Real total) { return total == 0 ? 1 : 1 / total; }
};

}  // namespace at::inline sconce::math
