#pragma once

#include <ATen/program/run/BoundPlan.h>
#include <c10/cuda/CUDAGraph.h>
#include <c10/cuda/internal/memory/ScratchPool.h>

namespace at::inline sconce::program {

/// The first nodes of a plan as a CUDA graph, for calls of one Shape. It keeps addresses and no
/// memory: all that a call puts there is dead when it ends, so a stream's graphs share one pool.
class Replay {
 public:
  /// Then a call must launch its own ops, to be recorded there.
  static bool is_callers_capture_under_way();
  /// False while a capture would wait, or make another thread wait or fail, or hide ops from a
  /// debugger.
  static bool can_capture_now(const BoundPlan& bound);

  /// Captures the nodes before `end`, and runs nothing. Throws if they cannot be captured.
  Replay(const BoundPlan& bound, const Stack& inputs, const Stack& size_values, size_t end,
         Stopwatch* stopwatch = nullptr);

  size_t end() const { return end_; }
  bool has_lost_its_memory() const { return pool_.expired(); }
  /// Leaves the allocator with room for the copies of large results, or throws.
  void reserve_results() const;
  /// A whole call, inside its FailureChain. Nothing is done if it has lost its memory.
  std::optional<std::vector<Tensor>> run(const Stack& inputs, CallSite site);

 private:
  struct Extent {
    void* address;
    size_t bytes;
  };
  struct Input {
    Extent copy{};       // Where the graph reads a copy of it...
    Storage stand_in{};  // ...or else what it was captured on, at the caller's own address.
  };
  // A tensor without its storage.
  struct Layout {
    Layout() = default;
    explicit Layout(const Tensor& of);
    Tensor on(Storage storage, int64_t shift = 0) const;

    ScalarType dtype = ScalarType::Undefined;
    DimVector sizes, strides;
    int64_t offset = 0;
  };
  // A value that the later nodes or the results need.
  struct Live {
    enum class Home : uint8_t { Elsewhere, Input, Pool };

    Slot slot;
    Home home = Home::Elsewhere;
    IValue value{};    // If it is elsewhere. Otherwise, a view...
    size_t which = 0;  // ...of this input, or this of made_.
    Layout layout{};
  };

  void stand_in_for_large_inputs(Stack& inputs, ArrayRef<bool> is_copied);
  void note_live_values(const Interpreter& interpreter, const Stack& inputs,
                        const Stack& size_values);
  void copy_in(const Stack& inputs, CallSite site) const;
  void launch(const Stack& inputs, CallSite site);
  Tensor view_of(const Live& live, const Stack& inputs, ArrayRef<Storage> made) const;

  const BoundPlan& bound_;
  size_t end_;
  Stopwatch* stopwatch_;
  bool has_size_values_;
  std::weak_ptr<c10::cuda::detail::ScratchPool> pool_;
  c10::cuda::CUDAGraph graph_;
  std::vector<Input> inputs_;
  std::vector<Extent> made_;
  std::vector<Live> live_;
};

}  // namespace at::inline sconce::program
