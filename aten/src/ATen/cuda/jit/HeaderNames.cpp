#include <ATen/cuda/jit/HeaderNames.h>

#include <optional>

namespace at::cuda::inline sconce::jit {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kBlanks = " \t\r\f\v";

std::string with_lines_joined(std::string_view source) {
  std::string joined;
  for (size_t at = 0; at < source.size(); ++at) {
    if (source[at] == '\\') {
      const size_t next = source.find_first_not_of(kBlanks, at + 1);
      if (next != kNowhere && source[next] == '\n') {
        at = next;
        continue;
      }
    }
    joined += source[at];
  }
  return joined;
}

std::string_view after(std::string_view text, size_t position, size_t length = 0) {
  return position == kNowhere ? std::string_view() : text.substr(position + length);
}

std::string_view after_blanks_and_comments(std::string_view text) {
  while (true) {
    text = after(text, text.find_first_not_of(kBlanks));
    if (!text.starts_with("/*")) return text;
    text = after(text, text.find("*/", 2), 2);
  }
}

std::string_view take_word(std::string_view& text) {
  text = after_blanks_and_comments(text);
  const std::string_view word =
      text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
  text = after_blanks_and_comments(text.substr(word.size()));
  return word;
}

// What lies within the quotes or angle brackets that `text` starts with.
std::optional<std::string> quoted_name(std::string_view text) {
  if (!text.starts_with('<') && !text.starts_with('"')) return std::nullopt;
  const size_t end = text.find_first_of(text[0] == '<' ? ">\n" : "\"\n", 1);
  if (end == kNowhere || text[end] == '\n') return std::nullopt;
  return std::string(text.substr(1, end - 1));
}

bool starts_a_line(std::string_view before) {
  before = before.substr(0, before.find_last_not_of(kBlanks) + 1);
  return before.empty() || before.ends_with('\n') || before.ends_with("*/") ||
         before == "\xef\xbb\xbf";  // A byte order mark.
}

bool probes_a_macro(std::string_view condition) {
  while (!(condition = after(condition, condition.find("__has_include"))).empty()) {
    take_word(condition);
    if (condition.starts_with('(') && !quoted_name(after_blanks_and_comments(condition.substr(1))))
      return true;
  }
  return false;
}

void read_directive(std::string_view text, HeaderNames& names) {
  const std::string_view directive = take_word(text);
  if (directive == "include" || directive == "include_next") {
    const std::optional<std::string> name = quoted_name(text);
    if (name) names.included.push_back(*name);
    names.computed |= !name;
  } else if (directive == "if" || directive == "elif" || directive == "define") {
    const std::string_view line = text.substr(0, text.find('\n'));
    for (size_t at = 0; at < line.size(); ++at) {
      if (const auto name = quoted_name(line.substr(at))) names.probed.push_back(*name);
    }
    names.computed |= directive != "define" && probes_a_macro(line);
  }
}

}  // namespace

HeaderNames header_names_in(std::string_view source) {
  const std::string joined = with_lines_joined(source);
  const std::string_view text = joined;
  HeaderNames names;
  for (const std::string_view hash : {"#", "%:"}) {
    for (size_t at = text.find(hash); at != kNowhere; at = text.find(hash, at + 1)) {
      if (starts_a_line(text.substr(0, at))) read_directive(text.substr(at + hash.size()), names);
    }
  }
  return names;
}

}  // namespace at::cuda::inline sconce::jit
