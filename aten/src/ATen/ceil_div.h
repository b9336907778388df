#pragma once

#include <c10/util/ceil_div.h>

namespace at::inline sconce {

using c10::ceil_div;
using c10::round_up;

}  // namespace at::inline sconce
