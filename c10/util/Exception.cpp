#include <c10/util/Exception.h>

#include <fmt/format.h>

namespace c10::inline sconce {
namespace {

std::string attribute(const SourceLocation& location, const std::string& message) {
  const detail::OpCall& call = detail::current_op;
  if (call.op == nullptr) return fmt::format("{}\n  raised at {}", message, str(location));
  return fmt::format("{}: {}{}{}", call.op, message, detail::origin_line(detail::current_origin),
                     call.site.known() ? "\n  called at " + call.site.str() : "");
}

}  // namespace

Error::Error(SourceLocation location, std::string message)
    : message_(std::move(message)), what_(attribute(location, message_)) {}

Error::Error(std::string message) : message_(std::move(message)), what_(message_) {}

void Error::add_context(std::string line) {
  what_ += "\n  " + line;
  context_.push_back(std::move(line));
}

}  // namespace c10::inline sconce
