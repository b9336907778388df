#pragma once

#include <torch/csrc/distributed/c10d/Store.hpp>

namespace c10d::inline sconce {

/// The keys of another store that start with "PREFIX/".
class TORCH_API PrefixStore : public Store {
 public:
  PrefixStore(std::string prefix, c10::intrusive_ptr<Store> store)
      : prefix_(std::move(prefix)), store_(std::move(store)) {
    TORCH_CHECK_VALUE(store_, "the store is null");
  }

  using Store::compareSet;
  using Store::set;
  c10::intrusive_ptr<Store> clone() override {
    return c10::make_intrusive<PrefixStore>(prefix_, store_->clone());
  }
  void set(const std::string& key, const std::vector<uint8_t>& value) override {
    store_->set(full(key), value);
  }
  std::vector<uint8_t> get(const std::string& key) override { return store_->get(full(key)); }
  int64_t add(const std::string& key, int64_t value) override {
    return store_->add(full(key), value);
  }
  std::vector<uint8_t> compareSet(const std::string& key, const std::vector<uint8_t>& expected,
                                  const std::vector<uint8_t>& desired) override {
    return store_->compareSet(full(key), expected, desired);
  }
  void append(const std::string& key, const std::vector<uint8_t>& value) override {
    store_->append(full(key), value);
  }
  bool deleteKey(const std::string& key) override { return store_->deleteKey(full(key)); }
  bool check(const std::vector<std::string>& keys) override { return store_->check(full(keys)); }
  /// Of the whole store.
  int64_t getNumKeys() override { return store_->getNumKeys(); }
  void wait(const std::vector<std::string>& keys) override { store_->wait(full(keys)); }
  void wait(const std::vector<std::string>& keys,
            const std::chrono::milliseconds& timeout) override {
    store_->wait(full(keys), timeout);
  }
  const std::chrono::milliseconds& getTimeout() const noexcept override {
    return store_->getTimeout();
  }
  void setTimeout(const std::chrono::milliseconds& timeout) override {
    store_->setTimeout(timeout);
  }

 private:
  std::string full(const std::string& key) const { return prefix_ + '/' + key; }
  std::vector<std::string> full(std::vector<std::string> keys) const {
    for (std::string& key : keys) key = full(key);
    return keys;
  }

  std::string prefix_;
  c10::intrusive_ptr<Store> store_;
};

}  // namespace c10d::inline sconce
