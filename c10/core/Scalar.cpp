#include <c10/core/Scalar.h>

#include <cmath>

namespace c10::inline sconce {

bool Scalar::fits(ScalarType type) const {
  return detail::visit_any_dtype(type, [&]<class T>() {
    using Limits = std::numeric_limits<T>;
    if constexpr (std::is_same_v<T, bool>) {
      return true;
    } else if constexpr (std::is_integral_v<T>) {
      // The upper bound is exclusive because double cannot hold int64's largest value.
      constexpr double kEnd = 2.0 * static_cast<double>((Limits::max() >> 1) + 1);
      if (isFloatingPoint()) return real_ >= static_cast<double>(Limits::lowest()) && real_ < kEnd;
      if constexpr (std::is_same_v<T, uint64_t>) {
        return true;
      } else {
        constexpr int64_t kLowest = Limits::is_signed ? Limits::lowest() : -int64_t{Limits::max()};
        return !exceeds_int64_ && integer_ >= kLowest && integer_ <= Limits::max();
      }
    } else {
      const double size = std::abs(toDouble());
      return std::isinf(size) ? Limits::has_infinity : !(size > static_cast<double>(Limits::max()));
    }
  });
}

void Scalar::check_fits(ScalarType type) const {
  TORCH_CHECK(fits(type), "value ", *this, " cannot be converted to ", type, " without overflow");
}

Scalar Scalar::operator-() const {
  TORCH_CHECK(!isBoolean(), "a bool cannot be negated");
  if (isFloatingPoint() || exceeds_int64_) return -toDouble();
  return static_cast<int64_t>(0 - static_cast<uint64_t>(integer_));
}

std::ostream& operator<<(std::ostream& out, const Scalar& scalar) {
  if (scalar.isFloatingPoint()) return out << scalar.toDouble();
  if (scalar.isBoolean()) return out << (scalar.toBool() ? "true" : "false");
  if (scalar.exceeds_int64()) return out << scalar.toUInt64();
  return out << scalar.toLong();
}

}  // namespace c10::inline sconce
