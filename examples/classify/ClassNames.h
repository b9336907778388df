#pragma once

#include <array>

namespace classify {

inline constexpr std::array<const char*, 1000> kClassNames{
#include "ClassNames.inc"
};

}  // namespace classify
