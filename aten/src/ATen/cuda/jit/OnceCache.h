#pragma once

#include <c10/util/internal/BoundedCache.h>

#include <chrono>
#include <cstddef>
#include <exception>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace at::cuda::inline sconce::jit {

/// A bounded map whose values are slow to make. Threads that want the same key share one attempt,
/// which runs outside the lock. A failed attempt is not kept.
template <class Value, size_t kCapacity>
class OnceCache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  template <class Make>
  Pointer get(const std::string& key, const Make& make) {
    while (true) {
      std::promise<Pointer> promise;
      const auto [future, is_ours] = find_or_claim(key, promise);
      if (is_ours) {
        return fulfil(key, promise, make);
      }
      // After another thread's failure, try for ourselves: its exception names its own call.
      if (Pointer value = future.get()) {
        return value;
      }
    }
  }

  /// Whether get() would return at once. Empty if nobody has asked for the key.
  std::optional<bool> is_made(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    const auto* found = entries_.find(key);
    if (found == nullptr) return std::nullopt;
    return found->wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

 private:
  std::pair<std::shared_future<Pointer>, bool> find_or_claim(const std::string& key,
                                                             std::promise<Pointer>& promise) {
    std::shared_future<Pointer> evicted;  // Destroyed after the lock is released.
    const std::scoped_lock lock(mutex_);
    if (const auto* found = entries_.find_and_renew(key)) return {*found, false};
    evicted = entries_.add(key, promise.get_future());
    return {entries_.newest(), true};
  }

  template <class Make>
  Pointer fulfil(const std::string& key, std::promise<Pointer>& promise, const Make& make) {
    try {
      Pointer value = make();
      promise.set_value(value);
      return value;
    } catch (...) {
      {
        const std::scoped_lock lock(mutex_);
        entries_.erase(key);
      }
      promise.set_value(nullptr);
      throw;
    }
  }

  std::mutex mutex_;
  c10::detail::BoundedCache<std::string, std::shared_future<Pointer>, kCapacity> entries_;
};

}  // namespace at::cuda::inline sconce::jit
