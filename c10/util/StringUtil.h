#pragma once

#include <c10/macros/Macros.h>

#include <initializer_list>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

namespace c10::inline sconce {

using std::string_view;

template <class Range>
std::ostream& print_list(std::ostream& out, const Range& items) {
  const char* separator = "";
  out << '[';
  for (const auto& item : items) {
    out << separator << item;
    separator = ", ";
  }
  return out << ']';
}

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

/// A reference to anything streamable, so that a message costs its caller no stream code.
struct Printable {
  const void* value;
  void (*print)(std::ostream&, const void*);
};

template <class T>
void print_value(std::ostream& out, const T& value) {
  out << value;
}

template <class T>
void print_value(std::ostream& out, const std::vector<T>& values) {
  print_list(out, values);
}

template <class T>
Printable printable(const T& value) {
  return {&value, [](std::ostream& out, const void* erased) {
            print_value(out, *static_cast<const T*>(erased));
          }};
}

C10_API Printable printable(const char* text);
C10_API std::string concatenate(std::initializer_list<Printable> parts);

}  // namespace c10::detail::inline sconce

namespace c10::inline sconce {

/// Streams each part into one string.
template <class... Parts>
std::string str(const Parts&... parts) {
  return detail::concatenate({detail::printable(parts)...});
}

}  // namespace c10::inline sconce
