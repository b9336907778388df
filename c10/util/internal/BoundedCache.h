#pragma once

#include <c10/macros/Macros.h>

#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <list>
#include <utility>

namespace c10::detail::inline sconce {

/// A map that drops its oldest entry when it is full. It has no lock: give each thread its own, or
/// guard it. A lookup allocates nothing, and a value stays where it is until it is dropped.
/// `Hash` need not mix its bits.
template <class Key, class Value, size_t kCapacity, class Hash = std::hash<Key>>
class BoundedCache {
  static_assert(kCapacity > 1);

 public:
  BoundedCache() = default;
  BoundedCache(const BoundedCache&) = delete;
  BoundedCache& operator=(const BoundedCache&) = delete;

  size_t size() const { return by_age_.size(); }

  /// Null on a miss. Writes nothing, so the entry keeps its age.
  C10_ALWAYS_INLINE Value* find(const Key& key) {
    Entry* const entry = entry_of(key);
    return entry != nullptr ? &entry->value : nullptr;
  }

  /// Also makes the entry the newest.
  Value* find_and_renew(const Key& key) {
    Entry* const entry = entry_of(key);
    if (entry == nullptr) return nullptr;
    by_age_.splice(by_age_.begin(), by_age_, entry->place);
    return &entry->value;
  }

  /// Hides any older entry with this key. Returns the value that made room, or else an empty one,
  /// for the caller to destroy outside its lock.
  Value add(Key key, Value value) {
    if (size() < kCapacity) {
      by_age_.emplace_front();
    } else {
      unlink(by_age_.back());
      by_age_.splice(by_age_.begin(), by_age_, by_age_.back().place);
    }
    Entry& entry = by_age_.front();
    entry.place = by_age_.begin();
    entry.key = std::move(key);
    entry.next_in_bucket = std::exchange(bucket_of(entry.key), &entry);
    return std::exchange(entry.value, std::move(value));
  }

  /// The value last added or renewed.
  Value& newest() { return by_age_.front().value; }

  void erase(const Key& key) {
    if (Entry* const entry = entry_of(key)) {
      unlink(*entry);
      by_age_.erase(entry->place);
    }
  }

  void clear() {
    buckets_ = {};
    by_age_.clear();
  }

 private:
  struct Entry {
    Entry* next_in_bucket = nullptr;
    Key key{};
    Value value{};
    std::list<Entry>::iterator place;
  };

  static constexpr int kBucketBits = std::bit_width(kCapacity - 1);

  C10_ALWAYS_INLINE Entry*& bucket_of(const Key& key) {
    return buckets_[uint64_t{Hash()(key)} * 0x9e3779b97f4a7c15 >> (64 - kBucketBits)];
  }

  C10_ALWAYS_INLINE Entry* entry_of(const Key& key) {
    Entry* entry = bucket_of(key);
    while (entry != nullptr && !(entry->key == key)) entry = entry->next_in_bucket;
    return entry;
  }

  void unlink(const Entry& entry) {
    Entry** link = &bucket_of(entry.key);
    while (*link != &entry) link = &(*link)->next_in_bucket;
    *link = entry.next_in_bucket;
  }

  std::array<Entry*, size_t{1} << kBucketBits> buckets_{};
  std::list<Entry> by_age_;  ///< The newest first
};

}  // namespace c10::detail::inline sconce
