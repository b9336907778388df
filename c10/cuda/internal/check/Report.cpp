#include <c10/cuda/internal/check/Report.h>

#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/util/CallSite.h>

#include <fmt/format.h>

#include <mutex>
#include <string_view>

namespace c10::inline sconce {

CUDAError::CUDAError(std::string message, CUDAErrorReport report)
    : AcceleratorError(report.code, std::move(message)),
      report_(std::make_shared<CUDAErrorReport>(std::move(report))) {}

CUDAOutOfMemoryError::CUDAOutOfMemoryError(std::string message, CUDAErrorReport report)
    : OutOfMemoryError(std::move(message)),
      report_(std::make_shared<CUDAErrorReport>(std::move(report))) {}

NCCLError::NCCLError(std::string message, CUDAErrorReport report)
    : DistBackendError(std::move(message)),
      report_(std::make_shared<CUDAErrorReport>(std::move(report))) {}

const CUDAErrorReport& report_of(const Error& error) {
  if (const auto* const usual = dynamic_cast<const CUDAError*>(&error)) return usual->report();
  if (const auto* const nccl = dynamic_cast<const NCCLError*>(&error)) return nccl->report();
  return dynamic_cast<const CUDAOutOfMemoryError&>(error).report();
}

}  // namespace c10::inline sconce

namespace c10::cuda::inline sconce::detail {

namespace {

std::string_view without_final_newlines(std::string_view text) {
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

// Older lines are about failures that someone ignored.
std::string_view last_lines(std::string_view text, int count) {
  size_t start = text.size();
  while (count-- > 0 && start != std::string_view::npos && start > 0) {
    start = text.rfind('\n', start - 1);
  }
  return start == std::string_view::npos || text.empty() ? text : text.substr(start + 1);
}

void add_lines(std::string& message, std::string_view label, std::string_view text,
               std::string_view indent = "    ") {
  if (text.empty()) return;
  message += "\n  ";
  message += label;
  for (const char c : without_final_newlines(text)) {
    message += c;
    if (c == '\n') message += indent;
  }
}

std::string heading(const CUDAErrorReport& report) {
  // "CUDA error: " is what people who know PyTorch search their logs for.
  const std::string_view library =
      report.library == "CUDA runtime" ? "CUDA" : std::string_view(report.library);
  const std::string code =
      report.name.empty() ? "" : fmt::format(" ({}, {})", report.name, report.code);
  // An op that runs into a lost context has only noticed the fault.
  const std::string blamed = report.op.empty() || report.fatal ? "" : report.op + ": ";
  return fmt::format("{}{} error: {}{}", blamed, library, report.text, code);
}

}  // namespace

std::string drain_driver_log() {
  constexpr size_t kLargestLog = 25600;
  constexpr int kLinesKept = 4;
  if (!DriverAPI::library.is_running()) return {};
  static std::mutex mutex;
  static CUlogIterator position = 0;
  std::string log(kLargestLog, '\0');
  size_t size = log.size();
  const std::lock_guard lock(mutex);
  if (driver().cuLogsDumpToMemory(&position, log.data(), &size, 0) != CUDA_SUCCESS) return {};
  log.resize(std::min(size, log.find('\0')));
  return std::string(last_lines(without_final_newlines(log), kLinesKept));
}

std::string format_report(const CUDAErrorReport& report) {
  std::string message = heading(report);
  add_lines(message, "", report.context);
  add_lines(message, "", report.reason);
  add_lines(message, "first fault: ", report.first_fault);
  add_lines(message, "", report.suspects, "  ");
  add_lines(message, "", report.remedy);
  if (report.fatal) add_lines(message, "noticed later, by ", report.op);
  add_lines(message, "operands: ", report.operands);
  add_lines(message, "", report.origin);
  add_lines(message, "called at ", report.called_at);
  add_lines(message, "expression: ", report.expression);
  add_lines(message, "checked at ",
            fmt::format("{}:{} in {}{}", report.file, report.line, report.function,
                        report.device < 0 ? "" : fmt::format("; cuda:{}", report.device)));
  add_lines(message, "driver log: ", report.driver_log);
  if (report.fatal) add_lines(message, "", "The CUDA context is lost: restart the process.");
  return message;
}

// GCC writes "... [with auto F = &ns::Table::name; ...]", and Clang "... [F = &name]".
std::string name_of_called(const char* pretty_function) {
  std::string_view name = pretty_function;
  name.remove_prefix(name.find("F = ") + 4);
  name = name.substr(0, name.find_first_of(";]<"));
  return std::string(name.substr(name.find_last_of("&:") + 1));
}

}  // namespace c10::cuda::inline sconce::detail
