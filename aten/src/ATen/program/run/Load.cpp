#include <ATen/program/run/Load.h>

#include <ATen/Functions.h>
#include <ATen/math/Quantized.h>
#include <ATen/program/graph/Refuse.h>
#include <ATen/program/optimise/Optimise.h>
#include <ATen/program/passes/Passes.h>
#include <ATen/program/run/Inputs.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/detail/DeviceBackend.h>

#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDADeviceAssertionHost.h>
#include <c10/cuda/internal/memory/StreamCache.h>
#endif

namespace at::inline sconce::program {
namespace {

void check_complete(const Model& model, const io::Archive& archive) {
  if (model.missing.empty()) return;
  std::string list;
  for (const std::string& name : model.missing) list += "\n    " + excerpt(name);
  throw c10::NotImplementedError(str(
      "cannot load ", archive.file().path(), ": Sconce lacks ", model.missing.size(),
      " of the things that it needs:", list,
      "\n  Register other operators before the load, as torch::load_library and `sconce --load` "
      "do. For PyTorch's, save the program after run_decompositions(), or before if you did."));
}

void check_narrowable(const Model& model, ScalarType narrow) {
  const auto has = [&](ScalarType dtype) {
    return std::ranges::any_of(model.weights, [&](const Weight& weight) {
      return weight.in_state_dict && weight.dtype == dtype;
    });
  };
  const ScalarType other = narrow == kHalf ? kBFloat16 : kHalf;
  TORCH_CHECK_VALUE(has(kFloat) || has(narrow) || !has(other), "only a float32 program can run in ",
                    narrow, ", and this one was exported in ", other);
}

std::optional<Plan> optimise(Draft draft, const Weights& weights, ArrayRef<WeightSource> sources,
                             const ProgramOptions& options, const std::string& path) try {
  std::vector<Tensor> fixed(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) {
    Weight& weight = draft.model.weights[i];
    weight.written |= weights.is_state(sources[i].name);
    if (!weight.written) fixed[i] = weights.tensor_of(weight, sources[i]);
  }
  Plan plan = optimised_plan(std::move(draft), fixed, options.device);
  if (options.replay == false) plan.replayable.reset();
  plan.spares_bare_waits = !options.replay.has_value();
  return plan;
} catch (const c10::OutOfMemoryError&) {
  TORCH_WARN(path, " will run unoptimised: there is no memory for its folded weights");
  return std::nullopt;
}

// The originals of folded weights are wanted only by modes, buffer() and later loads.
void park_unread_weights(Weights& weights, ArrayRef<WeightSource> sources, const Plan& plan) {
#if SCONCE_WITH_CUDA
  const c10::cuda::FailureScope no_requests_failure_is_thrown_here;
#endif
  const std::set<Slot> slots = read_from(plan, 0);
  std::set<const StorageImpl*> read;
  for (const auto& [slot, constant] : plan.constants) read.insert(storage_of(constant));
  for (size_t i = 0; const Weight& weight : plan.model.weights) {
    if (slots.contains(weight.slot)) read.insert(storage_of(weights.tensor_of(weight, sources[i])));
    ++i;
  }
  weights.park_all_but(read);
}

std::shared_ptr<const Loaded> load_into(Memory& memory, const io::Archive& archive, Model model,
                                        const ProgramOptions& options, const Target& target) {
  prepare(model);
  if (options.quantize != Quantize::No) {
    Draft rounded{std::move(model), target};
    quantize_weights(rounded, options.quantize == Quantize::Int4 ? options.group_size : 0);
    model = std::move(rounded.model);
    if (model.quantized.empty() && !options.device.is_meta())
      TORCH_WARN(archive.file().path(), " has no weight that can be quantised");
  }
  std::optional<Draft> draft;
  std::vector<std::vector<Slot>> siblings;
  if (options.optimize) {
    simplify(draft.emplace(Draft{model, target}));
    siblings = sibling_weights(*draft);
  }

  const DeviceGuard guard(options.device);
  const std::scoped_lock one_load_at_a_time(memory.loading);
  Weights weights = *Memory::Turn(memory).weights();
  auto sources = weights.load(archive, model, options, siblings);
#if SCONCE_WITH_CUDA
  std::optional<c10::cuda::detail::PassingMemory> both_forms_of_weights;
  if (options.device.is_cuda()) both_forms_of_weights.emplace(/*large_bytes=*/1 << 20);
#endif
  std::optional<Plan> optimised;
  if (draft)
    optimised = optimise(std::move(*draft), weights, sources, options, archive.file().path());
  auto inputs = describe_ports(model.signature.inputs, model.signature, options.dtype);
  auto outputs = describe_ports(model.signature.outputs, model.signature, options.dtype);
  Plan plain = plain_plan(std::move(model));
  if (options.device.is_cuda())
    park_unread_weights(weights, sources, optimised ? *optimised : plain);
  Memory::Turn(memory).replace(std::move(weights));
  return std::make_shared<Loaded>(Loaded{std::move(plain), std::move(optimised), options.device,
                                         options.dtype, std::move(sources), std::move(inputs),
                                         std::move(outputs)});
}

}  // namespace

void check_shareable(const Loaded& other, Device device, std::optional<ScalarType> dtype) {
  TORCH_CHECK_VALUE(other.device == device, "a program on ", device, " cannot share with one on ",
                    other.device);
  TORCH_CHECK_VALUE(other.narrow == dtype, "programs that share need the same dtype option");
}

std::shared_ptr<Instance> forecast(const io::Archive& archive, Model model,
                                   const ProgramOptions& options) {
  const auto memory = std::make_shared<Memory>(kMeta);
  const ProgramOptions on_meta{.device = kMeta,
                               .dtype = options.dtype,
                               .quantize = options.quantize,
                               .group_size = options.group_size,
                               .optimize = options.optimize};
  return std::make_shared<Instance>(load_into(*memory, archive, std::move(model), on_meta,
                                              Target::of(options.device, options.dtype)),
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
      options.device, sizes, [&] { return read_model(its_own.emplace(path), kMeta); },
      [&](Model model) { return forecast(its_own.value(), std::move(model), options); });
  Model model = read_model(archive, options.device);
  check_complete(model, archive);
  if (options.dtype) check_narrowable(model, *options.dtype);
  if (shared != nullptr) check_shareable(*shared->loaded, options.device, options.dtype);
  const auto memory = shared != nullptr ? shared->memory : std::make_shared<Memory>(options.device);
  return std::make_shared<Instance>(load_into(*memory, archive, std::move(model), options,
                                              Target::of(options.device, options.dtype)),
                                    memory);
}

}  // namespace at::inline sconce::program
