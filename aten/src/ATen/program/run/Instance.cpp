#include <ATen/program/run/Instance.h>

#include <ATen/program/run/Inputs.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/detail/OpFrame.h>

namespace at::inline sconce::program {

// Since the load, another program may have made state of a weight, or brought its own.
bool Instance::suits_optimised_plan(const Weights& weights) const {
  const auto still_holds = [&](size_t weight) {
    const WeightSource& source = loaded->sources[weight];
    return source.name.empty() ||
           (weights.identity_of(source.name) == source.identity && !weights.is_state(source.name));
  };
  return loaded->optimised && std::ranges::all_of(loaded->optimised->assumed, still_holds);
}

BoundPlan Instance::bind(const Plan& plan) const {
  const std::set<Slot> read = read_from(plan, 0);
  Weights weights = *snapshot_;
  std::vector<Tensor> tensors;
  std::vector<const StorageImpl*> state;
  for (size_t i = 0; i < loaded->sources.size(); ++i) {
    const WeightSource& source = loaded->sources[i];
    const auto find = [&] { return weights.tensor_of(loaded->plain.model.weights[i], source); };
    if (read.contains(plan.model.weights[i].slot) && find().device() != loaded->device)
      weights.unpark(loaded->device);
    tensors.push_back(find());
    if (weights.is_state(source.name)) state.push_back(storage_of(tensors.back()));
  }
  return {plan, std::move(tensors), std::move(state), loaded->device, loaded->narrow};
}

std::shared_ptr<Runner> Instance::runner(const Memory::Turn& turn) {
  if (snapshot_ != turn.weights()) {
    is_optimised_ = suits_optimised_plan(*turn.weights());
    snapshot_ = turn.weights();
    plain_ = optimised_ = {};
  }
  // A mode is there to show the model's own ops. Only a profiler's wants those that really run.
  const DispatchKeySet modes =
      c10::detail::OperatorEntry::with_modes({}) - DispatchKeySet(DispatchKey::NVTX);
  const bool is_plain = !is_optimised_ || !modes.empty();
  Bound& bound = is_plain ? plain_ : optimised_;
  if (bound.runner == nullptr) {
    const c10::impl::ExcludeDispatchKeyGuard no_modes(modes);
    bound.runner = std::make_shared<Runner>(bind(is_plain ? loaded->plain : *loaded->optimised));
  }
  turn.use_on_stream(bound.runner->bound.tensors(), bound.streams);
  return bound.runner;
}

std::vector<ProgramStep> Instance::steps() {
  const DeviceGuard guard(loaded->device);
  return steps_of(runner(Memory::Turn(*memory))->bound.plan);
}

std::vector<Tensor> Instance::call(ArrayRef<Program::Argument> arguments, CallSite site,
                                   std::vector<ProgramStep>* profile) try {
  const Stack inputs = [&] {
    const c10::detail::OpFrame frame("Program", site);
    return checked_inputs(loaded->plain.model.signature, arguments, loaded->device, loaded->narrow);
  }();

  const DeviceGuard guard(loaded->device);
  std::optional<Memory::Turn> turn(std::in_place, *memory);
  const std::shared_ptr<Runner> chosen = runner(*turn);
  if (!chosen->bound.has_state()) turn.reset();
  return chosen->call(inputs, site, profile);
} catch (...) {
  mark_skipped(loaded->groups);
  throw;
}

}  // namespace at::inline sconce::program
