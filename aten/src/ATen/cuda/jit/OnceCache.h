#pragma once

#include <cstddef>
#include <exception>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace at::inline sconce::cuda::jit {

/// A bounded map whose values are slow to make. Threads that want the same key share one attempt,
/// which runs outside the lock. A failed attempt is not kept.
template <class Value>
class OnceCache {
 public:
  using Pointer = std::shared_ptr<const Value>;

  explicit OnceCache(size_t capacity) : capacity_(capacity) {}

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

 private:
  struct Entry {
    std::shared_future<Pointer> value;
    std::list<const std::string*>::iterator age;
  };

  std::pair<std::shared_future<Pointer>, bool> find_or_claim(const std::string& key,
                                                             std::promise<Pointer>& promise) {
    std::shared_future<Pointer> evicted;  // Destroyed after the lock is released.
    const std::scoped_lock lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) {
      by_age_.splice(by_age_.begin(), by_age_, found->second.age);
      return {found->second.value, false};
    }
    if (entries_.size() == capacity_) {
      evicted = erase(*by_age_.back());
    }
    std::list<const std::string*> node(1);
    const auto added = entries_.emplace(key, Entry{promise.get_future(), node.begin()}).first;
    node.front() = &added->first;
    by_age_.splice(by_age_.begin(), node);
    return {added->second.value, true};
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
        erase(key);
      }
      promise.set_value(nullptr);
      throw;
    }
  }

  std::shared_future<Pointer> erase(const std::string& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) {
      return {};
    }
    by_age_.erase(found->second.age);
    return std::move(entries_.extract(found).mapped().value);
  }

  size_t capacity_;
  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::list<const std::string*> by_age_;  ///< The keys of `entries_`, last used first.
};

}  // namespace at::inline sconce::cuda::jit
