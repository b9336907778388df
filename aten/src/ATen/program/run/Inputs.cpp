#include <ATen/program/run/Inputs.h>

#include <ATen/program/graph/Refuse.h>

#include <fmt/ranges.h>

#include <ranges>

namespace at::inline sconce::program {
namespace {

std::string names_of(const std::vector<Port>& inputs) {
  return fmt::to_string(fmt::join(std::views::transform(inputs, &Port::name), ", "));
}

// A program returns None as an undefined tensor, so it takes that back.
bool is_none(const IValue& value) {
  return value.isNone() || (value.isTensor() && !value.toTensor().defined());
}

// Inputs that the export fixed may be left out.
Stack in_order(const std::vector<Port>& inputs, ArrayRef<Program::Argument> arguments) {
  const auto is_fixed = [](const Port& input) { return input.kind == Port::Kind::Constant; };
  const auto needs_position = [&](const Port& input) {
    return !is_fixed(input) &&
           std::ranges::find(arguments, input.name, &Program::Argument::name) == arguments.end();
  };
  const auto by_position = std::ranges::count(arguments, "", &Program::Argument::name);
  const bool skips_fixed = by_position == std::ranges::count_if(inputs, needs_position) &&
                           std::ranges::none_of(arguments, [](const Program::Argument& argument) {
                             return argument.name.empty() && is_none(argument.value);
                           });
  std::vector<const IValue*> given(inputs.size());
  size_t next = 0;
  for (size_t i = 0; const Program::Argument& argument : arguments) {
    if (argument.name.empty()) {
      while (skips_fixed && is_fixed(inputs[next])) ++next;
      TORCH_CHECK_TYPE(next < inputs.size(), "takes ", inputs.size(), " inputs (", names_of(inputs),
                       "), but got ", arguments.size());
      i = next++;
    } else {
      i = std::ranges::find(inputs, argument.name, &Port::name) - inputs.begin();
      TORCH_CHECK_TYPE(i < inputs.size(), "has no input ", excerpt(argument.name),
                       "; its inputs are ", names_of(inputs));
    }
    TORCH_CHECK_TYPE(given[i] == nullptr, "input '", inputs[i].name, "' is given twice");
    given[i] = &argument.value;
  }
  Stack values;
  values.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    TORCH_CHECK_TYPE(given[i] != nullptr || is_fixed(inputs[i]), "input '", inputs[i].name,
                     "' is missing; the inputs are ", names_of(inputs));
    const IValue& value = given[i] != nullptr ? *given[i] : inputs[i].constant;
    values.push_back(is_none(value) ? IValue() : value);
  }
  return values;
}

void check_tensor(const Port& input, const IValue& value, Device device,
                  std::optional<ScalarType> narrow) {
  TORCH_CHECK_TYPE(value.isTensor(), "input '", input.name, "' must be a tensor, but is ", value);
  const Tensor& tensor = value.toTensor();
  const ScalarType runs_in = input.dtype == kFloat ? narrow.value_or(kFloat) : input.dtype;
  TORCH_CHECK_TYPE(
      tensor.scalar_type() == runs_in || (tensor.scalar_type() == input.dtype && !input.written),
      "input '", input.name, "' must be ", runs_in, ", but is ", tensor.scalar_type());
  TORCH_CHECK_VALUE(tensor.device() == device, "input '", input.name, "' must be on ", device,
                    ", but is on ", tensor.device());
  TORCH_CHECK_VALUE(tensor.dim() == std::ssize(input.extents), "input '", input.name,
                    "' must have ", input.extents.size(), " dimensions, but has the sizes ",
                    tensor.sizes());
}

void check_number(const Port& input, IValue& value) {
  if (input.dtype == kDouble && value.isInt()) value = value.toScalar().toDouble();
  TORCH_CHECK_TYPE(value.isScalar() && value.toScalar().type() == input.dtype, "input '",
                   input.name, "' must be a number of the type ", input.dtype, ", but is ", value,
                   value.isScalar() ? str(", a ", value.toScalar().type()) : "");
}

void check_constant(const Port& input, const IValue& value) {
  const IValue& fixed = input.constant;
  bool same = value.tagKind() == fixed.tagKind() && str(value) == str(fixed);
  if (value.isScalar() && fixed.isScalar()) {
    const auto equal = [](const IValue& a, const IValue& b) {
      return calculate(Arithmetic::Equal, {a.toScalar(), b.toScalar()}).toBool();
    };
    same = equal(value, fixed) || (!equal(value, value) && !equal(fixed, fixed));
  }
  TORCH_CHECK_VALUE(same, "input '", input.name, "' was fixed at ", fixed,
                    " by the export, but is ", value);
}

class SizeChecker {
 public:
  SizeChecker(const Signature& signature, const Stack& values)
      : signature_(signature), values_(values), symbols_(signature.symbols.size()) {}

  void check() {
    // Plain symbols first, since the other sizes are made of them.
    for (const bool plain : {true, false}) {
      for (size_t input = 0; input < values_.size(); ++input) {
        const Port& port = signature_.inputs[input];
        for (size_t dim = 0; dim < port.extents.size(); ++dim) {
          const Extent& extent = port.extents[dim];
          if (plain != (!extent.formula || extent.formula->is_one_variable())) continue;
          check_extent(
              extent, {input, port.kind == Port::Kind::Tensor ? std::optional(dim) : std::nullopt});
        }
      }
    }
    for (const Formula& guard : signature_.guards) check_guard(guard);
  }

