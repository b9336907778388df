#include <ATen/program/run/BoundPlan.h>

#include <ATen/Functions.h>
#include <ATen/program/run/Precision.h>

namespace at::inline sconce::program {

BoundPlan::BoundPlan(const Plan& its_plan, std::vector<Tensor> weights,
                     std::vector<const StorageImpl*> state, Device its_device,
                     std::optional<ScalarType> narrow)
    : plan(its_plan),
      device(its_device),
      narrow_(narrow),
      tensors_(std::move(weights)),
      state_(std::move(state)) {
  for (const auto& [slot, tensor] : plan.constants) tensors_.push_back(tensor);
  for (const Tensor& tensor : tensors_) storages_.push_back(storage_of(tensor));
  std::ranges::sort(storages_);
}

std::vector<const StorageImpl*> BoundPlan::lasting(const Stack& inputs) const {
  std::vector<const StorageImpl*> storages = state_;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (plan.model.signature.inputs[i].written && inputs[i].isTensor())
      storages.push_back(storage_of(inputs[i]));
  }
  std::ranges::sort(storages);
  return storages;
}

Interpreter BoundPlan::start(const Stack& inputs, const Stack& size_values, CallSite site) const {
  const Model& model = plan.model;
  Interpreter started = interpreter(site);
  for (size_t i = 0; i < inputs.size(); ++i) {
    started.set(model.signature.inputs[i].slot, narrow_ && inputs[i].isTensor()
                                                    ? narrowed(inputs[i].toTensor(), *narrow_, site)
                                                    : inputs[i]);
  }
  for (size_t i = 0; i < model.weights.size(); ++i) started.set(model.weights[i].slot, tensors_[i]);
  for (const auto& [slot, tensor] : plan.constants) started.set(slot, tensor);
  for (size_t i = 0; i < size_values.size(); ++i)
    started.set(plan.size_work.value().gives[i], size_values[i]);
  started.has_size_values = !size_values.empty();
  return started;
}

Stack BoundPlan::size_values(const Stack& inputs, CallSite site) const {
  if (!plan.size_work) return {};
  // Only the inputs' sizes are read, so they need no cast.
  Interpreter given = start({}, {}, site);
  for (size_t i = 0; i < inputs.size(); ++i)
    given.set(plan.model.signature.inputs[i].slot, inputs[i]);
  const auto& [graph, reads] = plan.size_work->subgraph;
  Stack operands;
  for (const Slot slot : reads) operands.push_back(given.get(slot));
  return Interpreter(graph, narrow_, site).run(operands);
}

std::vector<Tensor> BoundPlan::outputs(const Stack& results, CallSite site) const {
  std::vector<Tensor> tensors;
  for (const IValue& result : results) {
    Tensor& tensor = tensors.emplace_back();
    if (result.isScalar()) {
      const Scalar number = result.toScalar();
      tensor = at::scalar_tensor(number, TensorOptions(number.type()).device(device), site);
    } else if (storage_of(result) != nullptr) {
      tensor = result.toTensor();
      if (narrow_ && tensor.scalar_type() == kFloat)
        tensor = tensor.to(*narrow_, false, false, std::nullopt, site);
      // The caller may write to it, and no later call may.
      if (owns(storage_of(tensor))) tensor = tensor.clone(std::nullopt, site);
    }
  }
  return tensors;
}

}  // namespace at::inline sconce::program
