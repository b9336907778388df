#pragma once

// NVRTC reads this file too.
#include <c10/util/Float8.h>

namespace c10::inline sconce {

/// The upper byte of a Half: up to 57344, with infinities.
using Float8_e5m2 = detail::Float8<2, 15, detail::Float8Specials::Ieee>;

}  // namespace c10::inline sconce
