#include <c10/util/Warning.h>

#include <cstdio>

namespace c10::inline sconce {
namespace {

thread_local WarningHandler* thread_handler = nullptr;

}  // namespace

std::ostream& operator<<(std::ostream& out, const SourceLocation& location) {
  const std::string_view path = location.file;
  return out << path.substr(path.rfind('/') + 1) << ':' << location.line << " in "
             << location.function << "()";
}

void WarningHandler::process(const Warning& warning) {
  const std::string line = str("Warning: ", warning.msg(), " (", warning.source_location(), ")\n");
  std::fputs(line.c_str(), stderr);
}

void warn(const Warning& warning) { WarningUtils::get_warning_handler()->process(warning); }

void WarningUtils::set_warning_handler(WarningHandler* handler) noexcept {
  thread_handler = handler;
}

WarningHandler* WarningUtils::get_warning_handler() noexcept {
  // Never destroyed: static destructors may warn.
  static union Immortal {
    WarningHandler handler{};
    ~Immortal() {}  // NOLINT(modernize-use-equals-default): a default one would be deleted
  } fallback;
  return thread_handler != nullptr ? thread_handler : &fallback.handler;
}

}  // namespace c10::inline sconce
