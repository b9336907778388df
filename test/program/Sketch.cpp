#include <program/Sketch.h>

#include <ATen/program/graph/Calls.h>
#include <ATen/program/graph/Origin.h>
#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/passes/Passes.h>
#include <ATen/program/run/Interpreter.h>
#include <c10/core/internal/failure/FailureChain.h>

#include <numeric>

namespace sconce_test {

using at::program::Operand;
using at::program::Slot;

Term list_of(std::initializer_list<Term> items) {
  Operand list{.list = Operand::List::Ints};
  for (const Term& item : items) list.items.push_back(item.operand);
  return list;
}

Slot Sketch::define(const at::Tensor& example) {
  std::vector<int64_t> order(example.dim());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t dim) { return example.stride(dim); });
  const bool is_dense = example.storage_offset() == 0 && example.permute(order).is_contiguous();
  model_.graph.values.push_back({true, example.scalar_type(), true,
                                 is_dense ? std::optional(order) : std::nullopt,
                                 example.sizes().vec()});
  examples_.push_back(example);
  return examples_.size() - 1;
}

Term Sketch::input(const at::Tensor& example) {
  inputs_.push_back(example);
  const Slot slot = model_.graph.main.parameters.emplace_back(define(example.clone()));
  model_.signature.inputs.push_back({.name = "x",
                                     .kind = at::program::Port::Kind::Tensor,
                                     .dtype = example.scalar_type(),
                                     .slot = slot});
  return Operand{.slot = slot};
}

Term Sketch::weight(const at::Tensor& tensor) { return siblings(tensor.unsqueeze(0))[0]; }

std::vector<Term> Sketch::siblings(const at::Tensor& stacked) {
  stacked_weights_.push_back(stacked);
  std::vector<Term> terms;
  for (const at::Tensor& tensor : stacked.unbind()) {
    const Slot slot = model_.graph.main.parameters.emplace_back(define(tensor.clone()));
    model_.weights.push_back(
        {.name = c10::str(slot), .slot = slot, .in_state_dict = true, .member = c10::str(slot)});
    terms.emplace_back(Operand{.slot = slot});
  }
  return terms;
}

at::IValue Sketch::value_of(const Operand& operand) const {
  if (operand.list == Operand::List::No)
    return operand.slot != at::program::kNoSlot ? at::IValue(examples_[operand.slot])
                                                : operand.constant;
  c10::Stack items;
  for (const Operand& item : operand.items) items.push_back(value_of(item));
  return at::program::make_list(operand.list, items);
}

Term Sketch::operator()(const std::string& op, const std::vector<Term>& arguments) {
  const c10::OperatorHandle handle = at::program::builtin(op);
  at::program::NamedOperands named;
  for (size_t i = 0; i < arguments.size(); ++i)
    named[handle.schema().arguments().at(i).name()] = arguments[i].operand;
  auto& nodes = model_.graph.main.nodes;
  at::program::Node& node =
      nodes.emplace_back(make_call(handle, std::move(named), model_.graph.values, at::kCPU));
  node.origin = at::program::origin_of(
      c10::str("File \"sketch.py\", line ", nodes.size(), ", in forward"), "");
  c10::Stack stack;
  for (const Operand& operand : node.operands) stack.push_back(value_of(operand));
  handle.callBoxed(stack);
  for (const at::IValue& result : stack) node.results.push_back({{define(result.toTensor())}});
  return Operand{.slot = node.result()};
}

Outcome Sketch::run(bool optimised, const RunOptions& options) const {
  const auto placed = [&](const at::Tensor& tensor) {
    const at::ScalarType dtype = tensor.scalar_type();
    return tensor.to(options.device, dtype == at::kFloat ? options.narrow.value_or(dtype) : dtype,
                     false, true);
  };
  at::program::Draft draft{model_, at::program::Target::of(options.device, options.narrow)};
  draft.target.fuses_chains = true;
  for_each_node(draft.model.graph.main, [&](at::program::Node& node) {
    for (Operand& operand : node.operands) {
      if (operand.constant.isDevice()) operand = {options.device};
    }
  });
  prepare(draft.model);
  std::vector<at::Tensor> weights;
  std::vector<at::Tensor> fixed;
  for (const at::Tensor& stacked : stacked_weights_) {
    for (const at::Tensor& weight : placed(stacked).unbind()) {
      fixed.push_back(draft.model.weights[weights.size()].written ? at::Tensor() : weight);
      weights.push_back(weight);
    }
  }
  if (optimised) simplify(draft);
  const at::program::Plan plan =
      optimised ? optimised_plan(draft, fixed, options.device) : plain_plan(draft.model);

  Outcome outcome;
  for (const at::ProgramStep& step : steps_of(plan)) {
    if (step.name != "the export's layout") outcome.steps.push_back(step.name);
  }
  outcome.constants = plan.constants.size();
  at::program::Interpreter interpreter(plan.model.graph, options.narrow, c10::CallSite::unknown());
  std::vector<const c10::StorageImpl*> lasting;
  for (size_t i = 0; const at::Tensor& input : options.inputs.empty() ? inputs_ : options.inputs) {
    interpreter.set(plan.model.signature.inputs[i++].slot,
                    outcome.inputs.emplace_back(placed(input)));
    lasting.push_back(outcome.inputs.back().storage().unsafeGetStorageImpl());
  }
  for (size_t i = 0; i < weights.size(); ++i)
    interpreter.set(plan.model.weights[i].slot, weights[i]);
  for (const auto& [slot, tensor] : plan.constants) interpreter.set(slot, tensor);
  std::ranges::sort(lasting);
  try {
    const c10::detail::FailureChain chain(lasting);
    for (const at::IValue& result : interpreter.run()) {
      chain.end_in(*outcome.outputs.emplace_back(result.toTensor()).unsafeGetTensorImpl());
      result.toTensor().cpu();
    }
  } catch (const c10::Error& error) {
    // What follows the Python line says where on the device.
    const std::string_view text = error.what();
    outcome.error = text.substr(0, text.find('\n', text.find("sketch.py")));
    outcome.outputs.clear();
  }
  return outcome;
}

testing::AssertionResult agree(const Outcome& got, const Outcome& want, double slack) {
  if (got.error != want.error)
    return testing::AssertionFailure()
           << "the error is '" << got.error << "', not '" << want.error << "'";
  for (const auto side : {&Outcome::outputs, &Outcome::inputs}) {
    for (size_t i = 0; i < (want.*side).size(); ++i) {
      if (auto result = close((got.*side)[i], (want.*side)[i], slack); !result)
        return result << (side == &Outcome::inputs ? " in input " : " in output ") << i;
    }
  }
  // Writing to one output must change the same others.
  for (size_t i = 0; i < want.outputs.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (got.outputs[i].is_alias_of(got.outputs[j]) &&
          !want.outputs[i].is_alias_of(want.outputs[j]))
        return testing::AssertionFailure() << "outputs " << j << " and " << i << " share memory";
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace sconce_test
