#pragma once

#include <ATen/core/dispatch/OperatorEntry.h>

namespace c10::detail::inline sconce {

/// Calls `visit` with each tensor in an argument or a result. An optional or a list may hold an
/// undefined tensor to mean none.
template <class T, class Visit>
C10_ALWAYS_INLINE void for_each_tensor(const T& value, Visit&& visit) {
  if constexpr (std::is_same_v<T, at::Tensor>) {
    visit(value);
  } else if constexpr (std::is_same_v<T, const at::Tensor*>) {
    if (value != nullptr) visit(*value);
  } else if constexpr (std::is_same_v<T, IValue>) {
    value.isTensor() ? visit(value.toTensor()) : value.for_each_tensor(visit);
  } else if constexpr (std::is_same_v<T, std::optional<at::Tensor>>) {
    if (value && value->defined()) visit(*value);
  } else if constexpr (requires { value.has_value(); }) {
    if (value.has_value()) for_each_tensor(*value, visit);
  } else if constexpr (
      std::is_same_v<T, ArrayRef<IValue>> ||
      requires { requires kIsGenericItem<typename T::value_type>; } ||
      requires { std::optional<at::Tensor>(*value.begin()); }) {
    for (const auto& item : value) for_each_tensor(item, visit);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](const auto&... items) { (for_each_tensor(items, visit), ...); }, value);
  } else if constexpr (requires { value.begin()->key(); }) {
    for (const auto& entry : value) for_each_tensor(entry.value(), visit);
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
    if constexpr (std::is_same_v<T, std::optional<ScalarType>> || std::is_same_v<T, ScalarType>) {
      if (const std::optional<ScalarType> dtype = argument) keys = keys | keys_of_dtype(*dtype);
    }
    for_each_tensor(argument, [&](const at::Tensor& tensor) {
      keys = keys | tensor.key_set();
#ifndef SCONCE_UNCHECKED
      StorageImpl* storage = tensor.storage().unsafeGetStorageImpl();
      has_tickets |= storage != nullptr && !storage->tickets().empty();
#endif
    });
  }
};

inline void list_tensor(const at::Tensor& tensor, uint64_t bit, ArgumentTensors& tensors) {
  if (tensor.defined()) tensors.push_back({tensor.unsafeGetTensorImpl(), bit});
}

/// A TicketFlow::ListTensors for a range of arguments.
template <class Arguments>
void list_tensors(const void* erased, ArgumentTensors& tensors) {
  uint64_t bit = 1;
  for (const auto& argument : *static_cast<const Arguments*>(erased)) {
    for_each_tensor(argument, [&](const at::Tensor& tensor) { list_tensor(tensor, bit, tensors); });
    if (bit >> 63 == 0) bit <<= 1;
  }
}

/// Ends an op that has returned `results`.
template <class Results>
C10_NOINLINE void finish_flow(TicketFlow& flow, const Results& results) {
  if constexpr (std::is_same_v<Results, at::Tensor>) {
    if (flow.finish_with_new(*results.unsafeGetTensorImpl())) return;
  }
  SmallVector<const TensorImpl*, 3> tensors;
  for_each_tensor(results, [&](const at::Tensor& tensor) {
    if (tensor.defined()) tensors.push_back(tensor.unsafeGetTensorImpl());
  });
  bool has_value = true;
  if constexpr (requires { results.empty(); }) has_value = !results.empty();
  flow.finish(tensors, has_value && tensors.empty());
}

/// Rethrows the current exception, but a std::bad_alloc as an OutOfMemoryError.
[[noreturn]] TORCH_API void rethrow_from_op();

/// Runs an op's kernel, and passes tickets on to whatever that returns or leaves half written.
template <class Kernel, class Return = std::invoke_result_t<Kernel>>
C10_ALWAYS_INLINE Return run_in_flow(TicketFlow& flow, const Kernel& kernel) {
  try {
    if constexpr (std::is_void_v<Return>) {
      kernel();
      if (C10_UNLIKELY(needs_ticket_flow())) flow.finish({}, false);
    } else {
      Return results = kernel();
      if (C10_UNLIKELY(needs_ticket_flow())) finish_flow(flow, results);
      return results;
    }
  } catch (...) {
    flow.abandon();
    rethrow_from_op();
  }
}

}  // namespace c10::detail::inline sconce
