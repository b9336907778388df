#pragma once

#include <c10/macros/Macros.h>

#include <optional>

namespace c10::inline sconce {

using std::make_optional;
using std::nullopt;
using std::nullopt_t;
using std::optional;

}  // namespace c10::inline sconce
