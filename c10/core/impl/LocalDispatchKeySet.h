#pragma once

#include <c10/core/DispatchKeySet.h>

namespace c10::impl::inline sconce {

/// Keys that a thread adds to, and removes from, each of its calls. Removal wins.
struct LocalDispatchKeySet {
  DispatchKeySet included_;
  DispatchKeySet excluded_;
};

}  // namespace c10::impl::inline sconce

namespace c10::detail::inline sconce {

C10_API extern SCONCE_THREAD_LOCAL impl::LocalDispatchKeySet local_keys;

template <DispatchKeySet impl::LocalDispatchKeySet::* kSet>
class LocalKeyGuard {
 public:
  explicit LocalKeyGuard(DispatchKeySet keys) : added_(keys - local_keys.*kSet) {
    local_keys.*kSet = local_keys.*kSet | added_;
  }
  explicit LocalKeyGuard(DispatchKey key) : LocalKeyGuard(DispatchKeySet(key)) {}
  LocalKeyGuard(const LocalKeyGuard&) = delete;
  LocalKeyGuard& operator=(const LocalKeyGuard&) = delete;
  ~LocalKeyGuard() { local_keys.*kSet = local_keys.*kSet - added_; }

 private:
  DispatchKeySet added_;
};

}  // namespace c10::detail::inline sconce

namespace c10::impl::inline sconce {

using IncludeDispatchKeyGuard = detail::LocalKeyGuard<&LocalDispatchKeySet::included_>;
using ExcludeDispatchKeyGuard = detail::LocalKeyGuard<&LocalDispatchKeySet::excluded_>;

inline LocalDispatchKeySet tls_local_dispatch_key_set() { return detail::local_keys; }
inline bool tls_is_dispatch_key_included(DispatchKey key) {
  return detail::local_keys.included_.has(key);
}
inline bool tls_is_dispatch_key_excluded(DispatchKey key) {
  return detail::local_keys.excluded_.has(key);
}

}  // namespace c10::impl::inline sconce
