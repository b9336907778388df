#pragma once

#include <ATen/math/CacheAppend.h>
#include <ATen/native/common/Allocate.h>

namespace at::inline sconce::native {

/// No size is 0.
struct CacheAppendProblem : math::CacheAppend {
  ScalarType dtype;
  const Tensor *key_cache, *value_cache;

  /// For LaunchConfig::withheld. A program guards all its state alike, so one cache stands for
  /// both.
  StorageImpl* begin_writes() const {
    StorageImpl* const first = begin_write(*key_cache, c10::detail::CanFail::Yes);
    StorageImpl* const second = begin_write(*value_cache, c10::detail::CanFail::Yes);
    return first != nullptr ? first : second;
  }
};

/// The same, and then attention to the caches, whose result takes the queries' place in `out`. Each
/// batch has the slot of its own number.
struct CachedAttentionProblem : CacheAppendProblem {
  math::Heads mask;  ///< Bool, or null.
  double scale;
};

namespace cuda {
/// These are false, with nothing done, if no kernel takes the problem.
bool try_run(const CacheAppendProblem& problem);
bool try_run(const CachedAttentionProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
