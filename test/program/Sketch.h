#pragma once

// Builds a model's graph by running it once, as the export does.

#include <ATen/program/run/Runner.h>

#include <support/Differential.h>

namespace sconce_test {

/// A value of a sketch, or a constant argument.
struct Term {
  Term() = default;
  Term(at::program::Operand given) : operand(std::move(given)) {}
  Term(const char* text) : operand{text} {}
  template <class Number>
    requires std::is_arithmetic_v<Number> || std::is_enum_v<Number>
  Term(Number number) : operand{number} {}

  at::program::Operand operand;
};

Term list_of(std::initializer_list<Term> items);

struct RunOptions {
  at::Device device = at::kCPU;
  std::optional<at::ScalarType> narrow{};
  std::vector<at::Tensor> inputs{};  ///< By default, the examples.
  int earlier_calls = 0;             ///< With the examples, whose writes are then undone.
};

struct Outcome {
  std::vector<at::Tensor> outputs;
  std::vector<at::Tensor> inputs;  ///< As the call left them.
  std::string error;
  std::vector<std::string> steps;  ///< Without those that only restore a layout.
  size_t constants = 0;
};

/// A plan on its own copy of the weights.
struct Built {
  std::vector<at::Tensor> operator()(const c10::Stack& inputs, c10::CallSite site = {}) const {
    return runner->call(inputs, site);
  }

  std::unique_ptr<at::program::Plan> plan;
  std::unique_ptr<at::program::Runner> runner;
};

class Sketch {
 public:
  Term input(const at::Tensor& example);
  /// As the export notes it. Only the optimiser is told.
  void let_vary(const Term& tensor, int64_t dim) {
    model_.graph.values[tensor.operand.slot].sizes->at(dim) = -1;
  }
  Term size(const Term& tensor, int64_t dim) { return (*this)("sym_size.int", {tensor, dim}); }
  Term weight(const at::Tensor& tensor);
  /// Weights that lie back to back, one for each item of the first dimension.
  std::vector<Term> siblings(const at::Tensor& stacked);
  /// Such as ("add.Tensor", {x, 1}) or ("ns::op", {x}). Its origin is "at sketch.py:N", for the
  /// Nth call.
  Term operator()(const std::string& op, const std::vector<Term>& arguments);
  void output(const Term& term) { model_.graph.main.results.push_back(term.operand); }

  at::Tensor example(const Term& term) const { return examples_[term.operand.slot].toTensor(); }
  Outcome run_plain(const RunOptions& options = {}) const { return run(false, options); }
  /// With chains fused on any device.
  Outcome run_optimised(const RunOptions& options = {}) const { return run(true, options); }
  Built build(const RunOptions& options = {}, bool optimised = true) const;

 private:
  at::program::Slot define(const at::IValue& value);
  at::IValue value_of(const at::program::Operand& operand) const;
  Outcome run(bool optimised, const RunOptions& options) const;

  at::program::Model model_;
  c10::Stack examples_;  // By slot.
  std::vector<at::Tensor> inputs_;
  std::vector<at::Tensor> stacked_weights_;
};

/// The same error, or the same outputs to within `slack`; and either way the same writes.
testing::AssertionResult agree(const Outcome& got, const Outcome& want, double slack);

}  // namespace sconce_test
