#include <ATen/native/random/Random.h>

#include <ATen/Context.h>
#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>
#include <ATen/math/Generators.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Options.h>
#include <ATen/native/elementwise/Elementwise.h>

#include <bit>

namespace at::inline sconce {
namespace {

std::atomic<uint64_t> next_cpu_key = 0;

}  // namespace

void manual_seed(uint64_t seed) {
  const uint64_t first_key = math::scramble(seed);
  next_cpu_key = first_key;
#if SCONCE_WITH_CUDA
  native::cuda::restart_generators(first_key);
#endif
}

namespace native {
namespace {

using Format = std::optional<MemoryFormat>;

DrawKey next_key(Device device) {
#if SCONCE_WITH_CUDA
  if (device.is_cuda()) return cuda::next_key(device);
#endif
  if (device.is_meta()) return {};
  return {.value = static_cast<int64_t>(next_cpu_key.fetch_add(1, std::memory_order_relaxed))};
}

void draw(FunctorId functor, ScalarType compute, const Tensor& self,
          std::initializer_list<Scalar> parameters) {
  const DrawKey key = next_key(self.device());
  SmallVector<Operand, 5> inputs{
      key.on_device.defined() ? Operand(key.on_device) : Scalar(key.value), position()};
  for (const Scalar& number : parameters) inputs.emplace_back(number);
  elementwise(Computation{functor, compute, compute, self.scalar_type()}, in_place(self), inputs);
}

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

}  // namespace

Tensor& uniform_(Tensor& self, double from, double to) {
  const ScalarType dtype = self.scalar_type();
  check_floating(dtype);
  TORCH_CHECK(from <= to && Scalar(from).fits(dtype) && Scalar(to).fits(dtype) &&
                  Scalar(to - from).fits(dtype) && std::isfinite(to - from),
              "[", from, ", ", to, ") is not a range of ", dtype);
  // A range that holds no value gives `from`, rounded.
  const auto [first, last] = ends_in(dtype, from, to).value_or(std::pair(from, from));
  draw(FunctorId::Uniform, toOpMathType(dtype), self, {first, to, last});
  return self;
}

Tensor& normal_(Tensor& self, double mean, double std) {
  check_floating(self.scalar_type());
  TORCH_CHECK(std >= 0, "the standard deviation cannot be ", std);
  draw(FunctorId::Normal, toOpMathType(self.scalar_type()), self, {mean, std});
  return self;
}

Tensor& random_(Tensor& self, int64_t from, int64_t to) {
  TORCH_CHECK(from < to, "there is no integer in [", from, ", ", to, ")");
  const ScalarType dtype = self.scalar_type();
  const bool fits = Scalar(from).fits(dtype) && Scalar(to - 1).fits(dtype) &&
                    (self.is_signed() || from >= 0) && (dtype != kBool || to <= 2);
  TORCH_CHECK(fits, dtype, " cannot hold [", from, ", ", to, ")");
  const auto ends = isFloatingType(dtype) ? ends_in(dtype, from, to) : std::pair(from, to - 1);
  if (!ends) AT_ERROR(dtype, " has no value in [", from, ", ", to, ")");
  draw(FunctorId::RandomInteger, kLong, self, {ends->first, ends->second + 1});
  return self;
}

Tensor rand(IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return SCONCE_FACTORY_OPTIONS.allocate(size).uniform_();
}

Tensor randn(IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return SCONCE_FACTORY_OPTIONS.allocate(size).normal_();
}

Tensor randint(int64_t high, IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return native::randint(0, high, size, SCONCE_FACTORY_ARGUMENTS);
}

Tensor randint(int64_t low, int64_t high, IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return SCONCE_FACTORY_OPTIONS.allocate(size).random_(low, high);
}

Tensor rand_like(const Tensor& self, SCONCE_FACTORY_PARAMETERS, Format memory_format) {
  return native::empty_like(self, SCONCE_FACTORY_ARGUMENTS, memory_format).uniform_();
}

Tensor randn_like(const Tensor& self, SCONCE_FACTORY_PARAMETERS, Format memory_format) {
  return native::empty_like(self, SCONCE_FACTORY_ARGUMENTS, memory_format).normal_();
}

Tensor randint_like(const Tensor& self, int64_t high, SCONCE_FACTORY_PARAMETERS,
                    Format memory_format) {
  return native::randint_like(self, 0, high, SCONCE_FACTORY_ARGUMENTS, memory_format);
}

Tensor randint_like(const Tensor& self, int64_t low, int64_t high, SCONCE_FACTORY_PARAMETERS,
                    Format memory_format) {
  return native::empty_like(self, SCONCE_FACTORY_ARGUMENTS, memory_format).random_(low, high);
}

}  // namespace native
}  // namespace at::inline sconce
