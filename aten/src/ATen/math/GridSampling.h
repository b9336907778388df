#pragma once

// Which pixels a point of a sampling grid is made of. Any coordinate is allowed, even a NaN.

#include <ATen/math/Resampling.h>

namespace at::inline sconce::math {

/// What lies outside the image, in the order of PyTorch's numbers.
enum class GridPadding : uint8_t { Zeros, Border, Reflection };

struct GridAxis {
  int64_t size = 1;
  int64_t stride = 0;
};

/// A strided input, a contiguous grid [images, points, rank], and a contiguous result
/// [images, channels, points].
struct GridShape {
  GridAxis images;
  GridAxis channels;
  GridAxis axes[3];  ///< The width first, as in a point's coordinates.
  int64_t points = 0;
  GridPadding padding = GridPadding::Zeros;
  bool align_corners = false;

  /// From [-1, 1] to pixels.
  template <class Real>
  SCONCE_INLINE Real in_pixels(Real coordinate, Real size) const {
    return align_corners ? (coordinate + 1) * ((size - 1) / 2)
                         : (coordinate + 1) * (size / 2) - Real(0.5);
  }

  /// The place whose value the padding shows at `x`.
  template <class Real>
  SCONCE_INLINE Real padded(Real x, Real size) const {
    if (padding == GridPadding::Zeros) return x;
    if (padding == GridPadding::Reflection) {
      const Real edge = align_corners ? 0 : -0.5;
      const Real period = 2 * (align_corners ? size - 1 : size);
      const Real distance = fabs(x - edge);
      const Real phase = distance - trunc(distance / period) * period;
      x = min(phase, period - phase) + edge;
    }
    return x > 0 ? min(x, size - 1) : 0;
  }
};

template <class Real, class Index>
struct GridTap {
  Index offset;  ///< In a channel of an image. It may be read even if the tap is not inside.
  Real weight;
  bool inside;
};

template <class Filter, class Real, class Index>
SCONCE_INLINE void grid_taps_along(const GridShape& shape, const GridAxis& axis, Real coordinate,
                                   GridTap<Real, Index> (&taps)[Filter::kTaps]) {
  const auto size = Real(axis.size);
  const auto tap_at = [&](Real pixel, Real weight) {
    const bool inside = pixel >= 0 && pixel < size;
    const Index index = inside ? ResampleAxis::at_most(pixel, Index(axis.size - 1)) : 0;
    return GridTap<Real, Index>{index * Index(axis.stride), weight, inside};
  };
  // A cubic's taps are padded one by one, and the other filters' point as a whole.
  constexpr bool kPadsTaps = is_same<Filter, CubicFilter>;
  const Real unpadded = shape.in_pixels(coordinate, size);
  const Real x = kPadsTaps ? unpadded : shape.padded(unpadded, size);
  if constexpr (Filter::kTaps == 1) {
    taps[0] = tap_at(rint(x), 1);
  } else {
    const Real left = floor(x);
    const auto around = Filter::around(0, x - left);
    for (int k = 0; k < Filter::kTaps; ++k) {
      const Real pixel = left + Real(around.first + k);
      taps[k] = tap_at(kPadsTaps ? shape.padded(pixel, size) : pixel, around.weights[k]);
    }
  }
}

template <class Filter, int kRank>
inline constexpr int kGridTaps = Filter::kTaps * Filter::kTaps * (kRank == 3 ? Filter::kTaps : 1);

/// Fills in the kGridTaps taps of the point with these kRank coordinates.
template <class Filter, int kRank, class Real, class Index>
SCONCE_INLINE void grid_taps(const GridShape& shape, const Real* coordinates,
                             GridTap<Real, Index>* taps) {
  GridTap<Real, Index> along[kRank][Filter::kTaps];
  for (int dim = 0; dim < kRank; ++dim)
    grid_taps_along<Filter>(shape, shape.axes[dim], coordinates[dim], along[dim]);
  for (int k = 0; k < kGridTaps<Filter, kRank>; ++k) {
    taps[k] = {0, 1, true};
    for (int dim = 0, rest = k; dim < kRank; ++dim, rest /= Filter::kTaps) {
      const GridTap<Real, Index>& part = along[dim][rest % Filter::kTaps];
      taps[k] = {taps[k].offset + part.offset, taps[k].weight * part.weight,
                 taps[k].inside && part.inside};
    }
  }
}

}  // namespace at::inline sconce::math
