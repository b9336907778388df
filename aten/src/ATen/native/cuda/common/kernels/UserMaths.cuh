#pragma once

// What users' source expects of <cmath>, which NVRTC lacks, and of PyTorch's jiterator.
#ifndef INFINITY
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#endif
#define POS_INFINITY INFINITY
#define NEG_INFINITY (-INFINITY)

namespace std {
using ::abs, ::acos, ::acosh, ::asin, ::asinh, ::atan, ::atan2, ::atanh, ::cbrt, ::ceil, ::copysign;
using ::cos, ::cosh, ::erf, ::erfc, ::exp, ::exp2, ::expm1, ::fabs, ::floor, ::fma, ::fmax, ::fmin;
using ::fmod, ::hypot, ::isfinite, ::isinf, ::isnan, ::lgamma, ::log, ::log10, ::log1p, ::log2,
    ::max;
using ::min, ::nearbyint, ::pow, ::rint, ::round, ::signbit, ::sin, ::sinh, ::sqrt, ::tan, ::tanh;
using ::tgamma, ::trunc;
}  // namespace std
