#pragma once

#include <c10/macros/Macros.h>
#include <c10/util/StringUtil.h>

#include <string>

namespace c10::inline sconce {

struct SourceLocation {
  const char* function;
  const char* file;
  uint32_t line;
};

C10_API std::ostream& operator<<(std::ostream& out, const SourceLocation& location);

class Warning {
 public:
  struct UserWarning {};

  Warning(UserWarning /*type*/, SourceLocation location, std::string message, bool verbatim)
      : location_(location), message_(std::move(message)), verbatim_(verbatim) {}

  const SourceLocation& source_location() const noexcept { return location_; }
  const std::string& msg() const noexcept { return message_; }
  bool verbatim() const noexcept { return verbatim_; }

 private:
  SourceLocation location_;
  std::string message_;
  bool verbatim_;
};
using UserWarning = Warning::UserWarning;

/// Receives a thread's warnings. The default one writes them to standard error.
class C10_API WarningHandler {
 public:
  virtual ~WarningHandler() = default;
  virtual void process(const Warning& warning);
};

C10_API void warn(const Warning& warning);

namespace WarningUtils {

/// Applies to the calling thread. Null restores the default.
C10_API void set_warning_handler(WarningHandler* handler) noexcept;
C10_API WarningHandler* get_warning_handler() noexcept;

class WarningHandlerGuard {
 public:
  explicit WarningHandlerGuard(WarningHandler* handler) : previous_(get_warning_handler()) {
    set_warning_handler(handler);
  }
  WarningHandlerGuard(const WarningHandlerGuard&) = delete;
  WarningHandlerGuard& operator=(const WarningHandlerGuard&) = delete;
  ~WarningHandlerGuard() { set_warning_handler(previous_); }

 private:
  WarningHandler* previous_;
};

}  // namespace WarningUtils
}  // namespace c10::inline sconce

#define SCONCE_HERE (::c10::SourceLocation{__func__, __FILE__, __LINE__})

#define TORCH_WARN(...) \
  ::c10::warn(::c10::Warning(::c10::UserWarning(), SCONCE_HERE, ::c10::str(__VA_ARGS__), false))

#define TORCH_WARN_ONCE(...)                                                  \
  [[maybe_unused]] static const bool C10_ANONYMOUS_VARIABLE(sconce_warned_) = \
      (TORCH_WARN(__VA_ARGS__), true)
