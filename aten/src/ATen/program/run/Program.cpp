#include <ATen/Program.h>

#include <ATen/program/graph/Refuse.h>
#include <ATen/program/passes/Passes.h>
#include <ATen/program/run/Inputs.h>
#include <ATen/program/run/Load.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/detail/OpFrame.h>

#if SCONCE_WITH_CUDA
#include <ATen/cuda/JitCache.h>
#endif

#include <fmt/ranges.h>

namespace at::inline sconce {
namespace {

using c10::detail::OpFrame;
using program::Instance;
using program::Loaded;
using program::Memory;
using program::Rehearsal;

// The weights, in a turn and on the current stream.
template <class Body>
auto with_weights(const Instance& instance, const char* name, CallSite site, const Body& body) {
  const OpFrame frame(name, site);
  const DeviceGuard guard(instance.loaded->device);
  const Memory::Turn turn(*instance.memory);
  std::vector<Tensor> state;
  for (const std::string& buffer : turn.weights()->state_names())
    state.push_back(*turn.weights()->find(buffer));
  std::vector<Stream> seen;
  turn.use_on_stream(state, seen);
  return body(*turn.weights());
}

}  // namespace

const Instance* Program::instance_of(const Program* program) {
  return program != nullptr ? program->instance_.get() : nullptr;
}

Program Program::load(const std::string& path, const ProgramOptions& options) {
  return Program(
      load_instance(path, options, instance_of(options.share), Rehearsal::Sizes::Typical));
}

Program Program::warm(const std::string& path, const ProgramOptions& options) {
  Program program(load_instance(path, options, instance_of(options.share), Rehearsal::Sizes::Many));
#if SCONCE_WITH_CUDA
  if (!program.device().is_cuda()) return program;
  // A real call gets past data-dependent sizes, and probes the libraries' kernels.
  if (takes_made_up_inputs(program.instance_->loaded->plain.model)) {
    at::cuda::wait_for_compiles();
    call_with_typical_inputs(*program.clone().instance_);
  }
  at::cuda::wait_for_compiles();
#endif
  return program;
}

ProgramSummary Program::inspect(const std::string& path, Device device) {
  const io::Archive archive(path);
  program::Model model = program::read_model(archive, device);
  program::mark_writes(model);
  ProgramSummary summary{model.torch_version,
                         describe_ports(model.signature.inputs, model.signature, std::nullopt),
                         describe_ports(model.signature.outputs, model.signature, std::nullopt),
                         {},
                         model.calls,
                         {model.missing.begin(), model.missing.end()}};
  std::set<std::string> members;
  for (const program::Weight& weight : model.weights) {
    if (weight.written && !weight.is_numbered()) summary.state.push_back(weight.name);
    if (members.insert(weight.member).second) summary.weight_bytes += archive.size(weight.member);
  }
  if (model.missing.empty()) {
    const auto instance =
        program::forecast(archive, program::read_model(archive, kMeta), {.device = device});
    summary.plan = steps_of(instance->loaded->optimised.value());
  }
  return summary;
}

std::vector<Tensor> Program::operator()(const std::vector<Argument>& arguments,
                                        CallSite site) const {
  return instance_->call(arguments, site);
}

std::vector<ProgramStep> Program::plan() const { return instance_->steps(); }

std::vector<ProgramStep> Program::profile(const std::vector<Argument>& arguments,
                                          CallSite site) const {
  std::vector<ProgramStep> steps;
  instance_->call(arguments, site, &steps);
  return steps;
}

Device Program::device() const { return instance_->loaded->device; }
const std::vector<ProgramPort>& Program::inputs() const { return instance_->loaded->inputs; }
const std::vector<ProgramPort>& Program::outputs() const { return instance_->loaded->outputs; }

std::vector<std::string> Program::state() const {
  return with_weights(*instance_, "Program::state", CallSite::unknown(),
                      std::mem_fn(&program::Weights::state_names));
}

Tensor Program::buffer(const std::string& name, CallSite site) const {
  return with_weights(*instance_, "Program::buffer", site, [&](const program::Weights& weights) {
    const Tensor* const found = weights.find(name);
    TORCH_CHECK_VALUE(found != nullptr, "there is no buffer or weight ", program::excerpt(name),
                      "; the state is ", weights.state_names());
    return found->device() == device() ? found->clone() : found->to(device());
  });
}

void Program::reset(CallSite site) const {
  with_weights(*instance_, "Program::reset", site, std::mem_fn(&program::Weights::reset_state));
}

Program Program::clone(CallSite site) const {
  const auto memory = std::make_shared<Memory>(device());
  with_weights(*instance_, "Program::clone", site, [&](const program::Weights& weights) {
    Memory::Turn(*memory).replace(weights.with_own_state());
  });
  return Program(std::make_shared<Instance>(instance_->loaded, memory));
}

Program Program::sharing(const Program& other) const {
  const Loaded& loaded = *instance_->loaded;
  check_shareable(*other.instance_->loaded, loaded.device, loaded.narrow);
  const auto snapshot = [](const Program& of) {
    return Memory::Turn(*of.instance_->memory).weights();
  };
  const auto ours = snapshot(*this);
  const auto theirs = snapshot(other);
  for (const program::WeightSource& source : loaded.sources) {
    if (source.name.empty()) continue;
    const Tensor& wanted = *ours->find(source.name);
    const Tensor* const found = theirs->find(source.name);
    TORCH_CHECK_VALUE(
        found != nullptr && found->sizes() == wanted.sizes() && found->dtype() == wanted.dtype() &&
            (!ours->is_state(source.name) || theirs->is_state(source.name)),
        "the other program has no ", program::excerpt(source.name),
        " like this one's; load both with ProgramOptions::share, and clone after that");
  }
  return Program(std::make_shared<Instance>(instance_->loaded, other.instance_->memory));
}

}  // namespace at::inline sconce
