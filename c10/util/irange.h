#pragma once

#include <c10/macros/Macros.h>

namespace c10::detail::inline sconce {

template <class Integer>
struct IntegerRange {
  struct Iterator {
    Integer value;
    constexpr Integer operator*() const { return value; }
    constexpr Iterator& operator++() {
      ++value;
      return *this;
    }
    constexpr bool operator==(const Iterator&) const = default;
  };

  Integer first;
  Integer last;
  constexpr Iterator begin() const { return {first}; }
  constexpr Iterator end() const { return {last < first ? first : last}; }
};

}  // namespace c10::detail::inline sconce

namespace c10::inline sconce {

/// The integers from `begin` up to, but not including, `end`.
template <class Begin, class End>
constexpr detail::IntegerRange<End> irange(Begin begin, End end) {
  return {static_cast<End>(begin), end};
}

template <class End>
constexpr detail::IntegerRange<End> irange(End end) {
  return {End(), end};
}

}  // namespace c10::inline sconce
