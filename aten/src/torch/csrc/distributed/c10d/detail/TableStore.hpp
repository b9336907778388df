#pragma once

#include <torch/csrc/distributed/c10d/Store.hpp>

#include <memory>

namespace c10d::detail::inline sconce {

class KeyTable;

/// A store's operations, on a table that is kept in memory or in a file.
class TORCH_API TableStore : public Store {
 public:
  explicit TableStore(std::shared_ptr<KeyTable> table) : table_(std::move(table)) {}

  using Store::compareSet;
  using Store::set;
  c10::intrusive_ptr<Store> clone() override;
  void set(const std::string& key, const std::vector<uint8_t>& value) override;
  std::vector<uint8_t> get(const std::string& key) override;
  int64_t add(const std::string& key, int64_t value) override;
  std::vector<uint8_t> compareSet(const std::string& key, const std::vector<uint8_t>& expected,
                                  const std::vector<uint8_t>& desired) override;
  bool deleteKey(const std::string& key) override;
  void append(const std::string& key, const std::vector<uint8_t>& value) override;
  bool check(const std::vector<std::string>& keys) override { return has_all(keys, timeout_); }
  int64_t getNumKeys() override;
  void wait(const std::vector<std::string>& keys) override { wait(keys, timeout_); }
  void wait(const std::vector<std::string>& keys,
            const std::chrono::milliseconds& timeout) override;

 private:
  bool has_all(const std::vector<std::string>& keys, std::chrono::milliseconds timeout);

  std::shared_ptr<KeyTable> table_;
};

}  // namespace c10d::detail::inline sconce
