#pragma once

#include <c10/core/ScalarType.h>

namespace c10::inline sconce {

/// A bool, a 64-bit integer of either sign or a double, as an operator's argument.
class C10_API Scalar {
 public:
  constexpr Scalar() : Scalar(0) {}
  template <class T>
    requires std::is_integral_v<T>
  constexpr Scalar(T value)
      : integer_(static_cast<int64_t>(value)),
        type_(std::is_same_v<T, bool> ? kBool : kLong),
        exceeds_int64_(std::is_unsigned_v<T> && static_cast<int64_t>(value) < 0) {}
  template <class T>
    requires std::is_floating_point_v<T>
  constexpr Scalar(T value) : real_(static_cast<double>(value)), type_(kDouble) {}
  Scalar(Half value) : Scalar(static_cast<float>(value)) {}
  Scalar(BFloat16 value) : Scalar(static_cast<float>(value)) {}
  template <int kFraction, int kBias, detail::Float8Specials kSpecials>
  Scalar(detail::Float8<kFraction, kBias, kSpecials> value) : Scalar(static_cast<float>(value)) {}

  constexpr ScalarType type() const { return type_; }
  constexpr bool isFloatingPoint() const { return type_ == kDouble; }
  constexpr bool isBoolean() const { return type_ == kBool; }
  constexpr bool isComplex() const { return false; }
  constexpr bool isIntegral(bool include_bool) const { return isIntegralType(type_, include_bool); }
  /// An unsigned integer of 2^63 or more. Its type() is Long all the same.
  constexpr bool exceeds_int64() const { return exceeds_int64_; }

  /// Whether `type` holds the value, rounding aside. Unsigned dtypes wrap small negative integers.
  bool fits(ScalarType type) const;

  /// Throws if the value overflows T.
  template <class T>
  T to() const {
    constexpr ScalarType kTarget = CppTypeToScalarType<T>::value;
    if ((kTarget != type_ || exceeds_int64_) && kTarget != kDouble) check_fits(kTarget);
    if (exceeds_int64_) return static_cast<T>(static_cast<uint64_t>(integer_));
    return isFloatingPoint() ? static_cast<T>(real_) : static_cast<T>(integer_);
  }
  void check_fits(ScalarType type) const;

#define SCONCE_SCALAR_ACCESSOR(Type, Name, ...) \
  Type to##Name() const { return to<Type>(); }
  SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_SCALAR_ACCESSOR)
#undef SCONCE_SCALAR_ACCESSOR

  template <class T>
  constexpr bool equal(T number) const {
    if constexpr (std::is_integral_v<T>) {
      const Scalar other(number);
      if (!isFloatingPoint())
        return integer_ == other.integer_ && exceeds_int64_ == other.exceeds_int64_;
    }
    return toDouble() == static_cast<double>(number);
  }
  Scalar operator-() const;

 private:
  union {
    int64_t integer_;
    double real_;
  };
  ScalarType type_;
  bool exceeds_int64_ = false;
};

C10_API std::ostream& operator<<(std::ostream& out, const Scalar& scalar);

}  // namespace c10::inline sconce
