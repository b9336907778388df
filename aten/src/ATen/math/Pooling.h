#pragma once

// Which pixels a pooled pixel covers, and what becomes of them.

#include <ATen/math/Reducers.h>

/// Each, with "Pool" after it, is a template below. Both back ends learn all that they need from
/// it.
#define SCONCE_FOR_EACH_POOL(_) _(Max) _(Average) _(AdaptiveAverage) _(AdaptiveMax)

namespace at::inline sconce::math {

/// The depth, the height or the width of a pooling.
struct PoolAxis {
  int64_t input = 0;
  int64_t output = 0;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t padding = 0;
  int64_t dilation = 1;
};

/// Contiguous [images, height, width, channels]. Channels-first data has one image per plane.
struct PoolShape {
  int64_t images = 0;
  PoolAxis height;
  PoolAxis width;
  int64_t channels = 1;
  int64_t divisor = 0;  ///< Of an average; 0 for the size of the window.
  bool count_padding = false;
  int32_t lowest = 0;  ///< Of an integer dtype: the maximum of a window that is all padding.
};

/// Positions first, first + step... below `end`. Some may lie in the padding.
template <class Index>
struct Window {
  Index first;
  Index end;
  Index step;

  /// The part that lies in [0, size).
  SCONCE_INLINE Window clipped(Index size) const {
    const Index skipped = first >= 0 ? 0 : step == 1 ? -first : (step - 1 - first) / step * step;
    return {first + skipped, min(end, size), step};
  }
};

struct SlidingWindows {
  static constexpr bool kSlides = true;  ///< Whether PoolAxis::kernel is the size of every window.
  template <class Index>
  static SCONCE_INLINE Window<Index> window(const PoolAxis& axis, Index position) {
    const Index first = position * Index(axis.stride) - Index(axis.padding);
    return {first, first + Index((axis.kernel - 1) * axis.dilation + 1), Index(axis.dilation)};
  }
};

/// A window's maximum and its place in the image: the last NaN, or else the first largest value.
template <class T, class Index>
struct Peak {
  T value;
  Index place;

  /// `at` lies after every place seen so far.
  SCONCE_INLINE void see(T seen, Index at) {
    const bool wins = (seen > value) | isnan(seen);
    value = wins ? seen : value;
    place = wins ? at : place;
  }

  static SCONCE_INLINE Peak merge(Peak a, Peak b) {
    Peak earlier = a.place <= b.place ? a : b;
    const Peak later = a.place <= b.place ? b : a;
    earlier.see(later.value, later.place);
    return earlier;
  }
};

template <class T>
struct MaxPool : SlidingWindows {
  using Reducer = Largest<T>;
  static constexpr bool kIsUsed = true;  ///< Whether any op computes it in T.
  static constexpr bool kIgnoresRepeats = true;
  static constexpr bool kLocates = true;  ///< Whether a result can come with its index.
  template <class Index>
  static SCONCE_INLINE T divisor(const PoolShape&, Window<Index>, Window<Index>, T = 1) {
    return 1;
  }
  template <class Index>
  static SCONCE_INLINE T extent(const PoolShape&, const PoolAxis&, Window<Index>) {
    return 1;
  }
  static SCONCE_INLINE T result(const PoolShape& shape, T largest, T /*divisor*/) {
    return is_same<T, int32_t> ? max(largest, T(shape.lowest)) : largest;
  }
};

template <class T>
struct AveragePool : SlidingWindows {
  using Reducer = Sum<T>;
  static constexpr bool kIsUsed = Reducer::kIsUsed;
  static constexpr bool kIgnoresRepeats = false;
  static constexpr bool kLocates = false;
  /// `layers` is the extent() of the window's depth.
  template <class Index>
  static SCONCE_INLINE T divisor(const PoolShape& shape, Window<Index> rows, Window<Index> columns,
                                 T layers = 1) {
    if (shape.divisor != 0) {
      return static_cast<T>(shape.divisor);
    }
    return layers * extent(shape, shape.height, rows) * extent(shape, shape.width, columns);
  }
  /// How many of a window's positions count.
  template <class Index>
  static SCONCE_INLINE T extent(const PoolShape& shape, const PoolAxis& axis,
                                Window<Index> window) {
    const Index margin = shape.count_padding ? Index(axis.padding) : 0;
    const Index end = min(window.end, Index(Index(axis.input) + margin));
    return static_cast<T>(end - max(window.first, Index(-margin)));
  }
  static SCONCE_INLINE T result(const PoolShape& /*shape*/, T sum, T divisor) {
    return sum / divisor;
  }
};

/// `Pool` over windows that share out the input evenly.
template <class Pool>
struct Adaptive : Pool {
  static constexpr bool kIsUsed = is_floating<typename Pool::Reducer::Value>;
  static constexpr bool kSlides = false;
  template <class Index>
  static SCONCE_INLINE Window<Index> window(const PoolAxis& axis, Index position) {
    const int64_t begin = position * axis.input;
    return {Index(begin / axis.output), Index((begin + axis.input - 1) / axis.output + 1), 1};
  }
};

template <class T>
using AdaptiveAveragePool = Adaptive<AveragePool<T>>;
template <class T>
using AdaptiveMaxPool = Adaptive<MaxPool<T>>;

}  // namespace at::inline sconce::math
