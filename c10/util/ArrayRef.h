#pragma once

#include <c10/util/Exception.h>
#include <c10/util/Optional.h>
#include <c10/util/SmallVector.h>

#include <array>
#include <vector>

namespace c10::inline sconce {

/// A view of consecutive elements that it does not own.
template <class T>
class ArrayRef {
 public:
  using value_type = T;
  using iterator = const T*;
  using const_iterator = const T*;
  using size_type = size_t;

  constexpr ArrayRef() = default;
  constexpr ArrayRef(const T& item) : ArrayRef(&item, size_t{1}) {}
  constexpr ArrayRef(const T* data, size_t size) : data_(data), size_(size) {}
  constexpr ArrayRef(const T* first, const T* last) : data_(first), size_(last - first) {}
  constexpr ArrayRef(const std::initializer_list<T>& items)
      : ArrayRef(std::data(items), items.size()) {}
  template <class Allocator>
  ArrayRef(const std::vector<T, Allocator>& items) : ArrayRef(items.data(), items.size()) {}
  template <unsigned N>
  ArrayRef(const SmallVector<T, N>& items) : ArrayRef(items.data(), items.size()) {}
  template <size_t N>
  constexpr ArrayRef(const std::array<T, N>& items) : ArrayRef(items.data(), N) {}
  template <class Container>
    requires requires(const Container& items) {
      requires std::is_same_v<decltype(items.data()), const T*> ||
                   std::is_same_v<decltype(items.data()), T*>;
      items.size();
    }
  constexpr ArrayRef(const Container& items) : ArrayRef(items.data(), size_t(items.size())) {}
  template <size_t N>
  constexpr ArrayRef(const T (&items)[N]) : ArrayRef(items, N) {}

  constexpr const T* data() const { return data_; }
  constexpr const T* begin() const { return data_; }
  constexpr const T* end() const { return data_ + size_; }
  constexpr const T* cbegin() const { return begin(); }
  constexpr const T* cend() const { return end(); }
  constexpr auto rbegin() const { return std::make_reverse_iterator(end()); }
  constexpr auto rend() const { return std::make_reverse_iterator(begin()); }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T& operator[](size_t index) const { return data_[index]; }

  const T& at(size_t index) const {
    TORCH_CHECK_INDEX(index < size_, "index ", index, " is past a list of ", size_);
    return data_[index];
  }
  const T& front() const { return at(0); }
  const T& back() const { return at(empty() ? 0 : size_ - 1); }

  ArrayRef slice(size_t start, size_t count) const {
    TORCH_CHECK_INDEX(start <= size_ && count <= size_ - start, "a slice of ", count, " from ",
                      start, " is past a list of ", size_);
    return {data_ + start, count};
  }
  ArrayRef slice(size_t start) const { return slice(start, size_ - std::min(start, size_)); }

  std::vector<T> vec() const { return {begin(), end()}; }

  constexpr bool equals(ArrayRef other) const {
    if (size_ != other.size_) return false;
    // A plain loop: for a tensor's few sizes it beats the memcmp call that std::equal becomes.
    for (size_t i = 0; i < size_; ++i) {
      if (!(data_[i] == other.data_[i])) return false;
    }
    return true;
  }
  friend constexpr bool operator==(ArrayRef a, ArrayRef b) { return a.equals(b); }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

template <class T>
std::ostream& operator<<(std::ostream& out, ArrayRef<T> items) {
  return print_list(out, items);
}

template <class T, unsigned N>
std::ostream& operator<<(std::ostream& out, const SmallVector<T, N>& items) {
  return print_list(out, items);
}

/// An optional list that, unlike std::optional, can be made from `{0, 1}` or a single element.
template <class T>
class OptionalArrayRef : public std::optional<ArrayRef<T>> {
  using Base = std::optional<ArrayRef<T>>;

 public:
  constexpr OptionalArrayRef() = default;
  constexpr OptionalArrayRef(std::nullopt_t /*none*/) {}
  constexpr OptionalArrayRef(const Base& list) : Base(list) {}
  constexpr OptionalArrayRef(const T& item) : Base(ArrayRef<T>(item)) {}
  constexpr OptionalArrayRef(const std::initializer_list<T>& items) : Base(ArrayRef<T>(items)) {}
  template <class List>
    requires std::is_convertible_v<const List&, ArrayRef<T>> &&
             (!std::is_convertible_v<const List&, T>)
  constexpr OptionalArrayRef(const List& items) : Base(ArrayRef<T>(items)) {}
};

using IntArrayRef = ArrayRef<int64_t>;
using IntList = IntArrayRef;
using OptionalIntArrayRef = OptionalArrayRef<int64_t>;

// Sconce has no symbolic sizes.
using SymInt = int64_t;
using SymIntArrayRef = IntArrayRef;

}  // namespace c10::inline sconce
