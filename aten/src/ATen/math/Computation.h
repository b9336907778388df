#pragma once

#include <ATen/math/FunctorList.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native {

#define SCONCE_FUNCTOR_ID(Name) Name,
enum class FunctorId : uint8_t { SCONCE_FOR_EACH_FUNCTOR(SCONCE_FUNCTOR_ID) };
#undef SCONCE_FUNCTOR_ID

struct FunctorInfo {
  const char* name;
  unsigned rules;  ///< math::Rule
};
const FunctorInfo& functor_info(FunctorId functor);

/// A functor and the dtypes around it.
struct Computation {
  FunctorId functor;
  ScalarType common;    ///< What promotion gave
  ScalarType compute;   ///< The functor's T
  ScalarType result;    ///< What it is rounded to, before any cast to the output's dtype
  uint8_t rounded = 0;  ///< A bit for each input that is cast to `common` before the functor's type
  /// The second input may fail the op: an integer divisor by holding a zero, or else a single value
  /// by not fitting `common`.
  bool checked = false;

  bool divides() const;
  bool operator==(const Computation&) const = default;
};

}  // namespace at::inline sconce::native
