#pragma once

// What attention reads and writes, on either device.

#include <ATen/math/Maths.h>

namespace at::inline sconce::math {

/// A matrix for each head of each batch. Strides count elements, and are 0 where a size is 1.
struct Heads {
  void* data = nullptr;
  int64_t batch_stride = 0, head_stride = 0, row_stride = 0, column_stride = 0;

  SCONCE_INLINE int64_t offset(int64_t batch, int64_t head, int64_t row = 0) const {
    return batch * batch_stride + head * head_stride + row * row_stride;
  }
  template <class T>
  SCONCE_INLINE T* row(int64_t batch, int64_t head, int64_t row = 0) const {
    return static_cast<T*>(data) + offset(batch, head, row);
  }
};

/// What becomes of scores that are not finite. The defaults are the operator's.
struct ScoreRules {
  float replacing = -infinity<float>();  ///< A bias this low takes its score's place. NaN: none.
  float blind = 0;                       ///< The result for a row of minus infinities.
};

/// out = softmax(scale * query * transpose(key) + mask) * value. Only `head_size` may be 0.
struct Attention {
  Heads query, key, value;
  Heads mask;  ///< Or null.
  Heads out;   ///< The elements of a row are adjacent.
  double scale;
  int batches, heads, queries, keys, head_size, value_size;
  int key_group, value_group;  ///< How many neighbouring heads share a key head, and a value head.
  bool causal;
  ScoreRules rules{};

  /// How many heads read the same keys and values, and so can be the rows of one product.
  SCONCE_INLINE int shared_heads() const { return key_group == value_group ? key_group : 1; }
  /// One past the last key that this query may see.
  SCONCE_INLINE int key_limit(int query_index) const {
    return causal && query_index < keys ? query_index + 1 : keys;
  }
};

inline constexpr double kLog2E = 1.4426950408889634;

/// What an element of a mask adds to its score.
template <class Sum, class Mask>
SCONCE_INLINE Sum mask_bias(Mask element) {
  if constexpr (is_same<Mask, StoredBool>) {
    return element ? Sum(0) : -infinity<Sum>();
  } else {
    return cast<Sum>(element);
  }
}

/// A hidden key counts for nothing, even if its score is not finite.
template <class Sum>
SCONCE_INLINE Sum biased(Sum score, Sum bias, Sum replacing = -infinity<Sum>()) {
  return bias <= replacing ? bias : score + bias;
}

// Many models hide a key with their dtype's lowest number. Such a *faint* key has no weight beside
// a *firm* one, and can be skipped. In a row with no firm key it has its share.
inline constexpr float kFaint = -1e38F;
inline constexpr float kFirm = -1e30F;

/// With fewer, a GPU reads every key that causality does not hide.
inline constexpr int kFewestKeysToSkip = 257;

}  // namespace at::inline sconce::math
