#pragma once

// Softmax and its kin all treat a line of `count` elements in the same steps:
//
//   x      = x - pivot(), if N::kPivoted
//   center = N::center(the N::Centering reduction of x, count), or 0 unless N::kCentered
//   kept   = N::keep(x - center)
//   scale  = N::scale(the sum of N::term(kept), count, epsilon)
//   result = N::apply(kept, scale), then times a weight plus a bias if N::kAffine
//
// A line for which overflowed() is true starts again as a LargeLine.

#include <ATen/math/Reducers.h>

namespace at::inline sconce::math {

/// kCoarse allows a quicker exponential, whose error a 16-bit result cannot show.
template <class T, bool kCoarse = false>
struct Softmax {
  using Value = T;
  using Centering = Largest<T>;
  static constexpr bool kCentered = true;
  static constexpr bool kPivoted = false;
  static constexpr bool kAffine = false;
  static constexpr bool kByChannel = false;
  using Statistic = void;
  static SCONCE_INLINE T center(T largest, T /*count*/) { return largest; }
  static SCONCE_INLINE T keep(T shifted) { return kCoarse ? quick_exp(shifted) : exp(shifted); }
  static SCONCE_INLINE T term(T kept) { return kept; }
  static SCONCE_INLINE T scale(T sum, T /*count*/, T /*epsilon*/) { return 1 / sum; }
  static SCONCE_INLINE T apply(T kept, T scale) { return kept * scale; }
};

template <class T, bool kCoarse = false>
struct LogSoftmax : Softmax<T> {
  static SCONCE_INLINE T keep(T shifted) { return shifted; }
  static SCONCE_INLINE T term(T kept) { return Softmax<T, kCoarse>::keep(kept); }
  static SCONCE_INLINE T scale(T sum, T /*count*/, T /*epsilon*/) { return log(sum); }
  static SCONCE_INLINE T apply(T kept, T scale) { return kept - scale; }
};

/// A line with nothing above minus infinity becomes zeros, and not NaN.
template <class T, bool kCoarse = false>
struct SafeSoftmax : Softmax<T, kCoarse> {
  static SCONCE_INLINE T center(T largest, T /*count*/) {
    return largest == lower_bound<T>() ? 0 : largest;
  }
  static SCONCE_INLINE T scale(T sum, T /*count*/, T /*epsilon*/) { return sum == 0 ? 0 : 1 / sum; }
};

/// A kernel also stores each line's mean and scale, unless their type is void.
template <class T, class ItsStatistic = void>
struct LayerNorm {
  using Value = T;
  using Statistic = ItsStatistic;
  using Centering = Sum<T>;
  static constexpr bool kCentered = true;
  static constexpr bool kPivoted = true;
  static constexpr bool kAffine = true;
  static constexpr bool kByChannel = false;
  static SCONCE_INLINE T center(T sum, T count) { return sum / count; }
  static SCONCE_INLINE T keep(T shifted) { return shifted; }
  static SCONCE_INLINE T term(T kept) { return kept * kept; }
  static SCONCE_INLINE T scale(T sum, T count, T epsilon) {
    return rsqrt(quick_divide(sum, count) + epsilon);
  }
  static SCONCE_INLINE T apply(T kept, T scale) { return kept * scale; }
};

template <class T>
struct RmsNorm : LayerNorm<T> {
  static constexpr bool kCentered = false;
  static constexpr bool kPivoted = false;
};

/// A line is a few whole channels, each with one weight and one bias.
template <class T, class Statistic = void>
struct GroupNorm : LayerNorm<T, Statistic> {
  static constexpr bool kByChannel = true;
};

/// How the lines of a GroupNorm lie among the channels.
struct ChannelGroups {
  int64_t count = 1;   ///< In an image
  int64_t size = 1;    ///< The channels of a group
  int64_t pixels = 1;  ///< The elements of a channel

