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
    bool may_have_run = false;
    try {
      shortcut->replay->reserve_results();
      may_have_run = true;
      if (auto outputs = shortcut->replay->run(inputs, site)) return std::move(*outputs);
    } catch (const c10::OutOfMemoryError&) {
      shortcuts_.drop_replay(shape);
      if (may_have_run && !bound.lasting(inputs).empty())
        throw;  // The graph may have written to it.
    }
  }
#endif
  return bound.outputs(interpret(shortcut->size_values), site);
}

std::vector<Tensor> Runner::run_timed(const Stack& inputs, CallSite site,
                                      std::vector<ProgramStep>& profile) {
  std::shared_ptr<const Shortcut> shortcut;
  if (shortcuts_.apply()) shortcut = shortcuts_.find(Shape::of(bound, inputs), inputs);
  const Stack size_values = shortcut != nullptr ? shortcut->size_values : Stack();
  const std::unique_ptr<Stopwatch> stopwatch = Stopwatch::on(bound.device);
  std::optional<std::vector<Tensor>> outputs;
#if SCONCE_WITH_CUDA
  // The same graph again, for the stopwatch to learn which step makes each node.
  std::optional<Replay> replay;
  if (stopwatch->sees_kernels() && shortcut != nullptr && shortcut->replay != nullptr &&
      Replay::can_capture_now(bound))
    replay.emplace(bound, inputs, size_values, shortcut->replay->end(), stopwatch.get());
#endif
  stopwatch->start();
#if SCONCE_WITH_CUDA
  if (replay) outputs = replay->run(inputs, site);
#endif
  if (!outputs) {
    Interpreter interpreter = bound.start(inputs, size_values, site);
    interpreter.stopwatch = stopwatch.get();
    outputs = bound.outputs(interpreter.run_from(0), site);
  }
  profile = steps_of(bound.plan);
  stopwatch->stop(profile);
  return std::move(*outputs);
}

}  // namespace at::inline sconce::program
