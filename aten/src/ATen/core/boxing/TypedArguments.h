#pragma once

#include <ATen/core/detail/Operands.h>

namespace c10::detail::inline sconce {

/// What the rare paths of a call do with an argument. It is compiled once for each type, where
/// code over a tuple of arguments would be compiled for each of hundreds of signatures.
struct ArgumentType {
  IValue (*box)(const void* value);
  void (*list)(const void* value, uint64_t bit, ArgumentTensors& tensors);
  bool is_plain_tensor;
};

template <class T>
inline constexpr ArgumentType kArgumentType{
    [](const void* value) { return IValue(*static_cast<const T*>(value)); },
    [](const void* value, uint64_t bit, ArgumentTensors& tensors) {
      for_each_tensor(*static_cast<const T*>(value),
                      [&](const at::Tensor& tensor) { list_tensor(tensor, bit, tensors); });
    },
    std::is_same_v<T, at::Tensor>};

/// Refers to the arguments of a typed call.
struct TORCH_API TypedArguments {
  const ArgumentType* const* types;  ///< Up to a null one
  const void* const* values;

  Stack box() const;
  /// The argument that `op` writes and has returned, of which `result` is only a copy.
  at::Tensor& written(const OperatorEntry& op, const IValue& result) const;

  // For OpFrame and TicketFlow.
  static std::string describe(const void* arguments);
  static void list(const void* arguments, ArgumentTensors& tensors);
};

TORCH_API std::string describe_arguments(ArrayRef<IValue> arguments);

}  // namespace c10::detail::inline sconce
