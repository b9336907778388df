#pragma once

#include <c10/util/BFloat16.h>
#include <c10/util/Exception.h>
#include <c10/util/Float8_e4m3fn.h>
#include <c10/util/Float8_e4m3fnuz.h>
#include <c10/util/Float8_e5m2.h>
#include <c10/util/Half.h>

#include <type_traits>

namespace c10::inline sconce {

/// The table of dtypes: the C++ type, the name, PyTorch's number, the category, and whether it has
/// a sign. All else that is known of a dtype is derived from its row.
#define SCONCE_FOR_EACH_SCALAR_TYPE(_) \
  SCONCE_FOR_EACH_ARITHMETIC_TYPE(_) SCONCE_FOR_EACH_STORAGE_ONLY_TYPE(_)

#define SCONCE_FOR_EACH_ARITHMETIC_TYPE(_) \
  _(uint8_t, Byte, 0, Integer, false)      \
  _(int8_t, Char, 1, Integer, true)        \
  _(int16_t, Short, 2, Integer, true)      \
  _(int32_t, Int, 3, Integer, true)        \
  _(int64_t, Long, 4, Integer, true)       \
  _(::c10::Half, Half, 5, Floating, true)  \
  _(float, Float, 6, Floating, true)       \
  _(double, Double, 7, Floating, true)     \
  _(bool, Bool, 11, Boolean, false)        \
  _(::c10::BFloat16, BFloat16, 15, Floating, true)

/// These are held, moved and cast. No built-in op computes in them.
#define SCONCE_FOR_EACH_STORAGE_ONLY_TYPE(_)                     \
  _(::c10::Float8_e5m2, Float8_e5m2, 23, Floating, true)         \
  _(::c10::Float8_e4m3fn, Float8_e4m3fn, 24, Floating, true)     \
  _(::c10::Float8_e4m3fnuz, Float8_e4m3fnuz, 26, Floating, true) \
  _(uint16_t, UInt16, 27, Integer, false)                        \
  _(uint32_t, UInt32, 28, Integer, false)                        \
  _(uint64_t, UInt64, 29, Integer, false)

enum class ScalarType : int8_t {
  Undefined = 46,
#define SCONCE_ENUMERATOR(Type, Name, number, ...) Name = number,
  SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_ENUMERATOR)
#undef SCONCE_ENUMERATOR
};

template <class T>
struct CppTypeToScalarType;

#define SCONCE_DEFINE_SCALAR_TYPE(Type, Name, ...)        \
  inline constexpr ScalarType k##Name = ScalarType::Name; \
  template <>                                             \
  struct CppTypeToScalarType<Type> : std::integral_constant<ScalarType, ScalarType::Name> {};
SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_DEFINE_SCALAR_TYPE)
#undef SCONCE_DEFINE_SCALAR_TYPE

/// "Float", "BFloat16", ...
C10_API const char* toString(ScalarType type);
C10_API std::ostream& operator<<(std::ostream& out, ScalarType type);

}  // namespace c10::inline sconce

namespace c10::impl::inline sconce {

template <ScalarType>
struct ScalarTypeToCPPType;
template <ScalarType kType>
using ScalarTypeToCPPTypeT = typename ScalarTypeToCPPType<kType>::type;

#define SCONCE_DEFINE_CPP_TYPE(Type, Name, ...) \
  template <>                                   \
  struct ScalarTypeToCPPType<ScalarType::Name> : std::type_identity<Type> {};
SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_DEFINE_CPP_TYPE)
#undef SCONCE_DEFINE_CPP_TYPE

}  // namespace c10::impl::inline sconce

namespace c10::detail::inline sconce {

#define SCONCE_ELEMENT(Type, Name, ...) ScalarType::Name,
inline constexpr ScalarType kDtypes[] = {SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_ELEMENT)};
#undef SCONCE_ELEMENT
inline constexpr size_t kDtypeCount = std::extent_v<decltype(kDtypes)>;

enum class DtypeCategory : uint8_t { None, Boolean, Integer, Floating };

#define SCONCE_ENUMERATOR(Type, Name, ...) Name,
enum class DtypeRow : uint8_t { SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_ENUMERATOR) };
#undef SCONCE_ENUMERATOR

// A column is a switch, not an array, so that any number is safe and device code can call it.
#define SCONCE_RETURN_COLUMN(CELL, otherwise) \
  switch (type) {                             \
    SCONCE_FOR_EACH_SCALAR_TYPE(CELL)         \
    case ScalarType::Undefined:               \
      break;                                  \
  }                                           \
  return otherwise
#define SCONCE_INDEX_CELL(Type, Name, ...) \
  case ScalarType::Name:                   \
    return static_cast<uint32_t>(DtypeRow::Name);
#define SCONCE_SIZE_CELL(Type, Name, ...) \
  case ScalarType::Name:                  \
    return sizeof(Type);
#define SCONCE_CATEGORY_CELL(Type, Name, number, Category, is_signed) \
  case ScalarType::Name:                                              \
    return DtypeCategory::Category;
#define SCONCE_SIGN_CELL(Type, Name, number, Category, is_signed) \
  case ScalarType::Name:                                          \
    return is_signed;

