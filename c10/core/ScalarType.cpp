#include <c10/core/ScalarType.h>

namespace c10::inline sconce {

const char* toString(ScalarType type) {
#define SCONCE_NAME_CASE(Type, Name, ...) \
  if (type == ScalarType::Name) return #Name;
  SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_NAME_CASE)
  return "Undefined";
}

std::ostream& operator<<(std::ostream& out, ScalarType type) { return out << toString(type); }

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

const char* cpp_name(ScalarType type) {
#define SCONCE_CPP_NAME_CASE(Type, Name, ...) \
  if (type == ScalarType::Name) return &#Type[#Type[0] == ':' ? 2 : 0];
  SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_CPP_NAME_CASE)
  return "void";
}

void refuse_dtype(ScalarType type) {
  TORCH_CHECK_NOT_IMPLEMENTED(!is_storage_only(type), "not implemented for ", type,
                              ", which is only stored, moved and cast; convert it with to()");
  AT_ERROR("unsupported dtype number ", static_cast<int>(type));
}

void refuse_promotion(ScalarType a, ScalarType b) {
  AT_ERROR(a, " and ", b, " are not promoted to a common dtype; convert one with to()");
}

}  // namespace c10::detail::inline sconce
