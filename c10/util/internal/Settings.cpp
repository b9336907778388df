#include <c10/util/internal/Settings.h>

#include <c10/util/Warning.h>

#include <charconv>
#include <cstdlib>
#include <string_view>

namespace c10::detail::inline sconce {
namespace {

std::string_view text(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

uint32_t number(const char* name, uint32_t fallback) {
  const std::string_view value = text(name);
  if (value.empty()) return fallback;
  uint32_t parsed = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), parsed);
  if (error == std::errc() && end == value.end()) return parsed;
  TORCH_WARN(name, " must be a whole number, not '", value, "'; using ", fallback);
  return fallback;
}

bool flag(const char* name) { return number(name, 0) != 0; }

std::string cache_dir() {
  if (const auto chosen = text("SCONCE_CACHE_DIR"); !chosen.empty()) return std::string(chosen);
  if (const auto xdg = text("XDG_CACHE_HOME"); xdg.starts_with('/')) return str(xdg, "/sconce");
  if (const auto home = text("HOME"); !home.empty()) return str(home, "/.cache/sconce");
  return {};
}

}  // namespace

const Settings& settings() {
  // Never destroyed: ops may run in static destructors.
  static const Settings& values = *new Settings{
      .launch_blocking = flag("SCONCE_LAUNCH_BLOCKING"),
      .launch_stack_traces = flag("SCONCE_LAUNCH_STACK_TRACES"),
      .trace = flag("SCONCE_TRACE"),
      .nvtx = flag("SCONCE_NVTX"),
      .check_finite = flag("SCONCE_CHECK_FINITE"),
      .no_memory_caching = flag("SCONCE_NO_MEMORY_CACHING"),
      .log_plans = flag("SCONCE_LOG_PLANS"),
      .wait_for_kernels = flag("SCONCE_WAIT_FOR_KERNELS"),
      .general_kernels = flag("SCONCE_GENERAL_KERNELS"),
      .cache_dir = cache_dir(),
      .cache_bytes = uint64_t{number("SCONCE_CACHE_MB", 512)} << 20,
  };
  return values;
}

}  // namespace c10::detail::inline sconce
