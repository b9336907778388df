#pragma once

#include <c10/macros/Macros.h>

#include <exception>
#include <type_traits>
#include <utility>

namespace c10::detail::inline sconce {

enum class RunOn : uint8_t { Exit, Failure, Success };

template <class Action, RunOn kWhen>
class [[nodiscard]] ScopeGuard {
 public:
  explicit ScopeGuard(Action action) : action_(std::move(action)) {}
  ScopeGuard(const ScopeGuard&) = delete;
  ScopeGuard& operator=(const ScopeGuard&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): only a success action may throw
  ~ScopeGuard() noexcept(kWhen != RunOn::Success) {
    if (!armed_) return;
    if constexpr (kWhen != RunOn::Exit) {
      const bool failing = std::uncaught_exceptions() > exceptions_;
      if (failing != (kWhen == RunOn::Failure)) return;
    }
    action_();
  }

  /// Cancels the action.
  void release() noexcept { armed_ = false; }

 private:
  Action action_;
  int exceptions_ = kWhen == RunOn::Exit ? 0 : std::uncaught_exceptions();
  bool armed_ = true;
};

}  // namespace c10::detail::inline sconce

namespace c10::inline sconce {

/// Runs `action` when the scope ends.
template <class Action>
auto make_scope_exit(Action action) {
  return detail::ScopeGuard<Action, detail::RunOn::Exit>(std::move(action));
}

/// Runs `action` when an exception leaves the scope.
template <class Action>
auto make_scope_fail(Action action) {
  return detail::ScopeGuard<Action, detail::RunOn::Failure>(std::move(action));
}

/// Runs `action`, which may throw, when the scope ends without an exception.
template <class Action>
auto make_scope_success(Action action) {
  return detail::ScopeGuard<Action, detail::RunOn::Success>(std::move(action));
}

}  // namespace c10::inline sconce
