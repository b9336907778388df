#pragma once

// What the reductions and scans hand to a back end. No result is empty.

#include <ATen/math/Reducers.h>
#include <ATen/math/ReductionShape.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native {

/// Each is a reducer in ATen/math/Reducers.h.
#define SCONCE_FOR_EACH_REDUCER(_) \
  _(Sum)                           \
  _(Product) _(Largest) _(Smallest) _(All) _(Any) _(ArgMax) _(ArgMin) _(Moments) _(WideMoments)

#define SCONCE_ENUMERATOR(Name) Name,
enum class ReduceOp : uint8_t { SCONCE_FOR_EACH_REDUCER(SCONCE_ENUMERATOR) };
#undef SCONCE_ENUMERATOR

/// The narrowest of int32, int64, float and double that holds every value of `type`.
constexpr ScalarType widened(ScalarType type) {
  if (elementSize(type) >= 4) return type;
  return isFloatingType(type) ? kFloat : kInt;
}

struct ReductionProblem {
  ReduceOp op;
  ScalarType input_type;
  ScalarType value_type;  ///< What the reducer computes in: int32, int64, float or double.
  ScalarType result_type;
  const void* input;
  void* result;         ///< May be null.
  void* second_result;  ///< May be null. Int64 indices, or means in `value_type`.
  math::ReductionShape shape;
  math::Finish finish;
};

/// Running sums along contiguous lines.
struct ScanProblem {
  ScalarType input_type;
  ScalarType result_type;
  const void* input;
  void* result;
  math::Lines lines;
};

namespace cpu {
void run(const ReductionProblem& problem);
void run(const ScanProblem& problem);
}  // namespace cpu

namespace cuda {
void run(const ReductionProblem& problem);
void run(const ScanProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
