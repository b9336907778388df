#pragma once

#include <c10/macros/Macros.h>

#include <atomic>
#include <concepts>
#include <utility>

namespace c10::inline sconce {

/// The base of objects that count their own references. A new one holds one reference.
class intrusive_ptr_target {
 public:
  intrusive_ptr_target(const intrusive_ptr_target&) = delete;
  intrusive_ptr_target& operator=(const intrusive_ptr_target&) = delete;

  void retain_reference() const noexcept { count_.fetch_add(1, std::memory_order_relaxed); }

  /// The same without a locked instruction, for the only holder, while no other thread can reach
  /// it.
  void retain_first_copy() const noexcept { count_.store(2, std::memory_order_relaxed); }

  /// True when that was the last reference. A sole owner skips the locked instruction.
  bool drop_reference() const noexcept {
    return use_count() == 1 || count_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

  uint32_t use_count() const noexcept { return count_.load(std::memory_order_acquire); }

 protected:
  constexpr intrusive_ptr_target() = default;
  ~intrusive_ptr_target() = default;

 private:
  mutable std::atomic<uint32_t> count_{1};
};

template <class T>
class intrusive_ptr {
 public:
  constexpr intrusive_ptr() noexcept = default;
  constexpr intrusive_ptr(std::nullptr_t) noexcept {}
  intrusive_ptr(const intrusive_ptr& other) noexcept : target_(other.target_) {
    if (target_ != nullptr) target_->retain_reference();
  }
  intrusive_ptr(intrusive_ptr&& other) noexcept : target_(other.release()) {}
  template <class Derived>
    requires(!std::same_as<Derived, T> && std::convertible_to<Derived*, T*>)
  intrusive_ptr(intrusive_ptr<Derived> other) noexcept : target_(other.release()) {
    static_assert(std::has_virtual_destructor_v<T>);
  }
  intrusive_ptr& operator=(intrusive_ptr other) noexcept {
    std::swap(target_, other.target_);
    return *this;
  }
  ~intrusive_ptr() {
    if (target_ != nullptr && target_->drop_reference()) delete target_;
  }

  /// Takes over a reference that the caller holds.
  static intrusive_ptr reclaim(T* target) noexcept {
    intrusive_ptr owner;
    owner.target_ = target;
    return owner;
  }
  /// Adds a reference to an object that something else keeps alive.
  static intrusive_ptr reclaim_copy(T* target) noexcept {
    if (target != nullptr) target->retain_reference();
    return reclaim(target);
  }
  /// Hands the reference to the caller.
  T* release() noexcept { return std::exchange(target_, nullptr); }
  void reset() noexcept { *this = nullptr; }

  T* get() const noexcept { return target_; }
  T* operator->() const noexcept { return target_; }
  T& operator*() const noexcept { return *target_; }
  explicit operator bool() const noexcept { return target_ != nullptr; }
  uint32_t use_count() const noexcept { return target_ != nullptr ? target_->use_count() : 0; }
  bool operator==(const intrusive_ptr&) const = default;

 private:
  T* target_ = nullptr;
};

template <class T, class... Args>
intrusive_ptr<T> make_intrusive(Args&&... args) {
  return intrusive_ptr<T>::reclaim(new T(std::forward<Args>(args)...));
}

}  // namespace c10::inline sconce
