#pragma once

#include <c10/util/ArrayRef.h>

#include <vector>

namespace c10::inline sconce {

/// A list argument of an operator. Unlike PyTorch's, a copy does not share its elements.
template <class T>
class List : public std::vector<T> {
 public:
  using std::vector<T>::vector;
  explicit List(ArrayRef<T> items) : std::vector<T>(items.begin(), items.end()) {}

  T get(size_t index) const { return this->at(index); }
  void set(size_t index, T item) { this->at(index) = std::move(item); }
  std::vector<T> vec() const { return *this; }
};

}  // namespace c10::inline sconce
