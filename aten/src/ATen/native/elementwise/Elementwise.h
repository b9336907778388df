#pragma once

#include <ATen/OpMathType.h>
#include <ATen/native/elementwise/Operand.h>

namespace at::inline sconce::native {

/// A functor's T. Narrow integers wrap the same way whether they are cut down after each step or at
/// the end.
constexpr ScalarType compute_type(ScalarType common) {
  return isIntegralType(common, false) && common != kLong ? kInt : toOpMathType(common);
}

/// No dtype holds an integer beyond int64. Integer arithmetic wraps it, as any that is too large.
Scalar narrowed_for(ScalarType compute, const Scalar& number);

/// Promotes and broadcasts the inputs and applies the functor. Returns the result if it is new, and
/// an undefined tensor if it went to `destination`.
Tensor elementwise(FunctorId functor, Destination destination, ArrayRef<Operand> inputs);

/// The same with `common` in place of the promoted dtype.
Tensor elementwise(FunctorId functor, ScalarType common, Destination destination,
                   ArrayRef<Operand> inputs);

/// The same with every dtype decided and no rule checked.
Tensor elementwise(Computation computation, Destination destination, ArrayRef<Operand> inputs);

/// Casts `input` to `dtype`, which is the destination's if there is one.
inline Tensor convert(const Operand& input, ScalarType dtype, Destination destination = {}) {
  return elementwise(Computation{FunctorId::Copy, dtype, dtype, dtype}, destination, input);
}

namespace cuda {
/// Makes a new result, and is quicker than run() when the layouts have been seen before.
Tensor elementwise(const Computation& computation, ArrayRef<Operand> inputs);
}  // namespace cuda

/// While one is set, elementwise ops go to it instead of running.
struct ElementwiseRecorder {
  virtual Tensor record(const Computation& computation, Destination destination,
                        ArrayRef<Operand> inputs) = 0;

 protected:
  ~ElementwiseRecorder() = default;
};
extern SCONCE_THREAD_LOCAL ElementwiseRecorder* elementwise_recorder;

}  // namespace at::inline sconce::native
