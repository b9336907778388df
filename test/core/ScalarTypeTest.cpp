#include <c10/core/ScalarType.h>

#include <gtest/gtest.h>

#include <limits>

namespace {

using c10::ScalarType;
using c10::detail::kDtypes;

TEST(ScalarType, IndicesAreDenseAndNumbersArePyTorchs) {
  for (size_t i = 0; i < std::size(kDtypes); ++i) {
    EXPECT_EQ(c10::detail::dtype_index(kDtypes[i]), i);
  }
  EXPECT_EQ(c10::detail::dtype_index(ScalarType::Undefined), std::size(kDtypes));
  EXPECT_EQ(static_cast<int>(c10::kBool), 11);
  EXPECT_EQ(static_cast<int>(c10::kBFloat16), 15);
  EXPECT_EQ(static_cast<int>(c10::kFloat8_e4m3fn), 24);
  EXPECT_EQ(static_cast<int>(c10::kUInt64), 29);
}

TEST(ScalarType, EachRowAgreesWithItsCppType) {
  for (const ScalarType dtype : kDtypes) {
    SCOPED_TRACE(c10::toString(dtype));
    c10::detail::visit_any_dtype(dtype, [&]<class T>() {
      EXPECT_EQ(c10::elementSize(dtype), sizeof(T));
      EXPECT_EQ(c10::isSignedType(dtype), std::numeric_limits<T>::is_signed);
      EXPECT_EQ(c10::isIntegralType(dtype, true), std::is_integral_v<T>);
      EXPECT_EQ(c10::isFloatingType(dtype), !std::is_integral_v<T>);
      EXPECT_EQ(c10::isReducedFloatingType(dtype), std::is_class_v<T>);
    });
  }
}

TEST(ScalarType, OfTheStorageOnlyDtypesJustTheIntegersPromoteAndJustToFloats) {
  EXPECT_EQ(c10::promoteTypes(c10::kUInt64, c10::kHalf), c10::kHalf);
  EXPECT_EQ(c10::promoteTypes(c10::kFloat8_e5m2, c10::kFloat8_e5m2), c10::kFloat8_e5m2);
  EXPECT_THROW(c10::promoteTypes(c10::kUInt16, c10::kLong), c10::Error);
  EXPECT_THROW(c10::promoteTypes(c10::kBool, c10::kUInt32), c10::Error);
  EXPECT_THROW(c10::promoteTypes(c10::kFloat, c10::kFloat8_e4m3fn), c10::Error);
}

TEST(ScalarType, ANumberOutsideTheTableHasNoTrait) {
  for (const int number : {-1, 8, 25, 46}) {
    const auto dtype = static_cast<ScalarType>(number);
    EXPECT_EQ(c10::elementSize(dtype), 0U);
    EXPECT_FALSE(c10::isSignedType(dtype) || c10::isFloatingType(dtype) ||
                 c10::isIntegralType(dtype, true));
    EXPECT_THROW(c10::detail::visit_dtype(dtype, []<class T>() {}), c10::Error);
  }
}

}  // namespace
