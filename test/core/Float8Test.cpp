#include <c10/core/Scalar.h>

#include <gtest/gtest.h>

#include <cmath>
#include <sstream>

namespace {

using c10::Float8_e4m3fn;
using c10::Float8_e4m3fnuz;
using c10::Float8_e5m2;

template <class T>
float value_of_bits(int bits) {
  return T(static_cast<uint8_t>(bits), T::from_bits());
}

template <class T>
void expect_format(int fraction_bits, int bias, int largest_bits) {
  const int unit = 1 << fraction_bits;
  for (int bits = 1; bits <= largest_bits; ++bits) {
    const int digits = bits < unit ? bits : unit + bits % unit;
    const float value =
        std::ldexp(static_cast<float>(digits), std::max(bits / unit, 1) - bias - fraction_bits);
    ASSERT_EQ(value_of_bits<T>(bits), value);
    ASSERT_EQ(value_of_bits<T>(bits | 0x80), -value);
    ASSERT_EQ(T(value).x, bits);
    ASSERT_EQ(T(-value).x, bits | 0x80);
    const float tie = (value + value_of_bits<T>(bits - 1)) / 2;
    ASSERT_EQ(T(tie).x, bits - bits % 2);
    ASSERT_EQ(T(std::nextafter(tie, 0.F)).x, bits - 1);
    ASSERT_EQ(T(std::nextafter(tie, INFINITY)).x, bits);
  }
  using Limits = std::numeric_limits<T>;
  EXPECT_EQ(Limits::max().x, largest_bits);
  EXPECT_EQ(static_cast<float>(Limits::min()), std::ldexp(1.F, 1 - bias));
  EXPECT_EQ(static_cast<float>(Limits::epsilon()), std::ldexp(1.F, -fraction_bits));
  EXPECT_TRUE(T(NAN).isnan() && std::isnan(static_cast<float>(T(NAN))));
}

TEST(Float8, EveryValueRoundsToNearestEven) {
  expect_format<Float8_e4m3fn>(3, 7, 0x7e);
  expect_format<Float8_e4m3fnuz>(3, 8, 0x7f);
  expect_format<Float8_e5m2>(2, 15, 0x7b);
}

TEST(Float8, AnOverflowIsInfiniteOrElseNan) {
  EXPECT_EQ(static_cast<float>(Float8_e4m3fn(464.F)), 448);
  EXPECT_TRUE(Float8_e4m3fn(465.F).isnan());
  EXPECT_EQ(static_cast<float>(Float8_e4m3fnuz(247.F)), 240);
  EXPECT_TRUE(Float8_e4m3fnuz(-248.F).isnan());
  EXPECT_EQ(static_cast<float>(Float8_e5m2(-61440.F)), -INFINITY);
  EXPECT_TRUE(Float8_e5m2(INFINITY).isinf());
}

TEST(Float8, OneFormatHasNoNegativeZero) {
  EXPECT_EQ(Float8_e4m3fn(-1e-9F).x, 0x80);
  EXPECT_EQ(Float8_e4m3fnuz(-1e-9F).x, 0);
}

TEST(Float8, MixesWithOtherNumbersAsHalfDoes) {
  const Float8_e4m3fn x = 1.5F;
  static_assert(std::is_same_v<decltype(x * x), Float8_e4m3fn>);
  static_assert(std::is_same_v<decltype(x * 2.F), float>);
  EXPECT_EQ(static_cast<float>(x * x + 1), 3.25F);
  EXPECT_EQ(c10::Scalar(x).toDouble(), 1.5);
  EXPECT_EQ((std::ostringstream() << x).str(), "1.5");
}

}  // namespace
