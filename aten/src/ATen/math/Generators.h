#pragma once

#include <ATen/math/Functor.h>

namespace at::inline sconce::math {

/// Instantiated with the very dtype of its output.
struct Copy : Functor<kOnAll> {
  SCONCE_APPLY((T x), x)
};

struct Arange : Functor<kOnNumbers> {
  SCONCE_APPLY((T index, T start, T step), plus(start, times(index, step)))
};

/// Works from the nearer end, so that both ends are exact.
struct Linspace : Functor<kOnFloats> {
  template <class T>
  static SCONCE_INLINE T apply(int64_t index, int64_t steps, T start, T end) {
    const T step = (end - start) / static_cast<T>(steps - 1);
    return index < steps / 2 ? start + step * static_cast<T>(index)
                             : end - step * static_cast<T>(steps - 1 - index);
  }
};

struct Tril : Functor<kOnAll> {
  SCONCE_APPLY((T x, int64_t row, int64_t column, int64_t diagonal),
               column - row <= diagonal ? x : T(0))
};

struct Triu : Functor<kOnAll> {
  SCONCE_APPLY((T x, int64_t row, int64_t column, int64_t diagonal),
               column - row >= diagonal ? x : T(0))
};

/// The SplitMix64 finaliser: every bit of the result depends on every bit of `bits`.
SCONCE_INLINE uint64_t scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
  return bits ^ bits >> 31;
}

/// Draw `index` of the sequence that `key` picks. It needs no state, so any thread of any device
/// computes the same bits.
SCONCE_INLINE uint64_t random_bits(int64_t key, int64_t index) {
  constexpr uint64_t kStride = 0x9e3779b97f4a7c15U;
  // Scrambling leaves 0 as it is, so the default seed would begin with the least of all draws.
  const uint64_t start = key == 0 ? kStride : scramble(static_cast<uint64_t>(key));
  return scramble(start + static_cast<uint64_t>(index) * kStride);
}

/// In [0, 1), from the highest bits.
template <class T>
SCONCE_INLINE T unit_fraction(uint64_t bits) {
  if constexpr (is_same<T, float>)
    return static_cast<T>(static_cast<int32_t>(bits >> 40)) * 0x1p-24F;
  return static_cast<T>(static_cast<int64_t>(bits >> 11)) * T(0x1p-53);
}

/// `below_high` keeps rounding to the output dtype from reaching `high`.
struct Uniform : Functor<kOnFloats> {
  SCONCE_APPLY((int64_t key, int64_t index, T low, T high, T below_high),
               min(low + unit_fraction<T>(random_bits(key, index)) * (high - low), below_high))
};

/// The Box-Muller transform.
struct Normal : Functor<kOnFloats | kTranscendental> {
  template <class T>
  static SCONCE_INLINE T apply(int64_t key, int64_t index, T mean, T deviation) {
    const T radius = sqrt(-2 * log(1 - unit_fraction<T>(random_bits(key, 2 * index))));
    const T angle = T(6.28318530717958647693) * unit_fraction<T>(random_bits(key, 2 * index + 1));
    return mean + deviation * radius * cos(angle);
  }
};

/// Exponentially distributed with mean 1, and never zero. It takes 63 bits, since a race among many
/// is decided by the smallest values.
template <class T>
SCONCE_INLINE T waiting_time(uint64_t bits) {
  constexpr T kBelowOne = is_same<T, float> ? T(1 - 0x1p-24) : T(1 - 0x1p-53);
  const T fraction = static_cast<T>(static_cast<int64_t>(bits >> 1 | 1)) * T(0x1p-63);
  return -log1p(-min(fraction, kBelowOne));
}

struct Exponential : Functor<kOnFloats | kTranscendental> {
  SCONCE_APPLY((int64_t key, int64_t index, T rate),
               waiting_time<T>(random_bits(key, index)) / rate)
};

/// Categories that finish after waiting times with their weights as rates come in the order of
/// draws without replacement. The earliest scores highest; in logarithms, so that none underflows.
struct RaceScore : Functor<kOnFloats | kTranscendental> {
  SCONCE_APPLY((int64_t key, int64_t index, T weight),
               log(weight) - log(waiting_time<T>(random_bits(key, index))))
};

/// Compares 63 bits, so that a tiny probability is not rounded up to 2^-24.
struct Bernoulli : Functor<kOnFloats> {
  template <class T>
  static SCONCE_INLINE T apply(int64_t key, int64_t index, T probability) {
    const T fraction = static_cast<T>(static_cast<int64_t>(random_bits(key, index) >> 1));
    const bool happens = (fraction * T(0x1p-63) < probability) | (probability >= 1);
    return happens ? T(1) : T(0);
  }
};

/// `high` may have wrapped around, so it equals `low` for the whole range.
struct RandomInteger : Functor<kOnIntegers> {
  template <class T>
  static SCONCE_INLINE T apply(int64_t key, int64_t index, T low, T high) {
    const uint64_t bits = random_bits(key, index);
    const auto count = static_cast<uint64_t>(minus<int64_t>(high, low));
    return plus(low, static_cast<T>(count != 0 ? bits % count : bits));
  }
};

}  // namespace at::inline sconce::math
