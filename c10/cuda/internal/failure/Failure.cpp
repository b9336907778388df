#include <c10/cuda/internal/failure/Failure.h>

#include <c10/cuda/CUDAErrors.h>
#include <c10/cuda/CUDAHealth.h>
#include <c10/cuda/internal/launch/LaunchMemory.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

namespace c10::cuda::inline sconce::detail {
namespace {

struct SiteText {
  std::string condition = "(text unavailable)";
  std::string value_names;
  std::string file;
  std::string function;
};

SiteText fetch_site(const Failure& failure) {
  const AssertionSite& site = failure.record.site;
  if (site.text == nullptr) return {};
  const int device = failure.lane->device();
  const std::string text = fetch_device_text(device, site.text, site.text_size);
  const std::string function = fetch_device_text(device, site.function, site.function_size);
  if (text.empty()) return {};
  SiteText result;
  size_t start = 0;
  for (std::string* field : {&result.condition, &result.value_names, &result.file}) {
    const size_t end = std::min(text.find('\0', start), text.size());
    *field = text.substr(start, end - start);
    start = std::min(end + 1, text.size());
  }
  result.function = function.substr(0, function.find('\0'));
  return result;
}

std::string format_values(const AssertionRecord& record) {
  std::vector<std::string> values;
  for (int i = 0; i < kMaxReportedValues && record.types[i] != ValueType::Absent; ++i) {
    const Word bits = record.values[i];
    values.push_back(
        record.types[i] == ValueType::Floating ? fmt::to_string(std::bit_cast<double>(bits))
        : record.types[i] == ValueType::Signed ? fmt::to_string(static_cast<int64_t>(bits))
                                               : fmt::to_string(bits));
  }
  return fmt::to_string(fmt::join(values, ", "));
}

std::string what_failed(const Failure& failure, const SiteText& site) {
  const AssertionRecord& record = failure.record;
  if (record.kind == FailureKind::DivisionByZero)
    return "ZeroDivisionError: integer division by zero";
  if (failure.describe != nullptr) {
    const DimVector values(std::begin(record.values), std::end(record.values));
    return failure.describe(values, failure.notes);
  }
  std::string text = fmt::format("assertion `{}` failed", site.condition);
  if (const std::string values = format_values(record); !values.empty()) {
    text += fmt::format(" with {} = {}", site.value_names.empty() ? "values" : site.value_names,
                        values);
  }
  return text;
}

std::array<int32_t, 3> to_array(const unsigned (&xyz)[3]) {
  return {static_cast<int32_t>(xyz[0]), static_cast<int32_t>(xyz[1]), static_cast<int32_t>(xyz[2])};
}

}  // namespace

std::string Failure::message() const {
  const SiteText site = fetch_site(*this);
  std::string text = fmt::format("{}: {}", launch.op != nullptr ? launch.op : launch.kernel,
                                 what_failed(*this, site));
  if (record.site.text != nullptr) {
    text += fmt::format("\n  asserted at {}:{} in {}(), kernel {}", site.file, record.site.line,
                        site.function, launch.kernel);
  }
  text += c10::detail::origin_line(launch.origin);
  text += fmt::format("\n  {}; cuda:{}, stream {}, block ({}), thread ({})", launch.where(),
                      lane->device(), lane->stream().id(), fmt::join(record.block, ","),
                      fmt::join(record.thread, ","));
  if (replay) text += "\n  in a graph replayed at " + replay->launch_site.str();
  if (health().ok()) text += "\n  The device is still usable.";
  if (!stack_trace.empty()) text += "\n  Stack at the launch:\n" + stack_trace;
  return text;
}

std::exception_ptr Failure::exception() const {
  switch (record.kind) {
    case FailureKind::Index:
      return std::make_exception_ptr(IndexError(Error(message()), rows));
    case FailureKind::DivisionByZero:
      return std::make_exception_ptr(Error(message()));
    case FailureKind::Collective:
      return std::make_exception_ptr(DistBackendError(message()));
    default:
      return std::make_exception_ptr(DeviceAssertionError(message()));
  }
}

DeviceAssertionData Failure::data(bool delivered) const {
  const SiteText site = fetch_site(*this);
  return {what_failed(*this, site),
          site.file,
          site.function,
          static_cast<int>(record.site.line),
          id,
          to_array(record.block),
          to_array(record.thread),
          public_info(*lane, id, launch, stack_trace),
          delivered};
}

CUDAKernelLaunchInfo public_info(const Lane& lane, uint64_t id, const LaunchInfo& info,
                                 std::string stack_trace) {
  const CallSite site = info.op_site.known() ? info.op_site : info.launch_site;
  return {
      site.file(),   site.function(),    site.line(), std::move(stack_trace),           info.kernel,
      lane.device(), lane.stream().id(), id,          info.op != nullptr ? info.op : ""};
}

}  // namespace c10::cuda::inline sconce::detail
