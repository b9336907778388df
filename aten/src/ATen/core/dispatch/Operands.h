#pragma once

#include <ATen/core/dispatch/OperatorEntry.h>

namespace c10::inline sconce::detail {

/// Calls `visit` with each tensor in an argument or a result. An optional or a list may hold an
/// undefined tensor to mean none.
template <class T, class Visit>
C10_ALWAYS_INLINE void for_each_tensor(const T& value, Visit&& visit) {
  if constexpr (std::is_same_v<T, at::Tensor>) {
    visit(value);
  } else if constexpr (std::is_same_v<T, IValue>) {
    value.isTensor() ? visit(value.toTensor()) : value.for_each_tensor(visit);
  } else if constexpr (std::is_same_v<T, std::optional<at::Tensor>>) {
    if (value && value->defined()) visit(*value);
  } else if constexpr (requires { std::optional<at::Tensor>(*value.begin()); }) {
    for (const auto& item : value) for_each_tensor(item, visit);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](const auto&... items) { (for_each_tensor(items, visit), ...); }, value);
  }
}

/// What the dispatcher needs from a call's arguments, gathered in one pass.
struct OperandSummary {
  DispatchKeySet keys;
  bool has_tickets = false;

  template <class T>
  C10_ALWAYS_INLINE void add(const T& argument) {
    if constexpr (std::is_same_v<T, std::optional<Device>> || std::is_same_v<T, Device>) {
      if (const std::optional<Device> device = argument)
        keys = keys.add(backend_key(device->type()));
    }
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      keys = keys | tensor.key_set();
#ifndef SCONCE_UNCHECKED
      StorageImpl* storage = tensor.storage().unsafeGetStorageImpl();
      has_tickets |= storage != nullptr && !storage->tickets().empty();
#endif
    });
  }

  bool needs_ticket_flow() const noexcept {
#ifdef SCONCE_UNCHECKED
    return false;
#else
    return has_tickets || ticket_attention != 0;
#endif
  }
};

/// The one place where what an op wrote inherits tickets from what it read.
class TORCH_API TicketFlow {
 public:
  TicketFlow(uint64_t written_arguments, uint64_t unread_arguments) noexcept
      : written_arguments_(written_arguments), unread_arguments_(unread_arguments) {}
  explicit TicketFlow(const OperatorEntry& op) noexcept
      : TicketFlow(op.written_arguments, op.unread_arguments) {}

  /// Call once for each argument, in order.
  template <class T>
  void add_argument(const T& argument) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) { add_input(tensor); });
    argument_bit_ <<= 1;
  }
  template <class T>
  void add_result(const T& result) {
    bool is_plain = true;
    for_each_tensor(result, [&](const at::Tensor& tensor) {
      add_output(tensor);
      is_plain = false;
    });
    returns_plain_value_ |= is_plain;
  }
  /// An op that threw may have written only a part of its outputs. A result that is no tensor can
  /// carry no ticket, so the inputs' failure is thrown instead.
  void pass(bool outermost, bool completed);

  /// Ends the outermost op by giving `result` its ticket. False, with nothing done, if anything
  /// else refers to that data.
  static bool pass_to_new_result(const at::Tensor& result) noexcept;

 private:
  void add_input(const at::Tensor& tensor);
  void add_output(const at::Tensor& tensor);

  uint64_t written_arguments_;
  uint64_t unread_arguments_;
  uint64_t argument_bit_ = 1;
  bool returns_plain_value_ = false;
  SmallVector<StorageImpl*, 6> read_;
  SmallVector<WrittenStorage, 3> written_;
};

}  // namespace c10::inline sconce::detail
