#pragma once

#include <c10/core/ScalarType.h>

namespace c10::inline sconce {

/// A bool, an int64 or a double, as an operator's argument.
class C10_API Scalar {
 public:
  constexpr Scalar() : Scalar(0) {}
  template <class T>
    requires std::is_integral_v<T>
  constexpr Scalar(T value)
      : integer_(static_cast<int64_t>(value)), type_(std::is_same_v<T, bool> ? kBool : kLong) {}
  template <class T>
    requires std::is_floating_point_v<T>
  constexpr Scalar(T value) : real_(static_cast<double>(value)), type_(kDouble) {}
  Scalar(Half value) : Scalar(static_cast<float>(value)) {}
  Scalar(BFloat16 value) : Scalar(static_cast<float>(value)) {}

  constexpr ScalarType type() const { return type_; }
  constexpr bool isFloatingPoint() const { return type_ == kDouble; }
  constexpr bool isBoolean() const { return type_ == kBool; }
  constexpr bool isComplex() const { return false; }
  constexpr bool isIntegral(bool include_bool) const { return isIntegralType(type_, include_bool); }

  /// Whether `type` holds the value, rounding aside. Unsigned dtypes wrap small negative integers.
  bool fits(ScalarType type) const;

  /// Throws if the value overflows T.
  template <class T>
  T to() const {
    constexpr ScalarType kTarget = CppTypeToScalarType<T>::value;
    if (kTarget != type_ && kTarget != kDouble) check_fits(kTarget);
    return isFloatingPoint() ? static_cast<T>(real_) : static_cast<T>(integer_);
  }
  void check_fits(ScalarType type) const;

#define SCONCE_SCALAR_ACCESSOR(Type, Name) \
  Type to##Name() const { return to<Type>(); }
  SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_SCALAR_ACCESSOR)
#undef SCONCE_SCALAR_ACCESSOR

  template <class T>
  constexpr bool equal(T number) const {
    return isFloatingPoint() ? real_ == number : integer_ == number;
  }
  Scalar operator-() const;

 private:
  union {
    int64_t integer_;
    double real_;
  };
  ScalarType type_;
};

C10_API std::ostream& operator<<(std::ostream& out, const Scalar& scalar);

}  // namespace c10::inline sconce
