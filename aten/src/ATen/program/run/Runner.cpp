#include <ATen/program/run/Runner.h>

#include <ATen/program/run/Stopwatch.h>
#include <c10/core/internal/failure/FailureChain.h>

#if SCONCE_WITH_CUDA
#include <ATen/program/run/cuda/Replay.h>
#endif

namespace at::inline sconce::program {

std::vector<Tensor> Runner::call(const Stack& inputs, CallSite site,
                                 std::vector<ProgramStep>* profile) {
  const std::vector<const StorageImpl*> lasting = bound.lasting(inputs);
  c10::detail::FailureChain chain(lasting);
  std::vector<const StorageImpl*> callers;
  for (const IValue& input : inputs) {
    if (!input.isTensor()) continue;
    chain.start_from(*input.toTensor().unsafeGetTensorImpl());
    callers.push_back(storage_of(input));
  }
  std::vector<Tensor> outputs =
      profile != nullptr ? run_timed(inputs, site, *profile) : run(inputs, site);
  for (const Tensor& output : outputs) {
    if (output.defined() && std::ranges::find(callers, storage_of(output)) == callers.end())
      chain.end_in(*output.unsafeGetTensorImpl());
  }
  return outputs;
}

std::vector<Tensor> Runner::run(const Stack& inputs, CallSite site) {
  const auto interpret = [&](const Stack& size_values) {
    return bound.start(inputs, size_values, site).run_from(0);
  };
  if (!shortcuts_.apply()) return bound.outputs(interpret({}), site);

  Shape shape = Shape::of(bound, inputs);
  const std::shared_ptr<const Shortcut> shortcut = shortcuts_.find(shape, inputs);
  if (shortcut == nullptr) {
    const Stack results = interpret({});
    shortcuts_.add(std::move(shape), nodes_to_capture(bound, inputs, results));
    return bound.outputs(results, site);
  }
#if SCONCE_WITH_CUDA
  if (shortcut->replay != nullptr) {
    try {
      if (auto outputs = shortcut->replay->run(inputs, site)) return std::move(*outputs);
    } catch (const c10::OutOfMemoryError&) {
      shortcuts_.drop_replay(shape);
      if (!bound.lasting(inputs).empty()) throw;  // The graph may have written to it.
    }
  }
#endif
  return bound.outputs(interpret(shortcut->size_values), site);
}

std::vector<Tensor> Runner::run_timed(const Stack& inputs, CallSite site,
                                      std::vector<ProgramStep>& profile) const {
  Interpreter interpreter = bound.start(inputs, {}, site);
  Stopwatch stopwatch(bound.device);
  interpreter.stopwatch = &stopwatch;
  std::vector<Tensor> outputs = bound.outputs(interpreter.run_from(0), site);
  profile = steps_of(bound.plan);
  for (size_t i = 0; const double lap : stopwatch.laps_ms()) profile[i++].milliseconds = lap;
  return outputs;
}

}  // namespace at::inline sconce::program
