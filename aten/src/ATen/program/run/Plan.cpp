#include <ATen/program/run/Plan.h>

#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/passes/Passes.h>
#include <ATen/program/passes/Subgraph.h>
#include <ATen/program/passes/Traits.h>
#include <ATen/program/run/Interpreter.h>

#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDADeviceAssertionHost.h>
#include <c10/cuda/CUDAStream.h>
#endif

namespace at::inline sconce::program {
namespace {

bool evaluate_node(const Node& node, Draft& draft, [[maybe_unused]] Device device) {
  const auto [graph, reads] = subgraph_of({&node}, draft.model.graph.values);
  Stack values;
  values.reserve(reads.size());
  for (const Slot slot : reads) values.emplace_back(draft.constants.at(slot));
  try {
    values = Interpreter(graph, draft.target.narrow, CallSite::unknown()).run(values);
#if SCONCE_WITH_CUDA
    if (device.is_cuda()) c10::cuda::getCurrentCUDAStream(device.index()).synchronize();
#endif
  } catch (const c10::Error&) {
    return false;
  }
  const auto is_tensor = [](const IValue& value) {
    return value.isTensor() && value.toTensor().defined();
  };
  if (!std::ranges::all_of(values, is_tensor)) return false;
  auto next = values.begin();
  for (const Result& result : node.results) {
    for (const Slot slot : result.slots) draft.constants[slot] = next++->toTensor();
  }
  return true;
}

bool is_read_by(const std::optional<SizeWork>& work, Slot slot) {
  return work && std::ranges::count(work->subgraph.reads, slot) != 0;
}

std::string name_of_projection(const Node& node) {
  const auto has = [&](const char* argument) { return !node.operand_named(argument)->is_none(); };
  const std::string& activation = node.operand_named("activation")->constant.toStringRef();
  return str(has("norm_weight") ? "rms_norm+" : "", has("scales") ? "quantized_linear" : "linear",
             has("residual") ? "+add" : "", activation == "none" ? "" : '+' + activation,
             has("gate") ? "+mul" : "");
}

std::string name_of(const Node& node) {
  switch (node.kind) {
    case Node::Kind::Call: {
      if (is_one_of(node, {"_project"})) return name_of_projection(node);
      std::string name = node.op.value().unsafe_entry().display_name;
      if (!is_one_of(node, {"fused_convolution", "fused_linear", "projected_convolution",
                            "quantized_linear"}))
        return name;
      if (name.starts_with("fused_")) name.erase(0, name.find('_') + 1);
      const Operand* const residual = node.operand_named("residual");
      if (residual != nullptr && residual->slot != kNoSlot) name += "+add";
      const std::string& activation = node.operand_named("activation")->constant.toStringRef();
      return activation == "none" ? name : name + '+' + activation;
    }
    case Node::Kind::Chain: {
      std::string name;
      for (const Node& part : node.chain->graph.main.nodes)
        name += (name.empty() ? "" : "+") + name_of(part);
      return name;
    }
    case Node::Kind::Calculate:
      return "arithmetic on sizes";
    case Node::Kind::Branch:
      return "cond";
    case Node::Kind::Loop:
      return "while_loop";
    case Node::Kind::Arrange:
      break;
  }
  return "the export's layout";
}

}  // namespace

Plan plain_plan(Model prepared) {
  finish(prepared, Exposed::AsComputed);
  return {std::move(prepared)};
}

Plan optimised_plan(Draft draft, TensorList fixed, Device device) {
  const c10::impl::ExcludeDispatchKeyGuard no_modes(c10::detail::OperatorEntry::with_modes({}));
#if SCONCE_WITH_CUDA
  // What fails here is no request's concern, and no request's failure may be thrown here.
  std::optional<c10::cuda::FailureScope> own_failures;
  if (device.is_cuda()) own_failures.emplace();
#endif
  const std::vector<Weight>& weights = draft.model.weights;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (fixed[i].defined()) draft.constants[weights[i].slot] = fixed[i];
  }
  draft.evaluate = [&](const Node& node) { return evaluate_node(node, draft, device); };
  specialise(draft);
#if SCONCE_WITH_CUDA
  // A kernel may read a constant without waiting for the one before it.
  if (device.is_cuda()) c10::cuda::getCurrentCUDAStream(device.index()).synchronize();
#endif

  Plan plan;
  std::set<size_t> assumed;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (draft.assumed.contains(weights[i].slot)) assumed.insert(i);
    draft.constants.erase(weights[i].slot);
  }
  for (auto& [slot, tensor] : draft.constants) {
    draft.model.graph.main.parameters.push_back(slot);
    plan.constants.emplace_back(slot, std::move(tensor));
  }
  plan.model = std::move(draft.model);
  finish(plan.model, Exposed::AsExported);
  if (device.is_cuda()) plan.replayable = as_replayable(plan.model);
  plan.size_work = find_size_work(plan.model);
  for (size_t i = 0; i < fixed.size(); ++i) {
    if (assumed.contains(i) || is_read_by(plan.size_work, plan.model.weights[i].slot))
      plan.assumed.push_back(i);
  }
  return plan;
}

std::set<Slot> read_from(const Plan& plan, size_t first) {
  const Block& block = plan.model.graph.main;
  std::set<Slot> slots;
  const auto read = [&](Slot slot) { slots.insert(slot); };
  for (const Node& node : ArrayRef(block.nodes).slice(first)) node.for_each_read(read);
  for (const Operand& result : block.results) result.for_each_slot(read);
  return slots;
}

std::vector<ProgramStep> steps_of(const Plan& plan) {
  std::vector<ProgramStep> steps;
  for (const Node& node : plan.model.graph.main.nodes) {
    ProgramStep& step = steps.emplace_back(ProgramStep{name_of(node)});
    if (node.origin != nullptr) step.origins.emplace_back(node.origin);
    step.origins.insert(step.origins.end(), node.other_origins.begin(), node.other_origins.end());
  }
  return steps;
}

}  // namespace at::inline sconce::program
