#include <ATen/program/run/Examples.h>

#include <ATen/Functions.h>

namespace at::inline sconce::program {

std::vector<Program::Argument> example_inputs(const Signature& signature, Device device,
                                              std::optional<ScalarType> narrow,
                                              const std::function<int64_t()>& wanted) {
  std::vector<int64_t> symbols;
  symbols.reserve(signature.symbols.size());
  for (const Symbol& symbol : signature.symbols) {
    const int64_t least = symbol.least.value_or(0) > 2 ? *symbol.least : 1;
    symbols.push_back(std::min(std::max(wanted(), least), symbol.most.value_or(INT64_MAX)));
  }

  std::vector<Program::Argument> arguments;
  for (const Port& port : signature.inputs) {
    DimVector sizes;
    for (const Extent& extent : port.extents) {
      const auto value_of = [&](size_t symbol) { return Scalar(symbols[symbol]); };
      sizes.push_back(extent.formula ? (*extent.formula)(value_of).toLong() : extent.fixed);
    }
    if (port.kind == Port::Kind::Tensor) {
      const ScalarType dtype = port.dtype == kFloat ? narrow.value_or(kFloat) : port.dtype;
      const Tensor tensor = at::empty(sizes, TensorOptions(dtype).device(device));
      arguments.emplace_back(port.name, device.is_meta() ? tensor : tensor.zero_());
    } else if (port.kind == Port::Kind::Number) {
      const int64_t number = sizes.empty() ? 1 : sizes[0];
      arguments.emplace_back(port.name, port.dtype == kBool ? IValue(true) : IValue(number));
    }
  }
  return arguments;
}

}  // namespace at::inline sconce::program
