#include <torch/internal/stable_abi/Abi.h>

namespace torch::inline sconce::stable_abi {
namespace {

struct Failure {
  std::exception_ptr exception;
  const char* text = "";  // the exception's own
};
thread_local Failure last_failure;

}  // namespace

void keep_failure() noexcept {
  last_failure = {std::current_exception(), "an exception of an unknown type"};
  try {
    throw;
  } catch (const std::exception& error) {
    last_failure.text = error.what();
  } catch (...) {  // expected to have no text
  }
}

const char* last_failure_text() noexcept { return last_failure.text; }

void forget_failure() noexcept { last_failure = {}; }

// An extension may also recover from a bad status, and throw later for a reason of its own.
void rethrow_cause_of(const std::exception& report) {
  const Failure cause = std::exchange(last_failure, {});
  const std::string_view text = report.what();
  const auto mentions = [&](const char* part) { return text.find(part) != std::string_view::npos; };
  if (cause.exception && (mentions("API call failed") || mentions(cause.text)))
    std::rethrow_exception(cause.exception);
}

SCONCE_ABI const char* torch_exception_get_what() { return last_failure_text(); }
SCONCE_ABI const char* torch_exception_get_what_without_backtrace() { return last_failure_text(); }

SCONCE_ABI void aoti_torch_check(bool condition, const char* function, const char* file,
                                 uint32_t line, const char* message) {
  if (!condition) throw c10::Error({function, file, line}, message);
}

SCONCE_ABI void aoti_torch_warn(const char* function, const char* file, uint32_t line,
                                const char* message) {
  c10::warn({c10::UserWarning(), {function, file, line}, message, false});
}

}  // namespace torch::inline sconce::stable_abi
