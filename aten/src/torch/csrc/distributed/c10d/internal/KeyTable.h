#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace c10d::detail::inline sconce {

/// Keys in this process's memory. A subclass keeps them elsewhere too.
class KeyTable {
 public:
  virtual ~KeyTable() = default;

  /// Calls `work` while nobody else can read or write. Only that may call the rest.
  virtual void hold(std::chrono::milliseconds /*timeout*/, const std::function<void()>& work) {
    const std::scoped_lock lock(mutex_);
    work();
  }

  /// No value erases the key.
  virtual void write(const std::string& key, std::optional<std::string> value) {
    if (value) {
      values_[key] = *std::move(value);
    } else {
      values_.erase(key);
    }
  }

  std::optional<std::string> read(const std::string& key) const {
    const auto found = values_.find(key);
    return found != values_.end() ? std::optional(found->second) : std::nullopt;
  }
  size_t size() const { return values_.size(); }

 protected:
  std::map<std::string, std::string> values_;

 private:
  std::mutex mutex_;
};

/// False if `is_done` has not said so by the time-out, of which 0 is none.
bool poll_until(std::chrono::milliseconds timeout, const std::function<bool()>& is_done);

}  // namespace c10d::detail::inline sconce
