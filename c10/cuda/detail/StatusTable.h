#pragma once

// How a library tells the one cold path what its statuses mean.

#include <c10/cuda/CUDAErrors.h>

#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace c10::cuda::inline sconce {

enum class StatusKind : uint8_t {
  Recoverable,  // unless a probe finds the context lost
  OutOfMemory,
  Unavailable,  // no usable driver or device: nothing was lost, and nothing will work
  Shutdown,     // the process is exiting
  Sticky,       // the context is lost
};

struct StatusInfo {
  int32_t code;
  const char* name;
  const char* text;
  const char* advice = "";  // usual causes and what to do
  StatusKind kind = StatusKind::Recoverable;
};

struct C10_API StatusTable {
  const char* library;
  bool uses_device;
  void (*throw_error)(std::string message, CUDAErrorReport report);
  std::span<const StatusInfo> rows;

  // Null for an unknown code.
  const StatusInfo* find(int32_t code) const noexcept;
};

// One failure in its library's terms.
struct C10_API Diagnosis {
  // Filled from the table's row, if there is one.
  Diagnosis(const StatusTable& status_table, int32_t status_code);

  const StatusTable* table;
  int32_t code;
  StatusKind kind = StatusKind::Recoverable;
  std::string name;
  std::string text;
  std::string reason;
  std::string remedy;
};

// Specialised for each status type, with
//   static bool failed(Status);          inline: all that a successful check runs
//   static bool is_out_of_memory(Status);
//   static Diagnosis diagnose(Status);   also clears whatever the library remembers of the failure
template <class Status>
struct StatusTraits;

template <class Status>
concept VendorStatus = requires(Status status) { StatusTraits<Status>::diagnose(status); };

namespace detail {

// The common case: an enumeration whose zero is success.
template <class Status>
struct C10_API EnumStatus{
    C10_ALWAYS_INLINE static bool failed(Status status) noexcept {return status != Status{};
}  // namespace detail

static bool is_out_of_memory(Status status) noexcept {
  const StatusInfo* info = StatusTraits<Status>::table().find(static_cast<int32_t>(status));
  return info != nullptr && info->kind == StatusKind::OutOfMemory;
}
};  // namespace c10::cuda::inline sconce

template <class ErrorType>
[[noreturn]] void throw_as(std::string message, CUDAErrorReport report) {
  throw ErrorType(std::move(message), std::move(report));
}

}  // namespace detail
}  // namespace c10::cuda::inline sconce