  SCONCE_INLINE int64_t first_channel(int64_t line) const { return line % count * size; }
};

/// A typical element of a line. Measured from it, a line's mean is rounded to a fraction of its
/// spread and not of its size, so a constant line becomes zeros. A median, to pass over an outlier.
template <class Norm, class Line>
SCONCE_INLINE typename Norm::Value pivot(Line line, int64_t count) {
  using T = typename Norm::Value;
  if (!Norm::kPivoted || count == 0) return 0;
  const T first = cast<T>(line[0]);
  const T last = cast<T>(line[count - 1]);
  return max(min(first, last), min(max(first, last), cast<T>(line[count / 2])));
}

template <class Norm, class T>
SCONCE_INLINE bool overflowed(T sum_of_terms, T epsilon) {
  return Norm::kAffine && !(sum_of_terms + epsilon < infinity<T>());
}

/// The steps of a layer or RMS norm, slowly, in units in which nothing overflows.
template <class Norm>
class LargeLine {
  using T = typename Norm::Value;

 public:
  template <class Line>
  SCONCE_INLINE LargeLine(Line line, int64_t count, T epsilon)
      : pivot_(pivot<Norm>(line, count) * kUnit) {
    constexpr double kSmaller = is_same<T, double> ? kShrink : 1;
    const auto mean_of = [&](bool squares) {
      double sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
      for (int64_t i = 0; i < count && !isnan(sum); ++i) {
        const double kept = keep(cast<T>(line[i])) * kSmaller;
        sum += squares ? kept * kept : kept;
      }
      return sum / static_cast<double>(count);
    };
    if constexpr (Norm::kCentered) center_ = static_cast<T>(mean_of(false) / kSmaller);
    const double small_epsilon = epsilon * (kUnit * kSmaller) * (kUnit * kSmaller);
    scale_ = static_cast<T>(rsqrt(mean_of(true) + small_epsilon) * kSmaller);
  }

  SCONCE_INLINE T keep(T x) const { return x * kUnit - pivot_ - center_; }
  SCONCE_INLINE T scale() const { return scale_; }

  /// These two are in the elements' own units.
  SCONCE_INLINE T mean() const { return (pivot_ + center_) / kUnit; }
  SCONCE_INLINE T inverse_deviation() const { return scale_ * kUnit; }

 private:
  static constexpr T kUnit = 0.25;

  T pivot_;
  T center_ = 0;
  T scale_ = 0;
};

/// Batch norm's and group norm's last step, for one channel. It works on halves, whose difference
/// cannot overflow.
template <class T>
struct Standardize {
  T half_mean;
  T twice_scale;
  T bias;

  static SCONCE_INLINE T apply(T x, T half_mean, T twice_scale, T bias) {
    return (x * T(0.5) - half_mean) * twice_scale + bias;
  }
  SCONCE_INLINE T operator()(T x) const { return apply(x, half_mean, twice_scale, bias); }
};

/// What Standardize is made from. Neighbouring channels may share their statistics.
struct ChannelParameters {
  const void* mean;      ///< [image][group]
  const void* spread;    ///< [image][group]
  const void* weight;    ///< [channel], or null
  const void* bias;      ///< [channel], or null
  int64_t image_stride;  ///< Of the statistics; 0 if all images share them.
  int64_t group_size;
  double epsilon;
  bool spread_is_deviation;  ///< And not its square, the variance. For doubles only.

  template <class T, class Statistic, class Parameter>
  SCONCE_INLINE Standardize<T> of(int64_t image, int64_t channel) const {
    const int64_t group = image * image_stride + (group_size == 1 ? channel : channel / group_size);
    using Wide = choose_t<is_same<Statistic, double>, double, T>;
    const Wide its_spread = cast<Wide>(static_cast<const Statistic*>(spread)[group]);
    const T scale =
        T(is_same<T, double> && spread_is_deviation ? scale_for_deviation(its_spread)
                                                    : rsqrt(its_spread + Wide(epsilon)));
    const auto* const weights = static_cast<const Parameter*>(weight);
    const auto* const biases = static_cast<const Parameter*>(bias);
    return {cast<T>(static_cast<const Statistic*>(mean)[group]) * T(0.5),
            2 * scale * (weights != nullptr ? cast<T>(weights[channel]) : T(1)),
            biases != nullptr ? cast<T>(biases[channel]) : T(0)};
  }

  SCONCE_INLINE double scale_for_deviation(double deviation) const {
    const double unit = deviation > 0x1p500 ? kShrink : 1;
    return rsqrt(deviation * unit * (deviation * unit) + epsilon * unit * unit) * unit;
  }
};

}  // namespace at::inline sconce::math
