#pragma once

#include <ATen/program/graph/Arithmetic.h>

#include <functional>
#include <string>
#include <vector>

namespace at::inline sconce::program {

/// A number that a formula names: Symbol('s3'), or L['inputs'][0].size()[1].
struct Reference {
  enum class Kind : uint8_t { Symbol, Value, Size, Layout };

  Kind kind;
  std::vector<std::string> path;  ///< {"s3"}, or {"L", "inputs", "0"}
  int64_t dim = 0;
};

/// A size as SymPy spells it, or a guard as Python does. It is parsed, and never executed.
class Formula {
 public:
  static constexpr size_t kMaxLength = 1 << 16;
  static constexpr int kMaxDepth = 200;

  /// `number_variable` gives each reference its place among the variables. Throws Malformed.
  Formula(std::string_view text, const std::function<size_t(const Reference&)>& number_variable);

  /// Throws as calculate() does.
  Scalar operator()(const std::function<Scalar(size_t)>& variable) const;

  /// Each once.
  const std::vector<size_t>& variables() const { return variables_; }
  bool is_one_variable() const { return terms_.back().kind == Term::Kind::Variable; }
  std::string str(const std::function<std::string(size_t)>& variable) const;

 private:
  friend class FormulaParser;

  struct Term {
    enum class Kind : uint8_t { Number, Variable, Call };

    Kind kind;
    Scalar number = 0;
    size_t variable = 0;
    Arithmetic function = Arithmetic::Identity;
    std::string name{};  ///< Of the function, as written.
    std::vector<size_t> operands{};
    int depth = 1;
  };

  Scalar value_of(const Term& term, const std::function<Scalar(size_t)>& variable) const;
  std::string text_of(const Term& term, const std::function<std::string(size_t)>& variable) const;

  std::vector<Term> terms_;  // the last is the whole
  std::vector<size_t> variables_;
};

}  // namespace at::inline sconce::program
