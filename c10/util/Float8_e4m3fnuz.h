#pragma once

// NVRTC reads this file too.
#include <c10/util/Float8.h>

namespace c10::inline sconce {

/// Four bits of exponent and three of fraction, up to 240, with no infinity and no negative zero.
using Float8_e4m3fnuz = detail::Float8<3, 8, detail::Float8Specials::UnsignedZero>;

}  // namespace c10::inline sconce
