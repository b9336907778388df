#pragma once

// A generator is a count. A draw takes the next value as its key, and a key picks a whole sequence.

#include <ATen/native/elementwise/Operand.h>

namespace at::inline sconce::native {

using OptionalGenerator = std::optional<Generator>;

struct DrawKey {
  int64_t value = 0;
  Tensor on_device{};  ///< If defined, it holds the key, which the host does not know.
};

/// From the device's default generator, unless one is given.
DrawKey next_key(Device device, const OptionalGenerator& generator);

/// Fills `self` by a functor of the next key, each element's position, and `parameters`.
void draw(FunctorId functor, ScalarType compute, const Tensor& self,
          const OptionalGenerator& generator, std::initializer_list<Operand> parameters);

/// The largest integer up to which `dtype` holds every one.
int64_t last_in_unbroken_run(ScalarType dtype);

namespace cuda {
const Generator& default_generator(Device device);
DrawKey next_key(Device device, const OptionalGenerator& generator);
void seed_default_generators(uint64_t seed);
}  // namespace cuda

}  // namespace at::inline sconce::native
