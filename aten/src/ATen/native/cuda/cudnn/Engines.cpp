// Asks cuDNN which engines take a convolution, and makes execution plans of them.

#include <ATen/native/cuda/conv/Probed.h>
#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/cuda/cudnn/ConvGraph.h>
#include <ATen/native/cuda/plan/Workspace.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

#include <fmt/format.h>

#include <memory>
#include <mutex>
#include <set>

namespace at::inline sconce::native::cudnn {
namespace {

using at::cuda::getCurrentCuDNNHandle;
using cuda::PlanOptions;

struct Engine {
  std::shared_ptr<Descriptor> config;
  std::string name;
  int64_t index = 0;
  bool allowed = true;
};

template <class Note, size_t kCapacity>
auto notes_of(const Descriptor& engine, cudnnBackendAttributeName_t name) {
  std::vector<Note> notes(kCapacity);
  notes.resize(std::min<size_t>(kCapacity, engine.get_all(name, notes.data(), kCapacity)));
  return [notes](Note note) { return std::ranges::find(notes, note) != notes.end(); };
}

Engine describe(Descriptor config, size_t rank, ScalarType dtype, PlanOptions options) {
  Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
  config.get_all(CUDNN_ATTR_ENGINECFG_ENGINE, &engine, 1);
  const auto has = notes_of<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT>(
      engine, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE);
  const auto behaves = notes_of<cudnnBackendBehaviorNote_t, CUDNN_BEHAVIOR_NOTE_TYPE_COUNT>(
      engine, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE);
  // Such an engine takes a second to start, and precompiled ones cover the same graphs.
  const bool compiles = behaves(CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION);
  const bool uses_tf32 = dtype == kFloat && has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  // These mix a whole tile's pixels, so one NaN spoils its neighbours.
  const bool transforms = has(CUDNN_NUMERICAL_NOTE_FFT) || has(CUDNN_NUMERICAL_NOTE_WINOGRAD);
  const int64_t index = engine.get_integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
  return {.config = std::make_shared<Descriptor>(std::move(config)),
          .name = fmt::format("engine {}, heuristic {}", index, rank),
          .index = index,
          .allowed = !compiles && !transforms && !has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS) &&
                     !has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION) &&
                     !(uses_tf32 && !options.tf32) &&
                     !(has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC) && options.deterministic)};
}

struct Graph {
  Graph(const ConvProblem& problem, cudnnHandle_t handle)
      : parts(problem),
        whole(Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                  .set_all(CUDNN_ATTR_OPERATIONGRAPH_OPS, parts.operations())
                  .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle)
                  .finalize()) {}

  std::vector<Descriptor> configs(cudnnBackendHeurMode_t mode) const {
    const Descriptor heuristic = Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                                     .set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, whole)
                                     .set(CUDNN_ATTR_ENGINEHEUR_MODE, mode)
                                     .finalize();
    std::vector<Descriptor> found;
    for (int64_t i = heuristic.get_all<Descriptor>(CUDNN_ATTR_ENGINEHEUR_RESULTS, nullptr, 0);
         i > 0; --i) {
      found.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    }
    if (!found.empty()) {
      const auto count = std::min<size_t>(
          found.size(),
          heuristic.get_all(CUDNN_ATTR_ENGINEHEUR_RESULTS, found.data(), found.size()));
      found.erase(found.begin() + count, found.end());
    }
    return found;
  }

  ConvGraph parts;
  Descriptor whole;
};

class ExecutionPlan {
 public:
  ExecutionPlan(std::shared_ptr<const Graph> graph, std::shared_ptr<Descriptor> config)
      : graph_(std::move(graph)),
        config_(std::move(config)),
        plan_(Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                  .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, getCurrentCuDNNHandle())
                  .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, *config_)
                  .finalize()),
        workspace_bytes_(plan_.get_integer(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE)) {}

  void run(const ConvProblem& problem) {
    const DataPtr workspace = cuda::allocate_workspace(workspace_bytes_);
    cudnnHandle_t handle = getCurrentCuDNNHandle();
    const std::lock_guard lock(mutex_);
    // A pack cannot be changed, but in a loop the allocator tends to hand out the same blocks.
    const std::array addresses{problem.input, problem.weight,   problem.output,
                               problem.bias,  problem.residual, workspace.get()};
    if (addresses != packed_) {
      pack_ = ConvGraph::variant_pack(problem, workspace.get());
      packed_ = addresses;
    }
    c10::cuda::launch_vendor("cudnnBackendExecute", [&] {
      AT_CUDNN_CHECK(C10_CUDA_RETRY_OOM(
          at::cuda::cudnn().cudnnBackendExecute(handle, plan_.raw(), pack_.raw())));
    });
  }

 private:
  std::shared_ptr<const Graph> graph_;
  std::shared_ptr<Descriptor> config_;
  Descriptor plan_;
  int64_t workspace_bytes_;
  std::mutex mutex_;  // Not every engine lets two threads execute one plan at once.
  Descriptor pack_{CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR};
  std::array<void*, 6> packed_{};
};

// cuDNN says "none" by failing, at any step from the first descriptor on.
template <class Step>
void unless_refused(Step step) {
  try {
    step();
  } catch (const CuDNNError& error) {
    const int category = CUDNN_STATUS_CATEGORY(error.get_error_code());
    if (category != CUDNN_STATUS_BAD_PARAM && category != CUDNN_STATUS_NOT_SUPPORTED) throw;
  }
}

cuda::Candidates<ConvProblem> list_engines(const ConvProblem& problem, PlanOptions options) {
  cudnnHandle_t handle = getCurrentCuDNNHandle();
  std::shared_ptr<const Graph> graph;
  unless_refused([&] { graph = std::make_shared<const Graph>(problem, handle); });
  if (graph == nullptr) return {};

  std::vector<Engine> engines;
  for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    unless_refused([&] {
      for (Descriptor& config : graph->configs(mode)) {
        engines.push_back(describe(std::move(config), engines.size(), problem.dtype, options));
      }
    });
  }
  std::erase_if(engines, [](const Engine& engine) { return !engine.allowed; });

  // An engine comes in many configurations, which share its faults.
  const auto failed = std::make_shared<std::set<int64_t>>();
  cuda::Candidates<ConvProblem> candidates;
  for (const Engine& engine : engines) {
    const auto build = [=]() -> cuda::Runner<ConvProblem> {
      if (failed->contains(engine.index)) return nullptr;
      const auto plan = std::make_shared<ExecutionPlan>(graph, engine.config);
      cuda::Runner<ConvProblem> run =
          cuda::probed([plan](const ConvProblem& p) { plan->run(p); }, problem);
      if (!run) failed->insert(engine.index);
      return run;
    };
    candidates.push_back({engine.name, build});
  }
  return candidates;
}

}  // namespace
}  // namespace at::inline sconce::native::cudnn

namespace at::inline sconce::native::cuda {

Candidates<ConvProblem> cudnn_candidates(const ConvProblem& problem, PlanOptions options) {
  const bool fusable = problem.pass == ConvPass::Forward
                           ? cudnn::ConvGraph::takes(problem.activation)
                           : !problem.has_epilogue();
  // Some engines ignore the alignment that a tensor declares, and fault.
  const bool applies = isFloatingType(problem.dtype) && fusable && is_aligned(problem);
  return applies ? cudnn::list_engines(problem, options) : Candidates<ConvProblem>{};
}

}  // namespace at::inline sconce::native::cuda