 private:
  struct Binding {
    int64_t value;
    InputExtent from;
  };

  Scalar actual(InputExtent at) const {
    const IValue& value = values_[at.input];
    return at.dim ? Scalar(value.toTensor().sizes()[*at.dim]) : value.toScalar();
  }
  std::string name(InputExtent at) const {
    const std::string& input = signature_.inputs[at.input].name;
    return at.dim ? str(input, ".size(", *at.dim, ')') : input;
  }
  [[noreturn]] void fail(InputExtent at, const std::string& limit) const {
    C10_THROW_ERROR(ValueError,
                    str("input ", name(at), " must be ", limit, ", but is ", actual(at)));
  }

  void check_extent(const Extent& extent, InputExtent at) {
    const int64_t value = actual(at).toLong();
    if (!extent.formula) {
      if (value != extent.fixed) fail(at, str(extent.fixed));
      return;
    }
    const Formula& formula = *extent.formula;
    const auto symbol_name = [&](size_t symbol) { return signature_.symbols[symbol].name; };
    const auto unbound = std::ranges::count_if(formula.variables(),
                                               [&](size_t symbol) { return !symbols_[symbol]; });
    if (unbound == 0) {
      const Scalar wanted =
          formula([&](size_t symbol) { return Scalar(symbols_[symbol].value().value); });
      if (wanted.equal(value)) return;
      std::vector<std::string> sources;
      for (const size_t symbol : formula.variables())
        sources.push_back(name(symbols_[symbol].value().from));
      fail(at, fmt::format("{}, to match {}", str(wanted), fmt::join(sources, " and ")));
    }
    if (formula.variables().size() > 1) return;  // Only the guards can say more.

    const Range range = range_of(formula, signature_);
    const bool may_be_negative =
        !at.dim && signature_.symbols[formula.variables()[0]].least.value_or(-1) < 0;
    if (value < range.least && !may_be_negative) fail(at, str("at least ", range.least));
    if (range.most && value > *range.most) fail(at, str("at most ", *range.most));
    // PyTorch derives a size from another as a * s + b.
    const auto with = [&](int64_t symbol) {
      return formula([&](size_t) { return Scalar(symbol); });
    };
    const auto difference = [](const Scalar& a, const Scalar& b) {
      return calculate(Arithmetic::Subtract, {a, b});
    };
    const Scalar slope = difference(with(3), with(2));
    if (slope.equal(0) || slope.isFloatingPoint() ||
        !difference(with(4), with(3)).equal(slope.toLong()))
      return;
    const Scalar steps = calculate(Arithmetic::FloorDivide, {difference(value, with(2)), slope});
    const int64_t symbol = calculate(Arithmetic::Add, {steps, 2}).toLong();
    if (!with(symbol).equal(value)) fail(at, "of the form " + formula.str(symbol_name));
    symbols_[formula.variables()[0]] = {symbol, at};
  }

  void check_guard(const Formula& guard) const {
    std::string trouble;
    try {
      if (!guard([&](size_t i) { return actual(signature_.guarded[i]); }).equal(0)) return;
    } catch (const c10::ValueError& error) {
      trouble = ": " + error.msg();
    }
    std::set<std::string> facts;
    for (const size_t i : guard.variables())
      facts.insert(str(name(signature_.guarded[i]), " is ", actual(signature_.guarded[i])));
    C10_THROW_ERROR(ValueError,
                    fmt::format("the export holds only where {}, but {}{}",
                                guard.str([&](size_t i) { return name(signature_.guarded[i]); }),
                                fmt::join(facts, " and "), trouble));
  }

  const Signature& signature_;
  const Stack& values_;
  std::vector<std::optional<Binding>> symbols_;
};

}  // namespace

Range range_of(const Formula& size, const Signature& signature) {
  Range range;
  if (size.variables().size() != 1) return range;
  const Symbol& symbol = signature.symbols[size.variables()[0]];
  const auto with = [&](int64_t value) {
    return size([&](size_t) { return Scalar(value); }).toLong();
  };
  if (with(3) <= with(2)) return range;
  if (symbol.least && with(*symbol.least) > 2) range.least = with(*symbol.least);
  if (symbol.most) range.most = with(*symbol.most);
  return range;
}

Stack checked_inputs(const Signature& signature, ArrayRef<Program::Argument> arguments,
                     Device device, std::optional<ScalarType> narrow) {
  Stack values = in_order(signature.inputs, arguments);
  for (size_t i = 0; i < values.size(); ++i) {
    const Port& input = signature.inputs[i];
    if (input.kind == Port::Kind::Tensor) check_tensor(input, values[i], device, narrow);
    if (input.kind == Port::Kind::Number) check_number(input, values[i]);
    if (input.kind == Port::Kind::Constant) check_constant(input, values[i]);
  }
  SizeChecker(signature, values).check();
  return values;
}

}  // namespace at::inline sconce::program
