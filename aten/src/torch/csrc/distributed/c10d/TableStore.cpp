#include <torch/csrc/distributed/c10d/HashStore.hpp>
#include <torch/csrc/distributed/c10d/internal/KeyTable.h>

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <thread>

namespace c10d::inline sconce {

HashStore::HashStore() : TableStore(std::make_shared<detail::KeyTable>()) {}

}  // namespace c10d::inline sconce

namespace c10d::detail::inline sconce {

bool poll_until(std::chrono::milliseconds timeout, const std::function<bool()>& is_done) {
  using namespace std::chrono;
  const auto start = steady_clock::now();
  while (!is_done()) {
    const auto waited = duration_cast<microseconds>(steady_clock::now() - start);
    if (timeout != Store::kNoTimeout && duration_cast<milliseconds>(waited) >= timeout)
      return false;
    // So a wait is longer than it must be by an eighth at most.
    std::this_thread::sleep_for(std::min<microseconds>(waited / 8, 10ms));
    std::this_thread::yield();
  }
  return true;
}

c10::intrusive_ptr<Store> TableStore::clone() {
  c10::intrusive_ptr<Store> other = c10::make_intrusive<TableStore>(table_);
  other->setTimeout(timeout_);
  return other;
}

void TableStore::set(const std::string& key, const std::vector<uint8_t>& value) {
  table_->hold(timeout_, [&] { table_->write(key, text_of(value)); });
}

std::vector<uint8_t> TableStore::get(const std::string& key) {
  std::optional<std::string> value;
  while (!value) {  // It may be deleted in between.
    wait({key});
    table_->hold(timeout_, [&] { value = table_->read(key); });
  }
  return bytes_of(*value);
}

int64_t TableStore::add(const std::string& key, int64_t value) {
  int64_t sum = 0;
  table_->hold(timeout_, [&] {
    const std::string text = table_->read(key).value_or("0");
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), sum);
    TORCH_CHECK_WITH(
        DistStoreError,
        error == std::errc() && *end == '\0' && !__builtin_add_overflow(sum, value, &sum),
        "cannot add ", value, " to what the key '", key, "' holds");
    table_->write(key, std::to_string(sum));
  });
  return sum;
}

std::vector<uint8_t> TableStore::compareSet(const std::string& key,
                                            const std::vector<uint8_t>& expected,
                                            const std::vector<uint8_t>& desired) {
  std::string held = text_of(expected);
  table_->hold(timeout_, [&] {
    if (table_->read(key).value_or("") == held) table_->write(key, text_of(desired));
    held = table_->read(key).value_or(held);
  });
  return bytes_of(held);
}

bool TableStore::deleteKey(const std::string& key) {
  bool was_there = false;
  table_->hold(timeout_, [&] {
    was_there = table_->read(key).has_value();
    if (was_there) table_->write(key, std::nullopt);
  });
  return was_there;
}

void TableStore::append(const std::string& key, const std::vector<uint8_t>& value) {
  table_->hold(timeout_,
               [&] { table_->write(key, table_->read(key).value_or("") + text_of(value)); });
}

bool TableStore::has_all(const std::vector<std::string>& keys, std::chrono::milliseconds timeout) {
  bool found = false;
  table_->hold(timeout, [&] {
    found =
        std::ranges::all_of(keys, [&](const auto& key) { return table_->read(key).has_value(); });
  });
  return found;
}

int64_t TableStore::getNumKeys() {
  size_t count = 0;
  table_->hold(timeout_, [&] { count = table_->size(); });
  return static_cast<int64_t>(count);
}

void TableStore::wait(const std::vector<std::string>& keys,
                      const std::chrono::milliseconds& timeout) {
  TORCH_CHECK_WITH(DistStoreError, poll_until(timeout, [&] { return has_all(keys, timeout); }),
                   "waited ", timeout.count(), " ms for the keys ", fmt::format("{}", keys));
}

}  // namespace c10d::detail::inline sconce
