#include <ATen/Program.h>

#include <ATen/Functions.h>
#include <ATen/math/Quantized.h>
#include <ATen/program/graph/Refuse.h>
#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/passes/Passes.h>
#include <ATen/program/run/Inputs.h>
#include <ATen/program/run/Instance.h>
#include <ATen/program/run/Rehearsal.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/detail/DeviceBackend.h>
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

void check_complete(const program::Model& model, const io::Archive& archive) {
  if (model.missing.empty()) return;
  std::string list;
  for (const std::string& name : model.missing) list += "\n    " + program::excerpt(name);
  throw c10::NotImplementedError(
      str("cannot load ", archive.file().path(), ": Sconce lacks ", model.missing.size(),
          " of the things that it needs:", list,
          "\n  Register your own operators before the load. For "
          "PyTorch's, save the program after run_decompositions(), or before if you did."));
}

void check_shareable(const Loaded& other, Device device, std::optional<ScalarType> dtype) {
  TORCH_CHECK_VALUE(other.device == device, "a program on ", device, " cannot share with one on ",
                    other.device);
  TORCH_CHECK_VALUE(other.narrow == dtype, "programs that share need the same dtype option");
}

void check_narrowable(const program::Model& model, ScalarType narrow) {
  const auto has = [&](ScalarType dtype) {
    return std::ranges::any_of(model.weights, [&](const program::Weight& weight) {
      return weight.in_state_dict && weight.dtype == dtype;
    });
  };
  const ScalarType other = narrow == kHalf ? kBFloat16 : kHalf;
  TORCH_CHECK_VALUE(has(kFloat) || has(narrow) || !has(other), "only a float32 program can run in ",
                    narrow, ", and this one was exported in ", other);
}

std::shared_ptr<const Loaded> load_into(Memory& memory, const io::Archive& archive,
                                        program::Model model, const ProgramOptions& options,
                                        const program::Target& target) {
  program::prepare(model);
  if (options.quantize != Quantize::No) {
    program::Draft rounded{std::move(model), target};
    program::quantize_weights(rounded, options.quantize == Quantize::Int4 ? options.group_size : 0);
    model = std::move(rounded.model);
    if (model.quantized.empty() && !options.device.is_meta())
      TORCH_WARN(archive.file().path(), " has no weight that can be quantised");
  }
  std::optional<program::Draft> draft;
  std::vector<std::vector<program::Slot>> siblings;
  if (options.optimize) {
    program::simplify(draft.emplace(program::Draft{model, target}));
    siblings = program::sibling_weights(*draft);
  }

  const DeviceGuard guard(options.device);
  const std::scoped_lock one_load_at_a_time(memory.loading);
  program::Weights weights = *Memory::Turn(memory).weights();
  auto sources = weights.load(archive, model, options, siblings);
  std::optional<program::Plan> optimised;
  if (draft) {
    std::vector<Tensor> fixed(sources.size());
    for (size_t i = 0; i < sources.size(); ++i) {
      draft->model.weights[i].written |= weights.is_state(sources[i].name);
      if (!draft->model.weights[i].written)
        fixed[i] = weights.tensor_of(model.weights[i], sources[i]);
    }
    try {
      optimised = program::optimised_plan(std::move(*draft), fixed, options.device);
      if (options.replay == false) optimised->replayable.reset();
      optimised->spares_bare_waits = !options.replay.has_value();
    } catch (const c10::OutOfMemoryError&) {
      TORCH_WARN(archive.file().path(),
                 " will run unoptimised: there is no memory for its folded weights");
    }
  }
  Memory::Turn(memory).replace(std::move(weights));

  auto inputs = describe_ports(model.signature.inputs, model.signature, options.dtype);
  auto outputs = describe_ports(model.signature.outputs, model.signature, options.dtype);
  return std::make_shared<Loaded>(
      Loaded{program::plain_plan(std::move(model)), std::move(optimised), options.device,
             options.dtype, std::move(sources), std::move(inputs), std::move(outputs)});
}

// What would run on `options.device`, worked out on Meta.
std::shared_ptr<Instance> forecast(const io::Archive& archive, program::Model model,
                                   const ProgramOptions& options) {
  const auto memory = std::make_shared<Memory>(kMeta);
  const ProgramOptions on_meta{.device = kMeta,
                               .dtype = options.dtype,
                               .quantize = options.quantize,
                               .group_size = options.group_size,
                               .optimize = options.optimize};
  return std::make_shared<Instance>(load_into(*memory, archive, std::move(model), on_meta,
                                              program::Target::of(options.device, options.dtype)),
                                    memory);
}

std::shared_ptr<Instance> load_instance(const std::string& path, ProgramOptions options,
                                        const Instance* shared, Rehearsal::Sizes sizes) {
  if (options.dtype == kFloat) options.dtype.reset();
  TORCH_CHECK_VALUE(!options.dtype || options.dtype == kHalf || options.dtype == kBFloat16,
                    "a program can run in Half or BFloat16, but not in ",
                    options.dtype.value_or(kFloat));
  TORCH_CHECK_VALUE(options.group_size > 0 && options.group_size % math::kInt4Run == 0,
                    "group_size must be a positive multiple of 32, but is ", options.group_size);
  const io::Archive archive(path);
  // A GPU's context is made while the graph is read.
  if (!options.device.is_cuda()) {
    options.device = at::empty({0}, options.device).device();
  } else if (!options.device.has_index()) {
    options.device = {kCUDA, c10::detail::cuda_backend().current_device()};
  }
  std::optional<io::Archive> its_own;  // An archive is read by one thread.
  const Rehearsal rehearsal(
      options.device, sizes, [&] { return program::read_model(its_own.emplace(path), kMeta); },
      [&](program::Model model) { return forecast(its_own.value(), std::move(model), options); });
  program::Model model = program::read_model(archive, options.device);
  check_complete(model, archive);
  if (options.dtype) check_narrowable(model, *options.dtype);
  if (shared != nullptr) check_shareable(*shared->loaded, options.device, options.dtype);
  const auto memory = shared != nullptr ? shared->memory : std::make_shared<Memory>(options.device);
  return std::make_shared<Instance>(load_into(*memory, archive, std::move(model), options,
                                              program::Target::of(options.device, options.dtype)),
                                    memory);
}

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

Program Program::load(const std::string& path, const ProgramOptions& options) {
  return Program(load_instance(path, options,
                               options.share != nullptr ? options.share->instance_.get() : nullptr,
                               Rehearsal::Sizes::Typical));
}

Program Program::warm(const std::string& path, const ProgramOptions& options) {
  Program program(load_instance(path, options,
                                options.share != nullptr ? options.share->instance_.get() : nullptr,
                                Rehearsal::Sizes::Many));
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
        forecast(archive, program::read_model(archive, kMeta), {.device = device});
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
    return found->clone();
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
