#include <c10/core/internal/failure/Region.h>

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace {

using c10::detail::Region;
using c10::detail::Spans;

constexpr int kBytes = 512;
using Bytes = std::bitset<kBytes>;

Bytes bytes_of(const Spans& spans) {
  Bytes bytes;
  for (const auto [begin, end] : spans) {
    for (int64_t i = begin; i < end; ++i) bytes.set(i);
  }
  return bytes;
}

// A view with any strides, and the bytes that its elements cover.
std::pair<Region, Bytes> random_view(std::mt19937& random) {
  static const c10::Storage storage({}, kBytes, c10::GetCPUAllocator());
  const auto below = [&](int limit) { return static_cast<int64_t>(random() % limit); };
  const std::array sizes{below(5), 1 + below(4), 1 + below(4)};
  const std::array strides{below(25), below(13), below(4)};
  const int64_t offset = below(100);
  Bytes bytes;
  for (int64_t i = 0; i < sizes[0] * sizes[1] * sizes[2]; ++i) {
    const int64_t element = offset + i / (sizes[1] * sizes[2]) * strides[0] +
                            i / sizes[2] % sizes[1] * strides[1] + i % sizes[2] * strides[2];
    bytes.set(2 * element).set(2 * element + 1);
  }
  return {Region(c10::TensorImpl(storage, c10::kHalf, sizes, strides, offset)), bytes};
}

TEST(Region, AgreesWithASetOfBytes) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    const auto [a, a_bytes] = random_view(random);
    const auto [b, b_bytes] = random_view(random);
    ASSERT_EQ(bytes_of(a.spans()), a_bytes);
    ASSERT_EQ(a.overlaps(b), (a_bytes & b_bytes).any()) << trial;
    ASSERT_EQ(a.overlaps(b.spans()), (a_bytes & b_bytes).any()) << trial;
    ASSERT_EQ(bytes_of(without(a.spans(), b.spans())), a_bytes & ~b_bytes) << trial;
    ASSERT_TRUE(!a.covers(b) || (b_bytes & ~a_bytes).none()) << trial;
  }
}

TEST(Region, TellsTheSlotsOfALargeCacheApart) {
  const c10::Storage cache({}, size_t{1} << 34, c10::GetAllocator(c10::kMeta));
  // Some positions of one sequence, in [layer, sequence, head, position, 128].
  const auto slot = [&](int64_t sequence, int64_t first, int64_t count) {
    return Region(c10::TensorImpl(cache, c10::kHalf, {32, 8, count, 128},
                                  {int64_t{64} << 22, 1 << 19, 128, 1},
                                  (sequence << 22) + first * 128));
  };
  EXPECT_FALSE(slot(3, 0, 4096).overlaps(slot(4, 0, 100)));
  EXPECT_FALSE(slot(3, 100, 1).overlaps(slot(3, 0, 100)));
  EXPECT_TRUE(slot(3, 100, 1).overlaps(slot(3, 0, 101)));
}

}  // namespace
