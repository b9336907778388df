#pragma once

#include <ATen/program/optimise/Draft.h>
#include <ATen/program/passes/Traits.h>

namespace at::inline sconce::program {

/// A call of a built-in operator such as "add.Tensor". Later arguments take their defaults.
Node call_of(std::string_view name, std::vector<Operand> operands);

/// Gives `fused` the Python lines of a node that it takes the place of.
void credit(Node& fused, const Node& part);

inline Operand use(Slot slot) { return {.slot = slot}; }

/// One pass's view of the main block: who makes, uses and writes each value. Nodes keep their
/// addresses and positions until the pass ends, and each edit takes constant time.
class Editor {
 public:
  enum class Order : uint8_t { Forwards, Backwards };
  using Visit = std::function<void(Editor&, const Node&)>;

  /// Visits each call that has not been dropped by then, and ends with `finally`.
  static void run(Draft& draft, const Visit& visit, Order order = Order::Forwards,
                  const std::function<void(Editor&)>& finally = nullptr);

  const Target& target() const { return draft_.target; }
  const std::vector<Value>& values() const { return draft_.model.graph.values; }
  /// Null if they are not known.
  const std::vector<int64_t>* sizes(Slot slot) const;
  /// -1 if it is not known.
  int64_t rank(Slot slot) const;
  ScalarType dtype(Slot slot) const;
  bool same_sizes(Slot a, Slot b) const;
  /// Whether they are floats of one dtype at run time, in 16 bits too.
  bool same_floats(Slot a, Slot b) const;

  /// Null unless it is the first result of a call of the main block.
  const Node* producer(Slot slot) const;
  int uses(Slot slot) const { return facts_[slot].uses; }
  bool uses_only_first_result(const Node& call) const;
  size_t position(const Node& node) const { return &node - nodes().data(); }
  /// One value that stands for all that may share memory with this.
  Slot group(Slot slot) const { return facts_[slot].group; }
  bool is_written(Slot slot) const { return writes_.contains(group(slot)); }
  /// By these two nodes or any between them.
  bool is_written(Slot slot, const Node& from, const Node& to) const;
  /// Whether any of those nodes may write to an input or to state, or is a user's operator.
  bool has_lasting_effect(const Node& from, const Node& to) const;
  /// Whether any node that lies between these two may fail, other than `except`.
  bool may_fail_between(const Node& from, const Node& to, ArrayRef<const Node*> except) const;
  /// Whether nobody can tell where and how it is stored.
  bool is_private(Slot slot) const { return !is_written(slot) && !facts_[group(slot)].is_exposed; }

  bool is_constant(Slot slot) const { return draft_.constants.contains(slot); }
  /// The graph then holds only for this value.
  Tensor assume(Slot constant);
  Operand add_constant(const Tensor& tensor);
  /// For a weight that the caller will add to the model.
  Slot add_parameter(Value value);

  /// Puts a call before `where`, with its origin. Matches do not see into it.
  Operand insert(const Node& where, Node call, Value result);
  /// `with` gives the first result of `node`; a chain names its own. What only `node` used is
  /// dropped, if it is among `parts` or cannot fail.
  void replace(const Node& node, Node with, ArrayRef<const Node*> parts = {});
  void set_operand(const Node& node, size_t index, Operand operand);
  /// Later nodes take `instead` for the results of `node`. Only in a pass that runs forwards.
  void bypass(const Node& node, ArrayRef<Slot> instead);
  /// For a node whose results have become constants.
  void drop(const Node& node);

 private:
  struct Facts {
    Node* producer = nullptr;
    Slot group = kNoSlot;
    Slot renamed = kNoSlot;
    int uses = 0;
    bool is_exposed = false;
  };

  explicit Editor(Draft& draft);

  std::vector<Node>& nodes() const { return draft_.model.graph.main.nodes; }
  bool any_within(const std::vector<size_t>& positions, const Node& from, const Node& to) const;
  void find_groups();
  void note_effects(const Node& node);
  Slot add_value(Value value);
  void rename(std::vector<Operand>& operands) const;
  void acquire(ArrayRef<Operand> operands);
  void release(ArrayRef<Operand> operands);
  void commit();

  Draft& draft_;
  std::vector<Facts> facts_;
  std::vector<bool> is_narrow_;
  std::unordered_map<Slot, std::vector<size_t>> writes_;  // Their positions, by group.
  Slot inputs_ = kNoSlot, state_ = kNoSlot;               // Their groups.
  std::vector<size_t> lasting_effects_;
  std::vector<bool> is_dropped_;
  std::multimap<size_t, Node> inserted_;
};

}  // namespace at::inline sconce::program
