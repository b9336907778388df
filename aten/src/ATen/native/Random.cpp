#include <ATen/native/Random.h>

#include <ATen/Context.h>
#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>
#include <ATen/math/Generators.h>
#include <ATen/native/ArgumentChecks.h>
#include <ATen/native/Elementwise.h>
#include <ATen/native/Options.h>

#include <bit>

namespace at::inline sconce {
namespace {

// Each draw takes the next key, and a key picks a whole sequence.
std::atomic<uint64_t> next_key = 0;

}  // namespace

void manual_seed(uint64_t seed) { next_key = math::scramble(seed); }

namespace native {
namespace {

using Format = std::optional<MemoryFormat>;

void draw(FunctorId functor, ScalarType compute, const Tensor& self,
          std::initializer_list<Scalar> parameters) {
  const auto key = static_cast<int64_t>(next_key.fetch_add(1, std::memory_order_relaxed));
  Tensor replayed_key;
#if SCONCE_WITH_CUDA
  if (self.is_cuda()) replayed_key = cuda::key_for_replays(self.device(), key);
#endif
  SmallVector<Operand, 5> inputs{replayed_key.defined() ? Operand(replayed_key) : Scalar(key),
                                 position()};
  for (const Scalar& number : parameters) inputs.emplace_back(number);
  elementwise(Computation{functor, compute, compute, self.scalar_type()}, in_place(self), inputs);
}

// The largest value of `dtype` below `limit`.
double value_below(double limit, ScalarType dtype) {
  return c10::detail::visit_dtype(dtype, [&]<class T>() {
    const T rounded = math::cast<T>(limit);
    if constexpr (math::is_floating<T>) {
      using Bits =
          math::choose_t<sizeof(T) == 2, int16_t, math::choose_t<sizeof(T) == 4, int32_t, int64_t>>;
      if (rounded == 0) return -math::cast<double>(std::numeric_limits<T>::min());
      const auto neighbour =
          static_cast<Bits>(std::bit_cast<Bits>(rounded) + (rounded > 0 ? -1 : 1));
      if (rounded >= limit) return math::cast<double>(std::bit_cast<T>(neighbour));
    }
    return math::cast<double>(rounded);
  });
}

}  // namespace

Tensor& uniform_(Tensor& self, double from, double to) {
  check_floating(self.scalar_type());
  TORCH_CHECK(from <= to && Scalar(to - from).fits(self.scalar_type()) && std::isfinite(to - from),
              "[", from, ", ", to, ") is not a range of ", self.scalar_type());
  draw(FunctorId::Uniform, toOpMathType(self.scalar_type()), self,
       {from, to, std::max(from, value_below(to, self.scalar_type()))});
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
  draw(FunctorId::RandomInteger, kLong, self, {from, to});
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
  return SCONCE_FACTORY_OPTIONS.or_dtype(kLong).allocate(size).random_(low, high);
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
