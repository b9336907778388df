#pragma once

// Sorting compares an element's key and then its index. No two entries are equal, so every
// algorithm gives the one stable order.

#include <ATen/math/Maths.h>

namespace at::inline sconce::math {

/// The narrowest type with a sort_key() that holds every T.
template <class T>
using widened_t = choose_t<sizeof(T) >= 4, T, choose_t<is_floating<T>, float, int32_t>>;

/// An unsigned number that orders as the value does. NaN is the largest, and -0 equals 0.
template <class Bits, class Float>
SCONCE_INLINE Bits float_sort_key(Float value) {
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  const auto bits = c10::detail::reinterpret_bits<Bits>(value);
  if (isnan(value)) {
    return ~Bits{0};
  }
  return value < 0 ? ~bits : bits | kSign;
}

SCONCE_INLINE uint32_t sort_key(float value) { return float_sort_key<uint32_t>(value); }
SCONCE_INLINE uint64_t sort_key(double value) { return float_sort_key<uint64_t>(value); }
SCONCE_INLINE uint32_t sort_key(int32_t value) {
  return uint32_t(value) ^ uint32_t { 1 } << 31;
}
SCONCE_INLINE uint64_t sort_key(int64_t value) {
  return uint64_t(value) ^ uint64_t { 1 } << 63;
}

/// For keys and indices of 32 bits.
struct NarrowEntry {
  uint64_t bits;

  static SCONCE_INLINE NarrowEntry make(uint64_t key, uint64_t index) {
    return {key << 32 | static_cast<uint32_t>(index)};
  }
  SCONCE_INLINE int64_t index() const { return static_cast<uint32_t>(bits); }
  SCONCE_INLINE bool operator<(NarrowEntry other) const { return bits < other.bits; }
};

struct alignas(16) WideEntry {
  uint64_t key;
  uint64_t position;

  static SCONCE_INLINE WideEntry make(uint64_t key, uint64_t index) { return {key, index}; }
  SCONCE_INLINE int64_t index() const { return static_cast<int64_t>(position); }
  SCONCE_INLINE bool operator<(WideEntry other) const {
    return key != other.key ? key < other.key : position < other.position;
  }
};

SCONCE_INLINE bool needs_wide_entries(uint64_t element_size, int64_t length) {
  return element_size > 4 || length >= (int64_t{1} << 32);
}

template <class Entry, class T>
SCONCE_INLINE Entry make_entry(T value, int64_t index, bool descending) {
  const uint64_t key = sort_key(cast<widened_t<T>>(value));
  return Entry::make(descending ? ~key : key, index);
}

}  // namespace at::inline sconce::math
