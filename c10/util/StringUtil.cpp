#include <c10/util/StringUtil.h>

#include <sstream>

namespace c10::detail::inline sconce {

Printable printable(const char* text) {
  return {text != nullptr ? text : "(null)",
          [](std::ostream& out, const void* erased) { out << static_cast<const char*>(erased); }};
}

std::string concatenate(std::initializer_list<Printable> parts) {
  std::ostringstream out;
  for (const Printable& part : parts) part.print(out, part.value);
  return std::move(out).str();
}

}  // namespace c10::detail::inline sconce
