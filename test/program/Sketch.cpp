#include <program/Sketch.h>

#include <ATen/program/graph/Calls.h>
#include <ATen/program/graph/Origin.h>
#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/passes/Passes.h>
#include <ATen/program/run/Runner.h>

#include <numeric>

namespace sconce_test {

using at::program::Operand;
using at::program::Slot;

namespace {

at::Tensor placed(const at::Tensor& tensor, const RunOptions& options) {
  const at::ScalarType dtype = tensor.scalar_type();
  return tensor.to(options.device, dtype == at::kFloat ? options.narrow.value_or(dtype) : dtype,
                   false, true);
}

}  // namespace

Term list_of(std::initializer_list<Term> items) {
  Operand list{.list = Operand::List::Ints};
  for (const Term& item : items) list.items.push_back(item.operand);
  return list;
}

Slot Sketch::define(const at::IValue& value) {
  examples_.push_back(value);
  if (!value.isTensor()) {
    model_.graph.values.push_back({false, value.toScalar().type()});
    return examples_.size() - 1;
  }
  const at::Tensor& example = value.toTensor();
  std::vector<int64_t> order(example.dim());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t dim) { return example.stride(dim); });
  const bool is_dense = example.storage_offset() == 0 && example.permute(order).is_contiguous();
  model_.graph.values.push_back({true, example.scalar_type(), true,
                                 is_dense ? std::optional(order) : std::nullopt,
                                 example.sizes().vec()});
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
    return operand.slot != at::program::kNoSlot ? examples_[operand.slot] : operand.constant;
  c10::Stack items;
  for (const Operand& item : operand.items) items.push_back(value_of(item));
  return at::program::make_list(operand.list, items);
}

Term Sketch::operator()(const std::string& op, const std::vector<Term>& arguments) {
  const c10::OperatorHandle handle =
      op.find("::") != op.npos ? c10::Dispatcher::singleton().findSchemaOrThrow(op.c_str(), "")
                               : at::program::builtin(op);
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
  if (stack[0].isTensorList()) {
    Operand pieces{.list = Operand::List::Tensors};
    node.results = {{.slots = {}, .is_list = true}};
    for (const at::Tensor& piece : stack[0].toTensorVector())
      pieces.items.push_back({.slot = node.results[0].slots.emplace_back(define(piece))});
    return pieces;
  }
  for (const at::IValue& result : stack) node.results.push_back({{define(result)}});
  return Operand{.slot = node.result()};
}

Built Sketch::build(const RunOptions& options, bool optimised) const {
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
  std::vector<const c10::StorageImpl*> state;
  for (const at::Tensor& stacked : stacked_weights_) {
    for (const at::Tensor& weight : placed(stacked, options).unbind()) {
      fixed.push_back(draft.model.weights[weights.size()].written ? at::Tensor() : weight);
      if (!fixed.back().defined()) state.push_back(at::program::storage_of(weight));
      weights.push_back(weight);
    }
  }
  if (optimised) simplify(draft);
  auto plan = std::make_unique<at::program::Plan>(
      optimised ? optimised_plan(draft, fixed, options.device) : plain_plan(draft.model));
  auto runner = std::make_unique<at::program::Runner>(at::program::BoundPlan(
      *plan, weights, state, at::empty({0}, options.device).device(), options.narrow));
  return {std::move(plan), std::move(runner)};
}

Outcome Sketch::run(bool optimised, const RunOptions& options) const {
  const Built built = build(options, optimised);
  Outcome outcome;
  for (const at::ProgramStep& step : steps_of(*built.plan)) {
    if (step.name != "the export's layout") outcome.steps.push_back(step.name);
  }
  outcome.constants = built.plan->constants.size();
  for (const at::Tensor& input : options.inputs.empty() ? inputs_ : options.inputs)
    outcome.inputs.push_back(placed(input, options));
  const c10::Stack inputs(outcome.inputs.begin(), outcome.inputs.end());
  if (options.earlier_calls > 0) {
    std::vector<at::Tensor> changed = outcome.inputs;
    for (size_t i = 0; i < model_.weights.size(); ++i) {
      if (built.plan->model.weights[i].written) changed.push_back(built.runner->bound.tensors()[i]);
    }
    std::vector<at::Tensor> saved;
    std::ranges::transform(changed, std::back_inserter(saved),
                           [](const at::Tensor& tensor) { return tensor.clone(); });
    for (size_t i = 0; i < inputs_.size(); ++i) outcome.inputs[i].copy_(inputs_[i]);
    for (int call = 0; call < options.earlier_calls; ++call) built(inputs);
    for (size_t i = 0; i < changed.size(); ++i) changed[i].copy_(saved[i]);
  }
  try {
    outcome.outputs = built(inputs);
    for (const at::Tensor& output : outcome.outputs) output.cpu();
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
