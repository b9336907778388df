#pragma once

#include <c10/util/BFloat16.h>
#include <c10/util/Exception.h>
#include <c10/util/Half.h>

#include <type_traits>

namespace c10::inline sconce {

#define SCONCE_FOR_EACH_SCALAR_TYPE(_) \
  _(uint8_t, Byte)                     \
  _(int8_t, Char)                      \
  _(int16_t, Short)                    \
  _(int32_t, Int)                      \
  _(int64_t, Long)                     \
  _(::c10::Half, Half)                 \
  _(float, Float)                      \
  _(double, Double)                    \
  _(bool, Bool)                        \
  _(::c10::BFloat16, BFloat16)

/// The numbers are PyTorch's. Every real dtype's fits in four bits.
enum class ScalarType : int8_t {
  Byte = 0,
  Char = 1,
  Short = 2,
  Int = 3,
  Long = 4,
  Half = 5,
  Float = 6,
  Double = 7,
  Bool = 11,
  BFloat16 = 15,
  Undefined = 46,
};

template <class T>
struct CppTypeToScalarType;

namespace impl {
template <ScalarType>
struct ScalarTypeToCPPType;
template <ScalarType kType>
using ScalarTypeToCPPTypeT = typename ScalarTypeToCPPType<kType>::type;
}  // namespace impl

#define SCONCE_DEFINE_SCALAR_TYPE(Type, Name)                                                 \
  inline constexpr ScalarType k##Name = ScalarType::Name;                                     \
  template <>                                                                                 \
  struct CppTypeToScalarType<Type> : std::integral_constant<ScalarType, ScalarType::Name> {}; \
  template <>                                                                                 \
  struct impl::ScalarTypeToCPPType<ScalarType::Name> : std::type_identity<Type> {};
SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_DEFINE_SCALAR_TYPE)
#undef SCONCE_DEFINE_SCALAR_TYPE

/// "Float", "BFloat16", ...
C10_API const char* toString(ScalarType type);
C10_API std::ostream& operator<<(std::ostream& out, ScalarType type);

constexpr size_t elementSize(ScalarType type) {
  switch (type) {
#define SCONCE_SIZE_CASE(Type, Name) \
  case ScalarType::Name:             \
    return sizeof(Type);
    SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_SIZE_CASE)  // NOLINT(bugprone-branch-clone)
#undef SCONCE_SIZE_CASE
    default:
      return 0;
  }
}

constexpr bool isReducedFloatingType(ScalarType type) { return type == kHalf || type == kBFloat16; }
constexpr bool isFloatingType(ScalarType type) {
  return type == kFloat || type == kDouble || isReducedFloatingType(type);
}
constexpr bool isIntegralType(ScalarType type, bool include_bool) {
  return (type >= kByte && type <= kLong) || (include_bool && type == kBool);
}
constexpr bool isSignedType(ScalarType type) { return type != kByte && type != kBool; }
constexpr bool isComplexType(ScalarType /*type*/) { return false; }

/// Whether a result may be stored in `to`: never a float in an integer, or a number in a bool.
constexpr bool canCast(ScalarType from, ScalarType to) {
  return !(isFloatingType(from) && !isFloatingType(to)) && (from == kBool || to != kBool);
}

/// The narrowest dtype of the higher category (bool, integer, float) that holds both.
constexpr ScalarType promoteTypes(ScalarType a, ScalarType b) {
  if (a == b || b == kBool) return a;
  if (a == kBool) return b;
  if (isFloatingType(a) != isFloatingType(b)) return isFloatingType(a) ? a : b;
  if (elementSize(a) != elementSize(b)) return elementSize(a) > elementSize(b) ? a : b;
  return isFloatingType(a) ? kFloat : kShort;
}

namespace detail {

/// The dtype's name in C++ source: "float", "c10::Half", "int64_t".
C10_API const char* cpp_name(ScalarType type);

/// Calls `body.template operator()<T>()` with the C++ type of `type`.
template <class Body>
decltype(auto) visit_dtype(ScalarType type, Body&& body) {
  switch (type) {
#define SCONCE_VISIT_CASE(Type, Name) \
  case ScalarType::Name:              \
    return body.template operator()<Type>();
    SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_VISIT_CASE)
#undef SCONCE_VISIT_CASE
    default:
      AT_ERROR("unsupported dtype number ", static_cast<int>(type));
  }
}

}  // namespace detail
}  // namespace c10::inline sconce
