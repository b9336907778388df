#pragma once

#include <c10/cuda/CUDAStream.h>

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>
#include <utility>

namespace c10::cuda::inline sconce {

// Any callable, move-only ones too, to run on a thread of the driver's. It must not call CUDA or
// wait for later GPU work. An exception that leaves it becomes a warning.
class C10_API HostTask {
 public:
  template <class Callable>
    requires std::is_invocable_v<Callable&>
  HostTask(Callable callable) : body_(std::make_unique<Holder<Callable>>(std::move(callable))) {}

  // These have the signature that the driver wants, and take a pointer to a HostTask.
  static void run(void* task) noexcept;
  static void destroy(void* task) noexcept;

 private:
  struct Body {
    virtual ~Body() = default;
    virtual void run() = 0;
  };

  template <class Callable>
  struct Holder final : Body {
    explicit Holder(Callable given) : callable(std::move(given)) {}
    void run() override { callable(); }
    Callable callable;
  };

  std::unique_ptr<Body> body_;
};

// Runs `task` after the stream's earlier work and before its later work. If that work faults, the
// task is destroyed without being run. In a capture it belongs to the graph and runs at each
// replay.
C10_API void launch_host_callback(HostTask task, CUDAStream stream = getCurrentCUDAStream());

namespace detail {

// Gives the task to the graph, which destroys it when the graph and its instances are gone.
C10_API HostTask* give_to_graph(HostTask task, cudaGraph_t graph);

}  // namespace detail
}  // namespace c10::cuda::inline sconce
