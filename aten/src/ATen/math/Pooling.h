#pragma once

// Which pixels a pooled pixel covers, and what becomes of them.

#include <ATen/math/Reducers.h>

/// Each, with "Pool" after it, is a template below. Both back ends learn all that they need from
/// it.
#define SCONCE_FOR_EACH_POOL(_) _(Max) _(Average) _(AdaptiveAverage)

namespace at::inline sconce::math {

/// The height or the width of a pooling.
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

template <class T>
struct MaxPool : SlidingWindows {
  using Reducer = Largest<T>;
  static constexpr bool kIsUsed = true;  ///< Whether any op computes it in T.
  static constexpr bool kIgnoresRepeats = true;
  template <class Index>
  static SCONCE_INLINE T divisor(const PoolShape&, Window<Index>, Window<Index>) {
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
  template <class Index>
  static SCONCE_INLINE T divisor(const PoolShape& shape, Window<Index> rows,
                                 Window<Index> columns) {
    if (shape.divisor != 0) {
      return static_cast<T>(shape.divisor);
    }
    const auto extent = [&](const PoolAxis& axis, Window<Index> window) {
      const Index margin = shape.count_padding ? Index(axis.padding) : 0;
      const Index end = min(window.end, Index(Index(axis.input) + margin));
      return static_cast<T>(end - max(window.first, Index(-margin)));
    };
    return extent(shape.height, rows) * extent(shape.width, columns);
  }
  static SCONCE_INLINE T result(const PoolShape& /*shape*/, T sum, T divisor) {
    return sum / divisor;
  }
};

template <class T>
struct AdaptiveAveragePool : AveragePool<T> {
  static constexpr bool kIsUsed = is_floating<T>;
  static constexpr bool kSlides = false;
  template <class Index>
  static SCONCE_INLINE Window<Index> window(const PoolAxis& axis, Index position) {
    const int64_t begin = position * axis.input;
    return {Index(begin / axis.output), Index((begin + axis.input - 1) / axis.output + 1), 1};
  }
};

}  // namespace at::inline sconce::math
