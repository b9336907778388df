#pragma once

#include <ATen/program/run/Interpreter.h>
#include <ATen/program/run/Plan.h>

namespace at::inline sconce::program {

inline StorageImpl* storage_of(const Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->storage().unsafeGetStorageImpl();
}

/// Null for an undefined tensor, and for what is no tensor.
inline StorageImpl* storage_of(const IValue& value) {
  return value.isTensor() && value.toTensor().defined() ? storage_of(value.toTensor()) : nullptr;
}

/// The first of `values` that views `storage`, or else their count.
inline size_t place_in(const Stack& values, const StorageImpl* storage) {
  return std::ranges::find(values, storage, [](const IValue& value) { return storage_of(value); }) -
         values.begin();
}

/// A plan on its weights, and the steps that every kind of call is made of.
class BoundPlan {
 public:
  /// `weights` are in the model's order. `state` lists the storages that any program writes to.
  /// Weights that the plan does not read may be on the host. A GPU must have its index.
  BoundPlan(const Plan& its_plan, std::vector<Tensor> weights,
            std::vector<const StorageImpl*> state, Device its_device,
            std::optional<ScalarType> narrow);

  /// The weights, and then the plan's constants.
  const std::vector<Tensor>& tensors() const { return tensors_; }
  bool has_state() const { return !state_.empty(); }
  bool owns(const StorageImpl* storage) const {
    return std::ranges::binary_search(storages_, storage);
  }
  /// What a call writes to that outlasts it, as a FailureChain takes it.
  std::vector<const StorageImpl*> lasting(const Stack& inputs) const;

  /// With no value set.
  Interpreter interpreter(CallSite site) const { return {plan.model.graph, narrow_, site}; }
  /// Ready for the first node. `size_values` are those of these inputs, or empty.
  Interpreter start(const Stack& inputs, const Stack& size_values, CallSite site) const;
  Stack size_values(const Stack& inputs, CallSite site) const;
  std::vector<Tensor> outputs(const Stack& results, CallSite site) const;

  const Plan& plan;
  const Device device;

 private:
  std::optional<ScalarType> narrow_;
  std::vector<Tensor> tensors_;
  std::vector<const StorageImpl*> storages_, state_;
};

}  // namespace at::inline sconce::program
