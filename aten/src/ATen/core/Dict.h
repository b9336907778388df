#pragma once

#include <c10/util/Exception.h>

#include <list>
#include <memory>
#include <stdexcept>
#include <unordered_map>

namespace c10::inline sconce {

/// A map that keeps the order of insertion. Copies share their entries, until copy().
template <class Key, class Value>
class Dict {
 public:
  class Entry {
   public:
    Entry(Key key, Value value) : key_(std::move(key)), value_(std::move(value)) {}
    const Key& key() const { return key_; }
    const Value& value() const { return value_; }
    void setValue(Value value) const { value_ = std::move(value); }

   private:
    Key key_;
    mutable Value value_;
  };
  using key_type = Key;
  using mapped_type = Value;
  using iterator = typename std::list<Entry>::const_iterator;

  Dict() = default;
  // No moves, which would leave a Dict without entries to share.
  Dict(const Dict&) = default;
  Dict& operator=(const Dict&) = default;

  Dict copy() const {
    Dict other;
    for (const Entry& entry : *this) other.insert(entry.key(), entry.value());
    return other;
  }

  iterator begin() const { return shared_->entries.begin(); }
  iterator end() const { return shared_->entries.end(); }
  size_t size() const { return shared_->entries.size(); }
  bool empty() const { return size() == 0; }
  bool contains(const Key& key) const { return shared_->places.contains(key); }
  iterator find(const Key& key) const {
    const auto found = shared_->places.find(key);
    return found != shared_->places.end() ? found->second : end();
  }
  Value at(const Key& key) const {
    const iterator found = find(key);
    if (found == end()) throw std::out_of_range(str("the Dict has no key ", key));
    return found->value();
  }

  std::pair<iterator, bool> insert(const Key& key, Value value) const {
    if (const iterator found = find(key); found != end()) return {found, false};
    std::list<Entry> added{{key, std::move(value)}};
    const iterator entry = shared_->places[key] = added.begin();
    shared_->entries.splice(end(), added);
    return {entry, true};
  }
  std::pair<iterator, bool> insert_or_assign(const Key& key, const Value& value) const {
    const auto result = insert(key, value);
    result.first->setValue(value);
    return result;
  }
  size_t erase(const Key& key) const {
    const auto place = shared_->places.extract(key);
    if (place) shared_->entries.erase(place.mapped());
    return place ? 1 : 0;
  }
  void clear() const { *shared_ = {}; }
  void reserve(size_t count) const { shared_->places.reserve(count); }

 private:
  struct Shared {
    std::list<Entry> entries;
    std::unordered_map<Key, iterator> places;
  };
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace c10::inline sconce
