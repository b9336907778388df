#include <ATen/program/graph/Origin.h>

#include <algorithm>
#include <mutex>
#include <string>
#include <unordered_set>

namespace at::inline sconce::program {
namespace {

constexpr size_t kLongestPart = 200;
// A large model needs 100 KB.
constexpr size_t kMostBytesKept = 32 << 20;
constexpr size_t kNowhere = std::string_view::npos;

std::string printable(std::string_view text) {
  std::string shown(text.substr(0, kLongestPart));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text.size() > kLongestPart ? shown + "..." : shown;
}

std::string_view cut_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line.substr(std::min(line.find_first_not_of(' '), line.size()));
}

bool is_pytorchs_own(std::string_view path) {
  return path.starts_with("torch/") || path.find("-packages/torch/") != kNowhere ||
         path.find("-packages\\torch\\") != kNowhere || path.find("/torch/nn/") != kNowhere;
}

// The innermost frame of the model's own code. Each reads: File "PATH", line N, in NAME \n SOURCE
std::string python_line(std::string_view trace) {
  constexpr std::string_view kStart = "File \"";
  constexpr std::string_view kMiddle = "\", line ";
  std::string best;
  bool best_is_own = false;
  while (!trace.empty()) {
    const std::string_view line = cut_line(trace);
    const size_t middle = line.rfind(kMiddle);
    if (!line.starts_with(kStart) || middle == kNowhere || middle < kStart.size()) continue;
    const std::string_view path = line.substr(kStart.size(), middle - kStart.size());
    const bool is_generated =
        path.starts_with("<eval_with_key") || path.ends_with("torch/fx/passes/runtime_assert.py");
    if (is_generated || (best_is_own && is_pytorchs_own(path))) continue;
    best_is_own = !is_pytorchs_own(path);
    const std::string_view number = line.substr(middle + kMiddle.size());
    best = printable(path.substr(path.find_last_of("/\\") + 1)) + ':' +
           printable(number.substr(0, number.find(',')));
    std::string_view rest = trace;
    const std::string_view source = cut_line(rest);
    if (!source.empty() && !source.starts_with(kStart)) best += ": " + printable(source);
  }
  return best;
}

const char* kept(std::string text) {
  static std::mutex mutex;
  static auto* const texts = new std::unordered_set<std::string>;
  static size_t bytes = 0;
  const std::scoped_lock lock(mutex);
  if (const auto found = texts->find(text); found != texts->end()) return found->c_str();
  if (bytes > kMostBytesKept) return "in an exported program";
  bytes += text.size() + sizeof(std::string);
  return texts->insert(std::move(text)).first->c_str();
}

}  // namespace

// The stack ends in ";KEY,PATH,CLASS".
std::string module_path(std::string_view stack) {
  stack = stack.substr(stack.rfind(';') + 1);
  const size_t end = stack.rfind(',');
  if (end == kNowhere) return {};
  stack = stack.substr(0, end);
  stack = stack.substr(stack.rfind(',') + 1);
  // So PyTorch marks the nodes that it adds itself.
  return stack == "_empty_nn_module_stack_from_metadata_hook" ? "" : printable(stack);
}

const char* origin_of(std::string_view stack_trace, const std::string& module) {
  const std::string line = python_line(stack_trace);
  if (line.empty()) return module.empty() ? nullptr : kept("in " + module);
  return kept((module.empty() ? "at " : "in " + module + ", at ") + line);
}

}  // namespace at::inline sconce::program
