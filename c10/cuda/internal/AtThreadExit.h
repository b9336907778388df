#pragma once

#include <pthread.h>

namespace c10::inline sconce::cuda::detail {

// Calls kRelease(value) when this thread ends, after its thread_local destructors, which may still
// launch. A later call on the same thread replaces the value.
template <void (*kRelease)(void*)>
void at_thread_exit(void* value) noexcept {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, kRelease);
    return created;
  }();
  pthread_setspecific(key, value);
}

}  // namespace c10::inline sconce::cuda::detail
