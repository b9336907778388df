#include <c10/core/Device.h>
#include <c10/core/Scalar.h>
#include <c10/util/ArrayRef.h>
#include <c10/util/ScopeGuard.h>
#include <c10/util/SmallVector.h>

#include <support/Throws.h>

#include <cmath>
#include <memory>

namespace {

template <class T>
void expect_rounds_to_nearest_even(uint16_t infinity_bits) {
  const auto value = [](int bits) {
    return static_cast<float>(T(static_cast<uint16_t>(bits), T::from_bits()));
  };
  for (int bits = 0; bits + 1 < infinity_bits; ++bits) {
    const float middle = value(bits) + (value(bits + 1) - value(bits)) / 2;
    ASSERT_EQ(T(value(bits)).x, bits);
    ASSERT_EQ(T(-value(bits)).x, bits | 0x8000);
    ASSERT_EQ(T(middle).x, bits + bits % 2);
    ASSERT_EQ(T(std::nextafter(middle, 0.F)).x, bits);
    ASSERT_EQ(T(std::nextafter(middle, INFINITY)).x, bits + 1);
  }
  EXPECT_EQ(T(std::numeric_limits<float>::max()).x, infinity_bits);
  EXPECT_TRUE(std::isnan(static_cast<float>(T(NAN))));
}

TEST(ReducedFloats, EveryValueRoundsToNearestEven) {
  expect_rounds_to_nearest_even<c10::Half>(0x7c00);
  expect_rounds_to_nearest_even<c10::BFloat16>(0x7f80);
  EXPECT_EQ(static_cast<float>(std::numeric_limits<c10::Half>::max()), 65504);
  EXPECT_EQ(static_cast<float>(c10::Half(1, c10::Half::from_bits())), 0x1p-24F);
}

TEST(ReducedFloats, MixWithOtherNumbersAsInPyTorch) {
  const c10::Half half = 1.5F;
  static_assert(std::is_same_v<decltype(half * half), c10::Half>);
  static_assert(std::is_same_v<decltype(half * 2.F), float>);
  static_assert(std::is_same_v<decltype(half * 2), c10::Half>);
  EXPECT_EQ(half * half + 1, 3.25F);
}

TEST(Scalar, RefusesAConversionThatOverflows) {
  EXPECT_EQ(c10::Scalar(2.9).toInt(), 2);
  EXPECT_ERROR(c10::Error, c10::Scalar(int64_t{1} << 40).toInt(), "1099511627776", "Int");
  EXPECT_THROW(c10::Scalar(NAN).toLong(), c10::Error);
  EXPECT_TRUE(std::isinf(c10::Scalar(INFINITY).toFloat()));
}

TEST(Device, ParsesItsOwnText) {
  EXPECT_EQ(c10::Device("cuda:3"), c10::Device(c10::kCUDA, 3));
  EXPECT_EQ(c10::Device("meta").str(), "meta");
  for (const char* bad : {"gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:300"}) {
    EXPECT_ERROR(c10::Error, static_cast<void>(c10::Device(std::string(bad))), bad);
  }
}

TEST(SmallVector, KeepsItsElementsAsItLeavesItsInlineStorage) {
  const auto shared = std::make_shared<int>(7);
  {
    c10::SmallVector<std::shared_ptr<int>, 2> items{shared};
    for (int i = 0; i < 8; ++i) items.push_back(items[0]);  // from the storage that is being left
    const auto copy = items;
    const auto moved = std::move(items);
    EXPECT_EQ(copy, moved);
    EXPECT_EQ(shared.use_count(), 19);
  }
  EXPECT_EQ(shared.use_count(), 1);
}

TEST(Checks, ThrowTheirClassWithTheirMessageAndLine) {
  const std::string next_line = c10::str("CoreTest.cpp:", __LINE__ + 1);
  EXPECT_ERROR(c10::Error, TORCH_CHECK(1 + 1 == 3), "1 + 1 == 3", next_line);
  EXPECT_ERROR(c10::IndexError, TORCH_CHECK_INDEX(false, "row ", 12), "row 12");
  EXPECT_ERROR(c10::Error, TORCH_INTERNAL_ASSERT(false, "why"), "internal assertion", "why");
  int evaluations = 0;
  TORCH_CHECK(++evaluations == 1, ++evaluations)
  EXPECT_EQ(evaluations, 1);
}

}  // namespace
