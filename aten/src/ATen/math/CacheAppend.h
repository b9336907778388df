#pragma once

#include <ATen/math/Attention.h>

namespace at::inline sconce::math {

/// An index for each batch and token.
struct TokenIndices {
  const int64_t* data;  ///< If null, each is its batch's number.
  int64_t batch_stride, token_stride;
  int64_t limit;

  SCONCE_INLINE int64_t at(int batch, int token, bool wraps) const {
    if (data == nullptr) return batch;
    const int64_t index = data[batch * batch_stride + token * token_stride];
    return wraps && index < 0 ? index + limit : index;
  }
};

/// Queries and keys go through an RMS norm, if they have a weight for one, and a rotation. The
/// queries then go to `out`, and the keys and values to their places in the caches.
struct CacheAppend {
  Heads query, key, value, cos, sin;
  Heads out, keys, values;
  const void *query_weight, *key_weight;
  TokenIndices slots, positions;
  float epsilon;
  int batches, tokens, query_heads, key_heads, head_size;
  bool wraps;
  bool last_wins;  ///< Of tokens that have the same place. Otherwise any may.
};

}  // namespace at::inline sconce::math
