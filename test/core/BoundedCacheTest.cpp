#include <c10/util/internal/BoundedCache.h>

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <random>
#include <vector>

namespace {

using c10::detail::BoundedCache;

TEST(BoundedCache, HandsBackTheOldestValueAndMovesNoOther) {
  BoundedCache<int, std::unique_ptr<int>, 2> cache;
  EXPECT_EQ(cache.add(1, std::make_unique<int>(10)), nullptr);
  EXPECT_EQ(cache.add(2, std::make_unique<int>(20)), nullptr);
  const auto* const second = &cache.newest();
  EXPECT_EQ(**cache.find(1), 10);
  EXPECT_EQ(*cache.add(3, std::make_unique<int>(30)), 10);
  EXPECT_EQ(cache.find(1), nullptr);
  EXPECT_EQ(cache.find(2), second);
}

struct HashByParity {
  size_t operator()(int key) const { return key % 2; }
};

TEST(BoundedCache, AgreesWithAPlainListThoughKeysCollideAndRepeat) {
  using Pair = std::pair<int, int>;
  constexpr size_t kCapacity = 7;
  BoundedCache<int, int, kCapacity, HashByParity> cache;
  std::vector<Pair> newest_first;
  std::mt19937 random(1);
  for (int step = 1; step < 20000; ++step) {
    const int key = static_cast<int>(random() % 12);
    const auto expected = std::ranges::find(newest_first, key, &Pair::first);
    const bool present = expected != newest_first.end();
    const int* const found = cache.find(key);
    ASSERT_EQ(found != nullptr ? *found : 0, present ? expected->second : 0);

    const auto action = random() % 100;
    if (action == 0) {
      cache.clear();
      newest_first.clear();
    } else if (action < 20) {
      cache.erase(key);
      if (present) newest_first.erase(expected);
    } else if (action < 50) {
      ASSERT_EQ(cache.find_and_renew(key), found);
      if (present) std::rotate(newest_first.begin(), expected, expected + 1);
    } else {
      const bool full = newest_first.size() == kCapacity;
      ASSERT_EQ(cache.add(key, step), full ? newest_first.back().second : 0);
      if (full) newest_first.pop_back();
      newest_first.insert(newest_first.begin(), {key, step});
    }
    ASSERT_EQ(cache.size(), newest_first.size());
  }
}

}  // namespace
