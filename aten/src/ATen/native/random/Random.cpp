#include <ATen/native/random/Random.h>

#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>
#include <ATen/math/Generators.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Options.h>
#include <ATen/native/elementwise/Elementwise.h>

#include <bit>

namespace at::inline sconce::native {
namespace {

// Holds every int64 and every double exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

// The largest value of a floating-point `dtype` that is not above `limit`, or else below it.
Exact value_up_to(Exact limit, bool included, ScalarType dtype) {
  return c10::detail::visit_dtype(dtype, [&]<class T>() -> Exact {
    const T rounded = math::cast<T>(static_cast<double>(limit));
    const Exact nearest = math::cast<double>(rounded);
    if constexpr (math::is_floating<T>) {
      using Bits =
          math::choose_t<sizeof(T) == 2, int16_t, math::choose_t<sizeof(T) == 4, int32_t, int64_t>>;
      if (nearest < limit || (included && nearest == limit)) return nearest;
      if (nearest == 0) return -math::cast<double>(std::numeric_limits<T>::denorm_min());
      return math::cast<double>(std::bit_cast<T>(
          static_cast<Bits>(std::bit_cast<Bits>(rounded) + (nearest > 0 ? -1 : 1))));
    }
    AT_ERROR(dtype, " is not a floating-point dtype");
  });
}

// The ends of what `dtype` holds of [from, to), if anything. Whatever lies between them is rounded
// into the range.
template <class Number>
std::optional<std::pair<Number, Number>> ends_in(ScalarType dtype, Number from, Number to) {
  const Exact first = -value_up_to(-static_cast<Exact>(from), true, dtype);
  const Exact last =
      std::is_integral_v<Number> ? value_up_to(to - 1, true, dtype) : value_up_to(to, false, dtype);
  if (first > last) return std::nullopt;
  return std::pair{static_cast<Number>(first), static_cast<Number>(last)};
}

void draw_integers(const Tensor& self, int64_t first, int64_t last,
                   const OptionalGenerator& generator) {
  const ScalarType dtype = self.scalar_type();
  const bool fits = Scalar(first).fits(dtype) && Scalar(last).fits(dtype) &&
                    (self.is_signed() || first >= 0) && (dtype != kBool || last <= 1);
  const int64_t end = math::plus<int64_t>(last, 1);
  TORCH_CHECK(fits, dtype, " cannot hold [", first, ", ", end, ")");
  const auto ends = isFloatingType(dtype) ? ends_in(dtype, first, end) : std::pair(first, last);
  if (!ends) AT_ERROR(dtype, " has no value in [", first, ", ", end, ")");
  draw(FunctorId::RandomInteger, kLong, self, generator,
       {Scalar(ends->first), Scalar(math::plus<int64_t>(ends->second, 1))});
}

}  // namespace

int64_t last_in_unbroken_run(ScalarType dtype) {
  return c10::detail::visit_dtype(dtype, []<class T>() -> int64_t {
    constexpr int kDigits = std::min(std::numeric_limits<T>::digits, 63);
    return static_cast<int64_t>((uint64_t{1} << kDigits) - (std::is_integral_v<T> ? 1 : 0));
  });
}

void draw(FunctorId functor, ScalarType compute, const Tensor& self,
          const OptionalGenerator& generator, std::initializer_list<Operand> parameters) {
  const DrawKey key = next_key(self.device(), generator);
  SmallVector<Operand, 5> inputs{
      key.on_device.defined() ? Operand(key.on_device) : Scalar(key.value), position()};
  inputs.append(parameters.begin(), parameters.end());
  elementwise(Computation{functor, compute, compute, self.scalar_type()}, in_place(self), inputs);
}

Tensor& uniform_(Tensor& self, double from, double to, const OptionalGenerator& generator) {
  const ScalarType dtype = self.scalar_type();
  check_floating(dtype);
  TORCH_CHECK(from <= to && Scalar(from).fits(dtype) && Scalar(to).fits(dtype) &&
                  Scalar(to - from).fits(dtype) && std::isfinite(to - from),
              "[", from, ", ", to, ") is not a range of ", dtype);
  // A range that holds no value gives `from`, rounded.
  const auto [first, last] = ends_in(dtype, from, to).value_or(std::pair(from, from));
  draw(FunctorId::Uniform, toOpMathType(dtype), self, generator,
       {Scalar(first), Scalar(to), Scalar(last)});
  return self;
}

Tensor& normal_(Tensor& self, double mean, double std, const OptionalGenerator& generator) {
  check_floating(self.scalar_type());
  TORCH_CHECK(std >= 0, "the standard deviation cannot be ", std);
  draw(FunctorId::Normal, toOpMathType(self.scalar_type()), self, generator,
       {Scalar(mean), Scalar(std)});
  return self;
}

Tensor& exponential_(Tensor& self, double lambd, const OptionalGenerator& generator) {
  check_floating(self.scalar_type());
  TORCH_CHECK(lambd > 0, "the rate must be positive, not ", lambd);
  draw(FunctorId::Exponential, toOpMathType(self.scalar_type()), self, generator, {Scalar(lambd)});
  return self;
}

Tensor& random_(Tensor& self, int64_t from, std::optional<int64_t> to,
                const OptionalGenerator& generator) {
  TORCH_CHECK(!to || from < *to, "there is no integer in [", from, ", ", to.value_or(0), ")");
  const int64_t last = to ? *to - 1 : last_in_unbroken_run(self.scalar_type());
  TORCH_CHECK(from <= last, self.scalar_type(), " does not hold every integer up to ", from);
  draw_integers(self, from, last, generator);
  return self;
}

Tensor& random_(Tensor& self, int64_t to, const OptionalGenerator& generator) {
  return native::random_(self, 0, to, generator);
}

Tensor& random_(Tensor& self, const OptionalGenerator& generator) {
  return native::random_(self, 0, std::nullopt, generator);
}

}  // namespace at::inline sconce::native
