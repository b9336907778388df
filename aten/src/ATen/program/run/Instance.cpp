#include <ATen/program/run/Instance.h>

#include <ATen/program/run/Inputs.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/detail/OpFrame.h>

namespace at::inline sconce::program {

std::shared_ptr<const Instance::Bound> Instance::bind(const Memory::Turn& turn) {
  if (!bound_ || bound_->snapshot != turn.weights()) {
    std::vector<Tensor> weights;
    std::vector<const StorageImpl*> state;
    for (size_t i = 0; i < loaded->sources.size(); ++i) {
      const WeightSource& source = loaded->sources[i];
      weights.push_back(turn.weights()->tensor_of(loaded->plain.model.weights[i], source));
      if (turn.weights()->is_state(source.name)) state.push_back(storage_of(weights.back()));
    }
    // Since the load, another program may have made state of a weight, or brought its own.
    const auto still_holds = [&](const std::pair<size_t, Tensor>& assumed) {
      const Tensor& weight = weights[assumed.first];
      return weight.is_alias_of(assumed.second) &&
             weight.storage_offset() == assumed.second.storage_offset() &&
             !turn.weights()->is_state(loaded->sources[assumed.first].name);
    };
    const auto runner_of = [&](const Plan& plan) {
      return std::make_shared<Runner>(
          BoundPlan(plan, weights, state, loaded->device, loaded->narrow));
    };
    const std::shared_ptr<Runner> plain = runner_of(loaded->plain);
    const bool holds =
        loaded->optimised && std::ranges::all_of(loaded->optimised->assumed, still_holds);
    bound_ = std::make_shared<Bound>(Bound{turn.weights(), !state.empty(), plain,
                                           holds ? runner_of(*loaded->optimised) : plain});
    streams_.clear();
  }
  turn.use_on_stream(bound_->fastest->bound.tensors(), streams_);
  return bound_;
}

// A mode is there to show the model's own ops. Only a profiler's wants those that really run.
Runner& Instance::Bound::runner() const {
  const DispatchKeySet modes =
      c10::detail::OperatorEntry::with_modes({}) - DispatchKeySet(DispatchKey::NVTX);
  return modes.empty() ? *fastest : *plain;
}

std::vector<ProgramStep> Instance::steps() {
  const DeviceGuard guard(loaded->device);
  return steps_of(bind(Memory::Turn(*memory))->runner().bound.plan);
}

std::vector<Tensor> Instance::call(ArrayRef<Program::Argument> arguments, CallSite site,
                                   std::vector<ProgramStep>* profile) try {
  const Stack inputs = [&] {
    const c10::detail::OpFrame frame("Program", site);
    return checked_inputs(loaded->plain.model.signature, arguments, loaded->device, loaded->narrow);
  }();

  const DeviceGuard guard(loaded->device);
  std::optional<Memory::Turn> turn(std::in_place, *memory);
  const std::shared_ptr<const Bound> bound = bind(*turn);
  if (!bound->has_state) turn.reset();
  return bound->runner().call(inputs, site, profile);
} catch (...) {
  mark_skipped(loaded->groups);
  throw;
}

}  // namespace at::inline sconce::program
