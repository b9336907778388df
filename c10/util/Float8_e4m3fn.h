#pragma once

// NVRTC reads this file too.
#include <c10/util/Float8.h>

namespace c10::inline sconce {

/// Four bits of exponent and three of fraction, up to 448, with no infinity.
using Float8_e4m3fn = detail::Float8<3, 7, detail::Float8Specials::Finite>;

}  // namespace c10::inline sconce
