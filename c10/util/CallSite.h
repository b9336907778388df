#pragma once

#include <c10/macros/Macros.h>

#include <source_location>
#include <string>

namespace c10::inline sconce {

/// The caller's file, line and function, captured by a defaulted parameter. One pointer wide.
class C10_API CallSite {
 public:
  constexpr CallSite(std::source_location location = std::source_location::current()) noexcept
      : location_(location) {}

  static constexpr CallSite unknown() noexcept { return {std::source_location()}; }

  constexpr bool known() const noexcept { return line() != 0; }
  constexpr const char* file() const noexcept { return location_.file_name(); }
  constexpr uint32_t line() const noexcept { return location_.line(); }
  constexpr const char* function() const noexcept { return location_.function_name(); }

  /// "serve.cpp:88 in handle()".
  std::string str() const;

 private:
  std::source_location location_;
};

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

/// The outermost operator that a thread is running. Ops that it calls in turn leave this alone.
struct OpCall {
  const char* op = nullptr;  ///< Null between ops. The text is never freed.
  CallSite site = CallSite::unknown();
  const void* arguments = nullptr;
  std::string (*describe)(const void* arguments) = nullptr;

  /// "float[2, 3] on cuda:0, ...". Only valid while the op runs.
  std::string operands() const { return describe != nullptr ? describe(arguments) : std::string(); }
};

C10_API extern SCONCE_THREAD_LOCAL OpCall current_op;

/// Where an exported model calls that op: "in encoder.norm, at model.py:12: x = self.norm(x)". Null
/// outside a model. The text is never freed.
C10_API extern SCONCE_THREAD_LOCAL const char* current_origin;

/// An origin as a further line of a message. Empty for null.
inline std::string origin_line(const char* origin) {
  return origin != nullptr ? std::string("\n  ") + origin : std::string();
}

}  // namespace c10::detail::inline sconce
