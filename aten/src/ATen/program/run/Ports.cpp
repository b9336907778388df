#include <ATen/program/run/Inputs.h>

#include <fmt/ranges.h>

namespace at::inline sconce::program {
namespace {

std::string limits_of(const Formula& size, const std::string& text, const Signature& signature) {
  Range range;
  try {
    range = range_of(size, signature);
  } catch (const c10::Error&) {
    return "";  // It overflows at the symbol's own limit.
  }
  if (range.least == 0) return range.most ? str(", ", text, " <= ", *range.most) : "";
  return range.most ? str(", ", range.least, " <= ", text, " <= ", *range.most)
                    : str(", ", text, " >= ", range.least);
}

ProgramPort describe_port(const Port& port, const Signature& signature,
                          std::optional<ScalarType> narrow) {
  if (port.kind == Port::Kind::Constant)
    return {.name = port.name, .description = str("always ", port.constant)};
  const bool is_tensor = port.kind == Port::Kind::Tensor;
  ProgramPort shown{port.name, is_tensor ? ProgramPort::Kind::Tensor : ProgramPort::Kind::Number,
                    port.dtype == kFloat ? narrow.value_or(kFloat) : port.dtype};
  std::vector<std::string> sizes;
  std::set<std::string> limits;
  for (const Extent& extent : port.extents) {
    if (is_tensor) shown.sizes.push_back(extent.formula ? -1 : extent.fixed);
    if (extent.formula) {
      sizes.push_back(
          extent.formula->str([&](size_t symbol) { return signature.symbols[symbol].name; }));
      limits.insert(limits_of(*extent.formula, sizes.back(), signature));
    } else {
      sizes.push_back(extent.fixed < 0 ? "?" : str(extent.fixed));
    }
  }
  const std::string listed = fmt::to_string(fmt::join(sizes, ", "));
  shown.description = str(shown.dtype,
                          is_tensor        ? '[' + listed + ']'
                          : listed.empty() ? ""
                                           : ' ' + listed,
                          fmt::to_string(fmt::join(limits, "")));
  return shown;
}

}  // namespace

std::vector<ProgramPort> describe_ports(ArrayRef<Port> ports, const Signature& signature,
                                        std::optional<ScalarType> narrow) {
  std::vector<ProgramPort> described;
  described.reserve(ports.size());
  for (const Port& port : ports) described.push_back(describe_port(port, signature, narrow));
  return described;
}

}  // namespace at::inline sconce::program
