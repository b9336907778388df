#include <ATen/program/run/Instance.h>

#include <ATen/Functions.h>
#include <ATen/program/run/Inputs.h>
#include <ATen/program/run/Interpreter.h>
#include <ATen/program/run/Precision.h>
#include <ATen/program/run/Stopwatch.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/detail/OpFrame.h>
#include <c10/core/internal/failure/FailureChain.h>

namespace at::inline sconce::program {
namespace {

const StorageImpl* storage_of(const Tensor& tensor) {
  return tensor.unsafeGetTensorImpl()->storage().unsafeGetStorageImpl();
}

}  // namespace

std::shared_ptr<const Instance::Bound> Instance::bind(const Memory::Turn& turn) {
  if (!bound_ || bound_->snapshot != turn.weights()) {
    const auto bound = std::make_shared<Bound>();
    bound->snapshot = turn.weights();
    for (size_t i = 0; i < loaded->sources.size(); ++i) {
      const WeightSource& source = loaded->sources[i];
      const Tensor& tensor = bound->tensors.emplace_back(
          turn.weights()->tensor_of(loaded->plain.model.weights[i], source));
      bound->storages.push_back(storage_of(tensor));
      if (turn.weights()->is_state(source.name)) bound->state.push_back(storage_of(tensor));
    }
    // Since the load, another program may have made state of a weight, or brought its own.
    const auto still_holds = [&](const std::pair<size_t, Tensor>& assumed) {
      const Tensor& weight = bound->tensors[assumed.first];
      return weight.is_alias_of(assumed.second) &&
             weight.storage_offset() == assumed.second.storage_offset() &&
             !turn.weights()->is_state(loaded->sources[assumed.first].name);
    };
    const bool holds =
        loaded->optimised && std::ranges::all_of(loaded->optimised->assumed, still_holds);
    bound->fastest = holds ? &*loaded->optimised : &loaded->plain;
    for (const auto& [slot, tensor] : bound->fastest->constants)
      bound->storages.push_back(storage_of(bound->tensors.emplace_back(tensor)));
    std::ranges::sort(bound->storages);
    bound_ = bound;
    streams_.clear();
  }
  turn.use_on_stream(bound_->tensors, streams_);
  return bound_;
}

// A mode is there to show the model's own ops. Only a profiler's wants those that really run.
const Plan& Instance::plan_for(const Bound& bound) const {
  const DispatchKeySet modes =
      c10::detail::OperatorEntry::with_modes({}) - DispatchKeySet(DispatchKey::NVTX);
  return modes.empty() ? *bound.fastest : loaded->plain;
}

std::vector<ProgramStep> Instance::steps() {
  const DeviceGuard guard(loaded->device);
  return steps_of(plan_for(*bind(Memory::Turn(*memory))));
}

Tensor Instance::as_output(const IValue& result, const Bound& bound, CallSite site) const {
  if (result.isScalar()) {
    return at::scalar_tensor(result.toScalar(),
                             TensorOptions(result.toScalar().type()).device(loaded->device), site);
  }
  if (!result.isTensor() || !result.toTensor().defined()) return {};
  Tensor tensor = result.toTensor();
  if (loaded->narrow && tensor.scalar_type() == kFloat)
    tensor = tensor.to(*loaded->narrow, false, false, std::nullopt, site);
  // The caller may write to it, and no later call may.
  return std::ranges::binary_search(bound.storages, storage_of(tensor))
             ? tensor.clone(std::nullopt, site)
             : tensor;
}

std::vector<Tensor> Instance::call(ArrayRef<Program::Argument> arguments, CallSite site,
                                   std::vector<ProgramStep>* profile) {
  const Stack inputs = [&] {
    const c10::detail::OpFrame frame("Program", site);
    return checked_inputs(loaded->plain.model.signature, arguments, loaded->device, loaded->narrow);
  }();

  const DeviceGuard guard(loaded->device);
  std::optional<Memory::Turn> turn(std::in_place, *memory);
  const std::shared_ptr<const Bound> bound = bind(*turn);
  if (bound->state.empty()) turn.reset();
  const Plan& plan = plan_for(*bound);
  const Model& model = plan.model;
  std::vector<const StorageImpl*> lasting = bound->state;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (model.signature.inputs[i].written && inputs[i].isTensor())
      lasting.push_back(storage_of(inputs[i].toTensor()));
  }
  std::ranges::sort(lasting);
  c10::detail::FailureChain chain(lasting);

  Interpreter interpreter(model.graph, loaded->narrow, site);
  std::vector<const StorageImpl*> callers;
  for (size_t i = 0; i < inputs.size(); ++i) {
    IValue input = inputs[i];
    if (input.isTensor()) {
      chain.start_from(*input.toTensor().unsafeGetTensorImpl());
      callers.push_back(storage_of(input.toTensor()));
      if (loaded->narrow) input = narrowed(input.toTensor(), *loaded->narrow, site);
    }
    interpreter.set(model.signature.inputs[i].slot, std::move(input));
  }
  for (size_t i = 0; i < model.weights.size(); ++i)
    interpreter.set(model.weights[i].slot, bound->tensors[i]);
  for (const auto& [slot, tensor] : plan.constants) interpreter.set(slot, tensor);
  std::optional<Stopwatch> stopwatch;
  if (profile != nullptr) interpreter.stopwatch = &stopwatch.emplace(loaded->device);

  std::vector<Tensor> outputs;
  for (const IValue& result : interpreter.run()) {
    const Tensor& output = outputs.emplace_back(as_output(result, *bound, site));
    if (output.defined() && std::ranges::find(callers, storage_of(output)) == callers.end())
      chain.end_in(*output.unsafeGetTensorImpl());
  }
  if (profile != nullptr) {
    *profile = steps_of(plan);
    for (size_t i = 0; const double lap : stopwatch->laps_ms()) (*profile)[i++].milliseconds = lap;
  }
  return outputs;
}

}  // namespace at::inline sconce::program
