// The one cold path. It calls the driver unchecked, so that it cannot recurse.

#include <c10/cuda/detail/CUDACheck.h>

#include <c10/cuda/CUDAHealth.h>
#include <c10/cuda/CUDAMacros.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/detail/CUDARuntimeCheck.h>
#include <c10/cuda/detail/CaptureMode.h>
#include <c10/cuda/internal/check/Report.h>
#include <c10/cuda/internal/check/Upcalls.h>
#include <c10/util/CallSite.h>
#include <c10/util/internal/Fork.h>

#include <fmt/format.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <vector>

namespace c10::cuda::inline sconce {
namespace detail {
namespace {

constinit std::atomic<const CUDAFatalError*> first_fatal_error{nullptr};

bool is_sticky(CUresult status) {
  const StatusInfo* info = StatusTraits<CUresult>::table().find(status);
  return info != nullptr && info->kind == StatusKind::Sticky;
}

// The status that a lost context gives to every call; success if it is alive or there is none.
// A stream of its own, and relaxed mode, keep the question from disturbing any capture.
CUresult probe_context() {
  CUcontext context = nullptr;
  if (driver().cuCtxGetCurrent(&context) != CUDA_SUCCESS || context == nullptr) return CUDA_SUCCESS;
  const RelaxedCaptureMode relaxed;
  CUstream stream = nullptr;
  CUresult status = driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  if (status == CUDA_SUCCESS) {
    status = driver().cuStreamQuery(stream);
    driver().cuStreamDestroy(stream);
  }
  // These three are sticky or not, case by case. Coming from an idle stream, they are.
  const bool came_back = status == CUDA_ERROR_ECC_UNCORRECTABLE ||
                         status == CUDA_ERROR_NVLINK_UNCORRECTABLE || status == CUDA_ERROR_UNKNOWN;
  return is_sticky(status) || came_back ? status : CUDA_SUCCESS;
}

int device_of_thread() {
  CUcontext context = nullptr;
  CUdevice device = -1;
  if (DriverAPI::library.is_running() && driver().cuCtxGetCurrent(&context) == CUDA_SUCCESS &&
      context != nullptr) {
    driver().cuCtxGetDevice(&device);
  }
  return device;
}

void add_line(std::string& text, std::string_view line) {
  if (!text.empty()) text += '\n';
  text += line;
}

// A library that cannot start rarely knows why, and the driver's loader does.
void explain_unavailable(Diagnosis& diagnosis) {
  if (const VendorLibrary::Problem* problem = DriverAPI::library.problem()) {
    add_line(diagnosis.reason, problem->text);
    diagnosis.remedy = problem->remedy;
  }
}

// Decides whether the context is lost, even if this library's status does not say so.
bool has_lost_context(Diagnosis& diagnosis) {
  if (diagnosis.kind == StatusKind::Sticky) return true;
  if (diagnosis.kind == StatusKind::Shutdown || !DriverAPI::library.is_running()) return false;
  if (health().ok()) {
    const CUresult status = probe_context();
    if (status == CUDA_SUCCESS) return false;
    const Diagnosis cause = StatusTraits<CUresult>::diagnose(status);
    add_line(diagnosis.reason, fmt::format("caused by an earlier fault: {} ({}, {})", cause.text,
                                           cause.name, cause.code));
    diagnosis.remedy = cause.remedy;
  } else {
    diagnosis.remedy.clear();
  }
  return true;
}

// Only the first fatal error names suspects. Later ones cite it.
void complete_fatal(CUDAErrorReport& report) {
  const CUDAFatalError* first = first_fatal_error.load();
  if (first == nullptr) {
    report.suspects = describe_running_launches(std::max(report.device, 0));
    auto error = std::make_unique<CUDAFatalError>(format_report(report), report);
    if (first_fatal_error.compare_exchange_strong(first, error.get())) {
      static_cast<void>(error.release());  // NOLINT(bugprone-unused-return-value): health() has it
      return;
    }
  }
  const CUDAErrorReport& fault = first->report();
  report.suspects = fault.suspects;
  report.first_fault =
      fmt::format("{} ({}), noticed at {}:{}", fault.text, fault.name, fault.file, fault.line);
  if (!fault.reason.empty()) add_line(report.first_fault, fault.reason);
}

CUDAErrorReport investigate(Diagnosis diagnosis, const CheckSite& site, std::string_view context) {
  CUDAErrorReport report;
  if (diagnosis.table->uses_device) {
    // A caller who has used only the runtime may not have loaded the driver's table yet.
    if (diagnosis.kind != StatusKind::Shutdown) DriverAPI::library.problem();
    if (diagnosis.kind == StatusKind::Unavailable) explain_unavailable(diagnosis);
    report.driver_log = drain_driver_log();
    report.device = device_of_thread();
    report.fatal = has_lost_context(diagnosis);
    if (diagnosis.kind == StatusKind::OutOfMemory && !report.fatal && report.device >= 0 &&
        report.device < C10_COMPILE_TIME_MAX_GPUS) {
      release_cached_memory();
      add_line(diagnosis.reason, describe_memory(static_cast<DeviceIndex>(report.device)));
    }
    drain_driver_log();  // of what the probe caused
  }
  report.library = diagnosis.table->library;
  report.code = diagnosis.code;
  report.name = std::move(diagnosis.name);
  report.text = std::move(diagnosis.text);
  report.reason = std::move(diagnosis.reason);
  report.remedy = std::move(diagnosis.remedy);
  report.context = context;
  report.expression = site.expression;
  report.file = site.file;
  report.line = site.line;
  report.function = site.function;
  if (const c10::detail::OpCall& call = c10::detail::current_op; call.op != nullptr) {
    report.op = call.op;
    report.operands = call.operands();
    if (c10::detail::current_origin != nullptr) report.origin = c10::detail::current_origin;
    if (call.site.known()) report.called_at = call.site.str();
  }
  if (report.fatal) complete_fatal(report);
  return report;
}

}  // namespace

void raise(Diagnosis diagnosis, const CheckSite& site, std::string_view context) {
  const StatusTable& table = *diagnosis.table;
  const bool out_of_memory = diagnosis.kind == StatusKind::OutOfMemory;
  CUDAErrorReport report = investigate(std::move(diagnosis), site, context);
  std::string message = format_report(report);
  if (report.fatal) throw CUDAFatalError(std::move(message), std::move(report));
  if (out_of_memory) throw CUDAOutOfMemoryError(std::move(message), std::move(report));
  table.throw_error(std::move(message), std::move(report));
  std::abort();
}

void raise_as_warning(Diagnosis diagnosis, const CheckSite& site,
                      std::string_view context) noexcept {
  const bool is_forked =
      diagnosis.kind == StatusKind::Unavailable && c10::detail::fork_generation() > 0;
  const bool is_old_news = !health().ok() && diagnosis.kind == StatusKind::Sticky;
  if (diagnosis.kind == StatusKind::Shutdown || is_forked || is_old_news) return;
  try {
    const CUDAErrorReport report = investigate(std::move(diagnosis), site, context);
    c10::warn({UserWarning(), {site.function, site.file, site.line}, format_report(report), false});
  } catch (...) {  // NOLINT(bugprone-empty-catch): a destructor may be calling
  }
}

void raise_as_abort(Diagnosis diagnosis, const CheckSite& site) noexcept {
  const std::string message = format_report(investigate(std::move(diagnosis), site, {})) + '\n';
  std::fputs(message.c_str(), stderr);
  std::abort();
}

void dismiss(const Diagnosis& diagnosis, const CheckSite& site) noexcept {
  if (diagnosis.kind == StatusKind::Sticky && health().ok()) {
    investigate(diagnosis, site, {});  // so that health() knows
  } else if (diagnosis.table->uses_device && diagnosis.code != CUDA_ERROR_NOT_READY) {
    drain_driver_log();
  }
}

void forget_false_alarm() noexcept {
  const CUDAFatalError* error = first_fatal_error.load();
  if (error == nullptr || probe_context() != CUDA_SUCCESS) return;
  // Kept reachable: someone may still hold what health() returned.
  static auto& forgotten = *new std::vector<const CUDAFatalError*>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  forgotten.push_back(first_fatal_error.exchange(nullptr));
}

}  // namespace detail

Health health() noexcept {
  return Health(detail::first_fatal_error.load(std::memory_order_acquire));
}

void c10_cuda_check_implementation(int32_t err, const char* filename, const char* function_name,
                                   uint32_t line_number, bool include_device_assertions,
                                   const char* expression, std::string_view context,
                                   detail::CallersRuntime runtime) {
  if (err != cudaSuccess) {
    detail::raise(detail::diagnose_runtime(static_cast<cudaError_t>(err), runtime),
                  {expression, filename, function_name, line_number}, context);
  }
  if (include_device_assertions) detail::deliver_pending_failure();
}

}  // namespace c10::cuda::inline sconce
