#pragma once

#include <c10/macros/Macros.h>

#include <pthread.h>

#include <utility>

namespace c10::detail::inline sconce {

/// Calls kRelease(value) when this thread ends, after its thread_local destructors, which may still
/// run ops. A later call on the same thread replaces the value.
template <void (*kRelease)(void*)>
void at_thread_exit(void* value) noexcept {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, kRelease);
    return created;
  }();
  pthread_setspecific(key, value);
}

/// One T for each thread that asks, reached by a single load.
template <class T>
class PerThread {
 public:
  static T* if_made() noexcept { return object_; }
  static T& get() { return C10_LIKELY(object_ != nullptr) ? *object_ : make(); }
  static void reset(void* /*unused*/ = nullptr) noexcept { delete std::exchange(object_, nullptr); }

 private:
  static C10_NOINLINE T& make() {
    object_ = new T;
    at_thread_exit<reset>(object_);
    return *object_;
  }

  static inline SCONCE_THREAD_LOCAL T* object_ = nullptr;
};

}  // namespace c10::detail::inline sconce
