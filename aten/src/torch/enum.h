#pragma once

#include <variant>

// Each mode is a type of its own, so that an option takes only the modes that it knows.
#define SCONCE_MODE(Name, text)                \
  namespace enumtype {                         \
  struct Name {                                \
    static constexpr const char* kName = text; \
  };                                           \
  }                                            \
  inline constexpr enumtype::Name Name;

namespace torch::inline sconce {

SCONCE_MODE(kConstant, "constant")
SCONCE_MODE(kReflect, "reflect")
SCONCE_MODE(kReplicate, "replicate")
SCONCE_MODE(kCircular, "circular")

SCONCE_MODE(kNearest, "nearest")
SCONCE_MODE(kNearestExact, "nearest-exact")
SCONCE_MODE(kLinear, "linear")
SCONCE_MODE(kBilinear, "bilinear")
SCONCE_MODE(kTrilinear, "trilinear")
SCONCE_MODE(kBicubic, "bicubic")
SCONCE_MODE(kArea, "area")

namespace enumtype {

template <class... Modes>
const char* name_of(const std::variant<Modes...>& mode) {
  const char* const names[] = {Modes::kName...};
  return names[mode.index()];
}

}  // namespace enumtype
}  // namespace torch::inline sconce

#undef SCONCE_MODE
