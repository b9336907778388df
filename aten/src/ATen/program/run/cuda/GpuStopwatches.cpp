#include <ATen/program/run/cuda/GpuStopwatches.h>

#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/HostCallback.h>
#include <c10/cuda/internal/graph/Assembly.h>

#include <cxxabi.h>

#include <deque>
#include <future>

namespace at::inline sconce::program {
namespace {

using c10::cuda::cuda_try;
using c10::cuda::DriverAPI;
using c10::cuda::getCurrentCUDAStream;

// The host may have to wait for the device before it has queued all, as when it reads a value.
constexpr std::chrono::milliseconds kLongestHold{100};

// Without its result, its parameters and Sconce's namespaces.
std::string kernel_name(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> spelt(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (spelt == nullptr || !symbol.starts_with("_Z")) return symbol;
  std::string name = spelt.get();
  if (name.ends_with(')')) name.erase(name.rfind('('));
  if (name.starts_with("void ")) name.erase(0, name.find(' ') + 1);
  for (const std::string_view scope :
       {"at::sconce::native::cuda::", "at::sconce::", "c10::sconce::"}) {
    for (size_t at = name.find(scope); at != std::string::npos; at = name.find(scope, at))
      name.erase(at, scope.size());
  }
  return name;
}

CUgraph graph_under_way(CUstream stream) {
  if (const auto* const assembly = c10::cuda::detail::Assembly::on(stream))
    return assembly->graph();
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  cuda_try<&DriverAPI::cuStreamGetCaptureInfo>(stream, &status, nullptr, &graph, nullptr, nullptr,
                                               nullptr);
  return graph;
}

class EventStopwatch final : public Stopwatch {
  void mark(size_t /*step*/) override { events_.emplace_back(cudaEventDefault).record(); }

  void stop(std::vector<ProgramStep>& steps) override {
    events_.back().synchronize();
    for (size_t i = 0; i < steps.size(); ++i)
      steps[i].milliseconds = events_[i].elapsed_time(events_[i + 1]);
  }

  std::deque<c10::cuda::CUDAEvent> events_;
};

class KernelStopwatch final : public Stopwatch {
  bool sees_kernels() const override { return true; }

  // The stream stands still until the call is queued, so that no kernel waits for the host.
  void start() override {
    c10::cuda::launch_host_callback(
        [queued = queued_.get_future()] { queued.wait_for(kLongestHold); });
    trace_.label(0);
  }

  void mark(size_t step) override {
    if (!getCurrentCUDAStream().is_capturing()) return trace_.label(step);
    note_new_nodes();
    captured_step_ = step;
  }

  void stop(std::vector<ProgramStep>& steps) override {
    queued_.set_value();
    getCurrentCUDAStream().synchronize();
    share_out(trace_.collect(), graph_steps_, steps);
  }

  void note_new_nodes() {
    CUgraph graph = graph_under_way(getCurrentCUDAStream());
    size_t count = 0;
    cuda_try<&DriverAPI::cuGraphGetNodes>(graph, nullptr, &count);
    if (count == nodes_seen_) return;
    std::vector<CUgraphNode> nodes(count);
    cuda_try<&DriverAPI::cuGraphGetNodes>(graph, nodes.data(), &count);
    for (; nodes_seen_ < count; ++nodes_seen_) {
      CUgraphNodeType type{};
      cuda_try<&DriverAPI::cuGraphNodeGetType>(nodes[nodes_seen_], &type);
      if (type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
          type == CU_GRAPH_NODE_TYPE_MEMSET)
        graph_steps_.push_back(captured_step_);
    }
  }

  CuptiTrace trace_;
  std::promise<void> queued_;  // Its destruction frees the stream too.
  std::vector<size_t> graph_steps_;
  size_t captured_step_ = 0, nodes_seen_ = 0;
};

}  // namespace

std::unique_ptr<Stopwatch> gpu_stopwatch() {
  try {
    return std::make_unique<KernelStopwatch>();
  } catch (const c10::Error& error) {
    TORCH_WARN_ONCE("profiles name no kernels, and include waits for the host: ",
                    error.what_without_backtrace());
    return std::make_unique<EventStopwatch>();
  }
}

void share_out(std::vector<DeviceWork> work, ArrayRef<size_t> graph_steps,
               std::vector<ProgramStep>& steps) {
  if (work.empty() || steps.empty()) return;
  std::ranges::stable_sort(work, {}, &DeviceWork::start_ns);
  const auto excess_ms = [](uint64_t time, uint64_t over) {
    return static_cast<double>(time - std::min(time, over)) / 1e6;
  };
  uint64_t busy_until = work[0].start_ns;
  size_t node = 0;
  for (DeviceWork& piece : work) {
    if (piece.is_in_graph && !graph_steps.empty())
      piece.label = graph_steps[std::min(node++, graph_steps.size() - 1)];
    ProgramStep& step = steps[std::min(piece.label, steps.size() - 1)];
    // Most kernels start early, and wait for the one before.
    step.kernels.push_back({kernel_name(piece.name),
                            excess_ms(piece.end_ns, std::max(piece.start_ns, busy_until)),
                            excess_ms(piece.start_ns, busy_until)});
    step.milliseconds += step.kernels.back().milliseconds;
    busy_until = std::max(busy_until, piece.end_ns);
  }
}

}  // namespace at::inline sconce::program
