#include <ATen/program/graph/Formula.h>

#include <c10/util/SmallVector.h>
#include <c10/util/StringUtil.h>

#include <fmt/ranges.h>

#include <map>

namespace at::inline sconce::program {

Scalar Formula::operator()(const std::function<Scalar(size_t)>& variable) const {
  return value_of(terms_.back(), variable);
}

Scalar Formula::value_of(const Term& term, const std::function<Scalar(size_t)>& variable) const {
  if (term.kind == Term::Kind::Number) return term.number;
  if (term.kind == Term::Kind::Variable) return variable(term.variable);
  const auto operand = [&](size_t i) { return value_of(terms_[term.operands[i]], variable); };
  // What Python would not reach may divide by zero.
  if (term.function == Arithmetic::Choose) return operand(operand(0).equal(0) ? 2 : 1);
  if (term.name == "and" || term.name == "or") {
    const Scalar first = operand(0);
    return first.equal(0) == (term.name == "and") ? first : operand(term.operands.size() - 1);
  }
  SmallVector<Scalar, 4> values;
  for (size_t i = 0; i < term.operands.size(); ++i) values.push_back(operand(i));
  return calculate(term.function, values);
}

std::string Formula::str(const std::function<std::string(size_t)>& variable) const {
  const std::string text = text_of(terms_.back(), variable);
  return text.starts_with('(') && text.ends_with(')') ? text.substr(1, text.size() - 2) : text;
}

std::string Formula::text_of(const Term& term,
                             const std::function<std::string(size_t)>& variable) const {
  if (term.kind == Term::Kind::Number) return c10::str(term.number);
  if (term.kind == Term::Kind::Variable) return variable(term.variable);
  std::vector<std::string> operands;
  operands.reserve(term.operands.size());
  for (const size_t operand : term.operands) operands.push_back(text_of(terms_[operand], variable));
  if (term.function == Arithmetic::Identity) return operands[0];
  if (term.name == "-" && operands.size() == 1) return '-' + operands[0];

  static const std::map<std::string_view, std::string> kSigns{{"Add", "+"},       {"Mul", "*"},
                                                              {"FloorDiv", "//"}, {"Mod", "%"},
                                                              {"PythonMod", "%"}, {"Pow", "**"}};
  const auto sign = kSigns.find(term.name);
  const bool is_word = std::isalpha(static_cast<unsigned char>(term.name.back())) != 0 &&
                       term.name != "and" && term.name != "or";
  if (is_word && sign == kSigns.end())
    return fmt::format("{}({})", term.name, fmt::join(operands, ", "));
  return fmt::format("({})", fmt::join(operands, ' ' + (is_word ? sign->second : term.name) + ' '));
}

}  // namespace at::inline sconce::program
