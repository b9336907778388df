#pragma once

#include <ATen/program/graph/Graph.h>

namespace at::inline sconce::program {

/// Groups the values that may share memory, and knows which groups a node may write to.
class Aliases {
 public:
  explicit Aliases(const Graph& graph);

  /// One value that stands for all of the group.
  Slot group_of(Slot slot) const { return groups_[slot]; }
  bool is_written(Slot slot) const { return written_[group_of(slot)]; }

 private:
  Slot find(Slot slot);
  void join(const Operand& operand, Slot slot);
  void add_call(const Node& node, const std::vector<Value>& values);
  void add_control_flow(const Node& node);

  std::vector<Slot> groups_;
  std::vector<bool> written_;
};

/// Whether a result of this call may share memory with an operand.
bool may_return_operand(const Node& call, const std::vector<Value>& values);

/// The operands that a node itself writes to.
SmallVector<Slot, 2> written_by(const Node& node);

/// What a node did with its operand in the export, if it is a cast such as `to`.
enum class RecordedCast : uint8_t { Unknown, Kept, Copied };
RecordedCast recorded_cast(const Node& node, const std::vector<Value>& values);

}  // namespace at::inline sconce::program