/// The dtype's place in kDtypes, or kDtypeCount if it is undefined. PyTorch's numbers have gaps.
constexpr uint32_t dtype_index(ScalarType type) {
  SCONCE_RETURN_COLUMN(SCONCE_INDEX_CELL, kDtypeCount);
}

/// The room that a key must leave for the dtype_index() of a defined dtype.
inline constexpr int kDtypeIndexBits = 4;
static_assert(kDtypeCount <= 1 << kDtypeIndexBits);

constexpr DtypeCategory category_of(ScalarType type) {
  SCONCE_RETURN_COLUMN(SCONCE_CATEGORY_CELL, DtypeCategory::None);
}

constexpr bool is_storage_only(ScalarType type) {
#define SCONCE_OR_IS(Type, Name, ...) || type == ScalarType::Name
  return false SCONCE_FOR_EACH_STORAGE_ONLY_TYPE(SCONCE_OR_IS);
#undef SCONCE_OR_IS
}

/// Throws a NotImplementedError for a storage-only dtype, and an Error for what is no dtype.
[[noreturn]] C10_API void refuse_dtype(ScalarType type);
[[noreturn]] C10_API void refuse_promotion(ScalarType a, ScalarType b);

}  // namespace c10::detail::inline sconce

namespace c10::inline sconce {

/// Zero for what is no dtype.
constexpr size_t elementSize(ScalarType type) { SCONCE_RETURN_COLUMN(SCONCE_SIZE_CELL, 0); }
constexpr bool isSignedType(ScalarType type) { SCONCE_RETURN_COLUMN(SCONCE_SIGN_CELL, false); }

#undef SCONCE_SIGN_CELL
#undef SCONCE_CATEGORY_CELL
#undef SCONCE_SIZE_CELL
#undef SCONCE_INDEX_CELL
#undef SCONCE_RETURN_COLUMN

constexpr bool isFloatingType(ScalarType type) {
  return detail::category_of(type) == detail::DtypeCategory::Floating;
}
constexpr bool isReducedFloatingType(ScalarType type) {
  return isFloatingType(type) && elementSize(type) < sizeof(float);
}
constexpr bool isIntegralType(ScalarType type, bool include_bool) {
  return detail::category_of(type) == detail::DtypeCategory::Integer ||
         (include_bool && type == kBool);
}

constexpr bool isFloat8Type(ScalarType type) {
  return isFloatingType(type) && elementSize(type) == 1;
}

static_assert(detail::kDtypeCount == 16,
              "no row decides the three rules below, so check them for the new dtype");

constexpr bool isComplexType(ScalarType /*type*/) { return false; }

/// Whether a result may be stored in `to`: never a float in an integer, or a number in a bool.
constexpr bool canCast(ScalarType from, ScalarType to) {
  return !(isFloatingType(from) && !isFloatingType(to)) && (from == kBool || to != kBool);
}

/// The narrowest dtype of the higher category (bool, integer, float) that holds both. Throws if
/// an 8-bit float meets any other dtype, or a wide unsigned integer any other but a float.
constexpr ScalarType promoteTypes(ScalarType a, ScalarType b) {
  if (a == b) return a;
  if ((detail::is_storage_only(a) || detail::is_storage_only(b)) &&
      (isFloat8Type(a) || isFloat8Type(b) || isFloatingType(a) == isFloatingType(b))) {
    detail::refuse_promotion(a, b);
  }
  if (b == kBool) return a;
  if (a == kBool) return b;
  if (isFloatingType(a) != isFloatingType(b)) return isFloatingType(a) ? a : b;
  if (elementSize(a) != elementSize(b)) return elementSize(a) > elementSize(b) ? a : b;
  return isFloatingType(a) ? kFloat : kShort;
}

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

/// The dtype's name in C++ source: "float", "c10::Half", "int64_t".
C10_API const char* cpp_name(ScalarType type);

#define SCONCE_VISIT_CASE(Type, Name, ...) \
  case ScalarType::Name:                   \
    return body.template operator()<Type>();
#define SCONCE_LABEL(Type, Name, ...) case ScalarType::Name:

/// Calls `body.template operator()<T>()` with the C++ type of `type`. Refuses a storage-only dtype,
/// and compiles no code for it.
template <class Body>
decltype(auto) visit_dtype(ScalarType type, Body&& body) {
  switch (type) {
    SCONCE_FOR_EACH_ARITHMETIC_TYPE(SCONCE_VISIT_CASE)
    SCONCE_FOR_EACH_STORAGE_ONLY_TYPE(SCONCE_LABEL)
    case ScalarType::Undefined:
      break;
  }
  refuse_dtype(type);
}

/// The same for the storage-only dtypes too.
template <class Body>
decltype(auto) visit_any_dtype(ScalarType type, Body&& body) {
  switch (type) {
    SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_VISIT_CASE)
    case ScalarType::Undefined:
      break;
  }
  refuse_dtype(type);
}

#undef SCONCE_LABEL
#undef SCONCE_VISIT_CASE

}  // namespace c10::detail::inline sconce
