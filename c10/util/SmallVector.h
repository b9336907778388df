#pragma once

#include <c10/macros/Macros.h>

#include <algorithm>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <utility>

namespace c10::inline sconce {

/// A vector that holds up to kInline elements without touching the heap.
template <class T, unsigned kInline = 4>
class SmallVector {
 public:
  using value_type = T;
  using size_type = size_t;
  using iterator = T*;
  using const_iterator = const T*;

  SmallVector() noexcept {}  // NOLINT(modernize-use-equals-default): leaves the buffer unzeroed
  explicit SmallVector(size_t count) { resize(count); }
  SmallVector(size_t count, const T& value) { resize(count, value); }
  SmallVector(std::initializer_list<T> items) { append(items.begin(), items.end()); }
  template <std::forward_iterator Iterator>
  SmallVector(Iterator first, Iterator last) {
    append(first, last);
  }
  template <class Range>
    requires requires(const Range& items) { T(*items.begin()); }
  explicit SmallVector(const Range& items) {
    append(items.begin(), items.end());
  }
  SmallVector(const SmallVector& other) { append(other.begin(), other.end()); }
  SmallVector(SmallVector&& other) noexcept { take(other); }
  ~SmallVector() { destroy(); }

  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) assign(other.begin(), other.end());
    return *this;
  }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this == &other) return *this;
    destroy();
    take(other);
    return *this;
  }

  T* data() noexcept { return data_; }
  const T* data() const noexcept { return data_; }
  T* begin() noexcept { return data_; }
  const T* begin() const noexcept { return data_; }
  T* end() noexcept { return data_ + size_; }
  const T* end() const noexcept { return data_ + size_; }
  auto rbegin() const noexcept { return std::make_reverse_iterator(end()); }
  auto rend() const noexcept { return std::make_reverse_iterator(begin()); }
  size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }
  T& operator[](size_t index) noexcept { return data_[index]; }
  const T& operator[](size_t index) const noexcept { return data_[index]; }
  T& front() noexcept { return data_[0]; }
  const T& front() const noexcept { return data_[0]; }
  T& back() noexcept { return data_[size_ - 1]; }
  const T& back() const noexcept { return data_[size_ - 1]; }

  void reserve(size_t count) {
    if (C10_UNLIKELY(count > capacity_)) grow(count);
  }

  template <class... Args>
  T& emplace_back(Args&&... args) {
    if (C10_UNLIKELY(size_ == capacity_)) {
      T item(std::forward<Args>(args)...);  // the arguments may refer to an element
      grow(size_ + 1);
      std::construct_at(end(), std::move(item));
    } else {
      std::construct_at(end(), std::forward<Args>(args)...);
    }
    return data_[size_++];
  }
  void push_back(const T& item) { emplace_back(item); }
  void push_back(T&& item) { emplace_back(std::move(item)); }
  void pop_back() noexcept { std::destroy_at(data_ + --size_); }

  template <std::forward_iterator Iterator>
  void append(Iterator first, Iterator last) {
    reserve(size_ + std::distance(first, last));
    for (T* next = end(); first != last; ++first, ++size_) std::construct_at(next++, *first);
  }
  template <std::forward_iterator Iterator>
  void assign(Iterator first, Iterator last) {
    clear();
    append(first, last);
  }

  T* insert(const T* position, T item) {
    const auto index = position - data_;
    push_back(std::move(item));
    std::rotate(data_ + index, end() - 1, end());
    return data_ + index;
  }
  T* erase(const T* first, const T* last) {
    T* gap = data_ + (first - data_);
    truncate(std::move(gap + (last - first), end(), gap) - data_);
    return gap;
  }
  T* erase(const T* position) { return erase(position, position + 1); }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): it may be an element that reserve() moves
  void resize(size_t count, T value = T()) {
    if (count < size_) return truncate(count);
    reserve(count);
    for (; size_ < count; ++size_) std::construct_at(end(), value);
  }
  /// Leaves new elements unset.
  void resize_for_overwrite(size_t count)
    requires std::is_trivial_v<T>
  {
    reserve(count);
    size_ = static_cast<uint32_t>(count);
  }
  void clear() noexcept { truncate(0); }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  T* inline_data() noexcept { return reinterpret_cast<T*>(buffer_); }

  void truncate(size_t count) noexcept {
    std::destroy(data_ + count, end());
    size_ = static_cast<uint32_t>(count);
  }

  void destroy() noexcept {
    std::destroy(begin(), end());
    if (data_ != inline_data()) std::allocator<T>().deallocate(data_, capacity_);
  }

  C10_NOINLINE void grow(size_t count) {
    count = std::max(count, 2 * size_t{capacity_});
    if (count > UINT32_MAX) throw std::bad_array_new_length();
    T* larger = std::allocator<T>().allocate(count);
    std::uninitialized_move(begin(), end(), larger);
    destroy();
    data_ = larger;
    capacity_ = static_cast<uint32_t>(count);
  }

  void take(SmallVector& other) noexcept {
    const bool on_heap = other.data_ != other.inline_data();
    data_ = on_heap ? std::exchange(other.data_, other.inline_data()) : inline_data();
    capacity_ = std::exchange(other.capacity_, kInline);
    size_ = std::exchange(other.size_, 0);
    for (uint32_t i = 0; !on_heap && i < size_; ++i) {
      std::construct_at(data_ + i, std::move(other.data_[i]));
      std::destroy_at(other.data_ + i);
    }
  }

  T* data_ = inline_data();
  uint32_t size_ = 0;
  uint32_t capacity_ = kInline;
  alignas(T) unsigned char buffer_[kInline * sizeof(T)];  // NOLINT(bugprone-sizeof-expression)
};

using DimVector = SmallVector<int64_t, 6>;

}  // namespace c10::inline sconce
