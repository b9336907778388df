#pragma once

// What a reduction takes from each element, so that one sum or one maximum serves many norms.

#include <ATen/math/Maths.h>

#define SCONCE_FOR_EACH_TERM(_) _(Itself) _(Magnitude) _(Square) _(Power) _(IsNonzero) _(UnlessNan)

namespace at::inline sconce::math {

#define SCONCE_ENUMERATOR(Name) Name,
/// All but the first are for floats only.
enum class Term : uint8_t { SCONCE_FOR_EACH_TERM(SCONCE_ENUMERATOR) };
#undef SCONCE_ENUMERATOR

template <Term kTerm, class T>
SCONCE_INLINE T term_of(T x, [[maybe_unused]] T order) {
  if constexpr (kTerm == Term::Magnitude) {
    return fabs(x);
  } else if constexpr (kTerm == Term::Square) {
    return x * x;
  } else if constexpr (kTerm == Term::Power) {
    return pow(fabs(x), order);
  } else if constexpr (kTerm == Term::IsNonzero) {
    return x != 0 ? 1 : 0;
  } else if constexpr (kTerm == Term::UnlessNan) {
    return isnan(x) ? 0 : x;
  } else {
    static_assert(kTerm == Term::Itself);
    return x;
  }
}

/// Undoes the power in a total of such terms.
template <Term kTerm, class T>
SCONCE_INLINE T root_of(T total, [[maybe_unused]] T order) {
  if constexpr (kTerm == Term::Square) {
    return sqrt(total);
  } else if constexpr (kTerm == Term::Power) {
    return pow(total, 1 / order);
  } else {
    return total;
  }
}

}  // namespace at::inline sconce::math
