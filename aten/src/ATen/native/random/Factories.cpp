#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Options.h>
#include <ATen/native/random/Random.h>

namespace at::inline sconce::native {
namespace {

using Format = std::optional<MemoryFormat>;

}  // namespace

Tensor rand(IntArrayRef size, const OptionalGenerator& generator, SCONCE_FACTORY_PARAMETERS) {
  return SCONCE_FACTORY_OPTIONS.allocate(size).uniform_(0, 1, generator);
}

Tensor rand(IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return native::rand(size, std::nullopt, SCONCE_FACTORY_ARGUMENTS);
}

Tensor randn(IntArrayRef size, const OptionalGenerator& generator, SCONCE_FACTORY_PARAMETERS) {
  return SCONCE_FACTORY_OPTIONS.allocate(size).normal_(0, 1, generator);
}

Tensor randn(IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return native::randn(size, std::nullopt, SCONCE_FACTORY_ARGUMENTS);
}

Tensor randint(int64_t low, int64_t high, IntArrayRef size, const OptionalGenerator& generator,
               SCONCE_FACTORY_PARAMETERS) {
  return SCONCE_FACTORY_OPTIONS.allocate(size).random_(low, high, generator);
}

Tensor randint(int64_t low, int64_t high, IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return native::randint(low, high, size, std::nullopt, SCONCE_FACTORY_ARGUMENTS);
}

Tensor randint(int64_t high, IntArrayRef size, const OptionalGenerator& generator,
               SCONCE_FACTORY_PARAMETERS) {
  return SCONCE_FACTORY_OPTIONS.allocate(size).random_(0, high, generator);
}

Tensor randint(int64_t high, IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return native::randint(high, size, std::nullopt, SCONCE_FACTORY_ARGUMENTS);
}

Tensor rand_like(const Tensor& self, const OptionalGenerator& generator, SCONCE_FACTORY_PARAMETERS,
                 Format memory_format) {
  return native::empty_like(self, SCONCE_FACTORY_ARGUMENTS, memory_format)
      .uniform_(0, 1, generator);
}

Tensor rand_like(const Tensor& self, SCONCE_FACTORY_PARAMETERS, Format memory_format) {
  return native::rand_like(self, std::nullopt, SCONCE_FACTORY_ARGUMENTS, memory_format);
}

Tensor randn_like(const Tensor& self, const OptionalGenerator& generator, SCONCE_FACTORY_PARAMETERS,
                  Format memory_format) {
  return native::empty_like(self, SCONCE_FACTORY_ARGUMENTS, memory_format).normal_(0, 1, generator);
}

Tensor randn_like(const Tensor& self, SCONCE_FACTORY_PARAMETERS, Format memory_format) {
  return native::randn_like(self, std::nullopt, SCONCE_FACTORY_ARGUMENTS, memory_format);
}

Tensor randint_like(const Tensor& self, int64_t low, int64_t high,
                    const OptionalGenerator& generator, SCONCE_FACTORY_PARAMETERS,
                    Format memory_format) {
  return native::empty_like(self, SCONCE_FACTORY_ARGUMENTS, memory_format)
      .random_(low, high, generator);
}

Tensor randint_like(const Tensor& self, int64_t low, int64_t high, SCONCE_FACTORY_PARAMETERS,
                    Format memory_format) {
  return native::randint_like(self, low, high, std::nullopt, SCONCE_FACTORY_ARGUMENTS,
                              memory_format);
}

Tensor randint_like(const Tensor& self, int64_t high, const OptionalGenerator& generator,
                    SCONCE_FACTORY_PARAMETERS, Format memory_format) {
  return native::empty_like(self, SCONCE_FACTORY_ARGUMENTS, memory_format)
      .random_(0, high, generator);
}

Tensor randint_like(const Tensor& self, int64_t high, SCONCE_FACTORY_PARAMETERS,
                    Format memory_format) {
  return native::randint_like(self, high, std::nullopt, SCONCE_FACTORY_ARGUMENTS, memory_format);
}

Tensor randperm(int64_t n, const OptionalGenerator& generator, SCONCE_FACTORY_PARAMETERS) {
  TORCH_CHECK(n >= 0, "the length cannot be negative, but is ", n);
  const Options options = SCONCE_FACTORY_OPTIONS.or_dtype(kLong);
  TORCH_CHECK_NOT_IMPLEMENTED(options.dtype() != kBool, "not implemented for ", kBool);
  TORCH_CHECK(n - 1 <= last_in_unbroken_run(options.dtype()), options.dtype(),
              " does not hold every integer below ", n);
  // Keys of 63 bits so rarely tie that the order of ties shows no bias.
  const Tensor keys = allocate(n, kLong, options.device()).random_(generator);
  return options.allocate(n).copy_(keys.argsort());
}

Tensor randperm(int64_t n, SCONCE_FACTORY_PARAMETERS) {
  return native::randperm(n, std::nullopt, SCONCE_FACTORY_ARGUMENTS);
}

}  // namespace at::inline sconce::native
