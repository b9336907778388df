#pragma once

// Sums and products of integers, in 64 bits whatever their own width.

#include <c10/macros/Macros.h>

namespace c10::inline sconce {

template <class Iterator>
int64_t sum_integers(Iterator first, Iterator last) {
  int64_t sum = 0;
  for (; first != last; ++first) sum += *first;
  return sum;
}

template <class Iterator>
int64_t multiply_integers(Iterator first, Iterator last) {
  int64_t product = 1;
  for (; first != last; ++first) product *= *first;
  return product;
}

template <class Container>
int64_t sum_integers(const Container& items) {
  return sum_integers(items.begin(), items.end());
}

template <class Container>
int64_t multiply_integers(const Container& items) {
  return multiply_integers(items.begin(), items.end());
}

}  // namespace c10::inline sconce
