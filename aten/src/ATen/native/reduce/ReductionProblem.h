#pragma once

// What the reductions and scans hand to a back end. No result is empty.

#include <ATen/math/Reducers.h>
#include <ATen/math/ReductionShape.h>
#include <ATen/math/Terms.h>
#include <c10/core/ScalarType.h>

#include <array>

namespace at::inline sconce::native {

#define SCONCE_ENUMERATOR(Name) Name,
enum class ReduceOp : uint8_t { SCONCE_FOR_EACH_REDUCER(SCONCE_ENUMERATOR) };
#undef SCONCE_ENUMERATOR

/// What a reduction's op and launch need to know of its reducer.
struct ReducerInfo {
  const char* name;
  bool needs_index;                    ///< Elements must be numbered as in a contiguous tensor.
  std::array<uint8_t, 2> state_bytes;  ///< With values of four and of eight bytes.

  template <template <class> class Reducer>
  static constexpr ReducerInfo of(const char* name) {
    constexpr size_t kNarrow = sizeof(typename Reducer<float>::State);
    constexpr size_t kWide = sizeof(typename Reducer<double>::State);
    static_assert(kNarrow == sizeof(typename Reducer<int32_t>::State) &&
                  kWide == sizeof(typename Reducer<int64_t>::State));
    return {name, Reducer<float>::kNeedsIndex, {kNarrow, kWide}};
  }
};

#define SCONCE_INFO(Name) ReducerInfo::of<math::Name>(#Name),
inline constexpr std::array kReducers = {SCONCE_FOR_EACH_REDUCER(SCONCE_INFO)};
#undef SCONCE_INFO

constexpr const ReducerInfo& info_of(ReduceOp op) { return kReducers.at(static_cast<size_t>(op)); }

#define SCONCE_NAME(Name) #Name,
inline constexpr std::array kTermNames = {SCONCE_FOR_EACH_TERM(SCONCE_NAME)};
#undef SCONCE_NAME

constexpr const char* name_of(math::Term term) { return kTermNames.at(static_cast<size_t>(term)); }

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
  math::Term term = math::Term::Itself;
};

/// Running totals along contiguous lines.
struct ScanProblem {
  ScalarType input_type;
  ScalarType result_type;
  const void* input;
  void* result;
  math::Lines lines;
  ReduceOp op = ReduceOp::Sum;  ///< Or Product, Largest or Smallest.
};

namespace cpu {
void run(const ReductionProblem& problem);
void run(const ScanProblem& problem);
}  // namespace cpu

namespace cuda {
class Stages;
void run(const ReductionProblem& problem);
bool run(ReductionProblem problem, Stages& stages);  ///< As Anchor::Launch.
void run(const ScanProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
