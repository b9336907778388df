#include <c10/core/ScalarType.h>

namespace c10::inline sconce {

const char* toString(ScalarType type) {
#define SCONCE_NAME_CASE(Type, Name, ...) \
  if (type == ScalarType::Name) return #Name;
  SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_NAME_CASE)
  return "Undefined";
}

const char* detail::cpp_name(ScalarType type) {
#define SCONCE_CPP_NAME_CASE(Type, Name, ...) \
  if (type == ScalarType::Name) return &#Type[#Type[0] == ':' ? 2 : 0];
  SCONCE_FOR_EACH_SCALAR_TYPE(SCONCE_CPP_NAME_CASE)
  return "void";
}

std::ostream& operator<<(std::ostream& out, ScalarType type) { return out << toString(type); }

}  // namespace c10::inline sconce
