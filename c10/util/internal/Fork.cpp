#include <c10/util/internal/Fork.h>

#include <pthread.h>

namespace c10::detail::inline sconce {
namespace {

// Written only in a new child, which has one thread.
uint32_t generation = 0;
[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

uint32_t fork_generation() noexcept { return generation; }

}  // namespace c10::detail::inline sconce
