#pragma once

#include <c10/util/Exception.h>
#include <c10/util/intrusive_ptr.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace c10d::inline sconce {

/// Where ranks meet. Several threads may call one at once. A wait that runs out throws
/// c10::DistStoreError.
class TORCH_API Store : public c10::intrusive_ptr_target {
 public:
  static constexpr std::chrono::milliseconds kDefaultTimeout = std::chrono::minutes(5);
  static constexpr std::chrono::milliseconds kNoTimeout{0};

  Store() = default;
  explicit Store(const std::chrono::milliseconds& timeout) : timeout_(timeout) {}
  virtual ~Store() = default;

  /// Another handle to the same keys.
  virtual c10::intrusive_ptr<Store> clone() = 0;

  virtual void set(const std::string& key, const std::vector<uint8_t>& value) = 0;
  /// Waits for the key.
  virtual std::vector<uint8_t> get(const std::string& key) = 0;
  /// Adds to a number in decimal, which starts at 0, and gives the sum.
  virtual int64_t add(const std::string& key, int64_t value) = 0;
  /// Sets the key if it holds `expected`, or if that is empty and it is absent. Gives what it then
  /// holds or, if it is still absent, `expected`.
  virtual std::vector<uint8_t> compareSet(const std::string& /*key*/,
                                          const std::vector<uint8_t>& /*expected*/,
                                          const std::vector<uint8_t>& /*desired*/) {
    throw c10::NotImplementedError("this store has no compareSet");
  }
  /// The key starts empty.
  virtual void append(const std::string& /*key*/, const std::vector<uint8_t>& /*value*/) {
    throw c10::NotImplementedError("this store has no append");
  }
  virtual std::vector<std::vector<uint8_t>> multiGet(const std::vector<std::string>& keys) {
    std::vector<std::vector<uint8_t>> values(keys.size());
    for (size_t i = 0; i < keys.size(); ++i) values[i] = get(keys[i]);
    return values;
  }
  virtual void multiSet(const std::vector<std::string>& keys,
                        const std::vector<std::vector<uint8_t>>& values) {
    TORCH_CHECK_VALUE(keys.size() == values.size(), "there are ", keys.size(), " keys for ",
                      values.size(), " values");
    for (size_t i = 0; i < keys.size(); ++i) set(keys[i], values[i]);
  }
  virtual bool deleteKey(const std::string& key) = 0;
  virtual bool check(const std::vector<std::string>& keys) = 0;
  virtual int64_t getNumKeys() = 0;
  virtual void wait(const std::vector<std::string>& keys) = 0;
  virtual void wait(const std::vector<std::string>& keys,
                    const std::chrono::milliseconds& timeout) = 0;

  virtual const std::chrono::milliseconds& getTimeout() const noexcept { return timeout_; }
  virtual void setTimeout(const std::chrono::milliseconds& timeout) { timeout_ = timeout; }

  void set(const std::string& key, const std::string& value) { set(key, bytes_of(value)); }
  std::string get_to_str(const std::string& key) { return text_of(get(key)); }
  std::string compareSet(const std::string& key, const std::string& expected,
                         const std::string& desired) {
    return text_of(compareSet(key, bytes_of(expected), bytes_of(desired)));
  }

 protected:
  static std::vector<uint8_t> bytes_of(std::string_view text) { return {text.begin(), text.end()}; }
  static std::string text_of(const std::vector<uint8_t>& bytes) {
    return {bytes.begin(), bytes.end()};
  }

  std::chrono::milliseconds timeout_ = kDefaultTimeout;
};

}  // namespace c10d::inline sconce
