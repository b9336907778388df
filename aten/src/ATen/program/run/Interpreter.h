#pragma once

#include <ATen/program/graph/Graph.h>

namespace at::inline sconce::program {

class Stopwatch;

/// One call of a graph.
class Interpreter {
 public:
  /// `narrow` is the dtype that a float32 program runs in, if another.
  Interpreter(const Graph& graph, std::optional<ScalarType> narrow, CallSite site)
      : graph_(graph), narrow_(narrow), site_(site), values_(graph.values.size()) {}

  void set(Slot slot, IValue value) {
    if (slot != kNoSlot) values_[slot] = std::move(value);
  }
  const IValue& get(Slot slot) const { return values_[slot]; }
  /// Once the main block's parameters are set; or, from a later node, all that is read from there
  /// on.
  Stack run_from(size_t first) { return run_block(graph_.main, first); }
  void run_until(size_t end) { run_nodes(graph_.main, 0, end); }
  Stack run(ArrayRef<IValue> parameters) { return run_with(graph_.main, parameters); }

  /// Marked before each node of the main block, and after the last.
  Stopwatch* stopwatch = nullptr;
  /// What the size work gives has been set, so its nodes are passed over.
  bool has_size_values = false;

 private:
  void run_nodes(const Block& block, size_t first, size_t end);
  Stack run_block(const Block& block, size_t first = 0);
  Stack run_with(const Block& block, ArrayRef<IValue> arguments);
  void run_node(const Node& node, Stack& stack);
  Stack run_chain(const ElementwiseChain& chain, const Stack& operands) const;
  void store(const Result& result, IValue value);
  IValue value_of(const Operand& operand) const;
  bool is_true(const IValue& test) const;
  Tensor arranged(const Tensor& tensor, IntArrayRef order, bool at_start) const;

  const Graph& graph_;
  std::optional<ScalarType> narrow_;
  CallSite site_;
  std::vector<IValue> values_;
  // The last comparison that was false, for an assertion to quote.
  Slot false_test_ = kNoSlot;
  std::array<Scalar, 2> compared_{};
};

}  // namespace at::inline sconce::program
