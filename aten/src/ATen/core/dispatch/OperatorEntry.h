#pragma once

#include <ATen/core/boxing/KernelFunction.h>
#include <ATen/core/function_schema.h>
#include <c10/core/detail/TicketFlow.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

namespace c10::detail::inline sconce {

inline constexpr size_t kNumRuntimeKeys = static_cast<size_t>(DispatchKey::Undefined) + 1;

/// A kernel as a table holds it. Never freed, since a call may still be using a replaced one.
struct RegisteredKernel {
  /// Equal to a caller's interned signature when `kernel.function` can be called directly.
  const void* direct_signature;
  KernelFunction kernel;
  std::string origin;  ///< "file:line"
};

/// The modes that environment variables switch on for every thread.
TORCH_API extern DispatchKeySet process_keys;

/// All that a call reads of its operator. Registration updates it while calls run.
struct OperatorEntry {
  std::atomic<const RegisteredKernel*> table[kNumRuntimeKeys];
  std::atomic<DispatchKeySet> handled_keys;  ///< Those that do not fall through
  const char* display_name = nullptr;        ///< "add", "myops::blur"
  ArgumentRoles roles;
  bool elementwise = false;
  bool refuses_storage_only_dtypes = false;
  OperatorName name;
  std::optional<FunctionSchema> schema;

  static DispatchKeySet with_modes(DispatchKeySet keys) noexcept {
    return (keys | process_keys | local_keys.included_) - local_keys.excluded_;
  }

  const RegisteredKernel& lookup(DispatchKeySet keys) const noexcept {
    const DispatchKey top =
        (keys & handled_keys.load(std::memory_order_relaxed)).highestPriorityTypeId();
    return *table[static_cast<size_t>(top)].load(std::memory_order_acquire);
  }
};

}  // namespace c10::detail::inline sconce
