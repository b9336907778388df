#pragma once

#include <ATen/program/optimise/Editor.h>

namespace at::inline sconce::program {

/// Some nodes that end in `root`, and might become one. To try an alternative, copy it.
class Match {
 public:
  Match(Editor& editor, const Node& root) : editor_(&editor), root_(&root) {}

  /// The call that makes `slot`, if it has one of these names and no autocast.
  const Node* find(Slot slot, OpNames names) const;
  /// The same, as a part: a node that will be gone.
  const Node* take(Slot slot, OpNames names);
  void take(const Node& node);
  /// The same, as a node whose operands will be read instead. It stays if others use it.
  const Node* look_through(Slot slot, OpNames names);
  /// A part that others use too, after the root. The replacement must give its result as well.
  void keep(const Node& node);

  /// A constant number, or that of a 0-d tensor that is constant or that the graph makes of one.
  /// On Meta a constant has no value, and is taken to be `typical`.
  std::optional<double> number(const Operand& operand, double typical);
  /// What `slot` is a copy of, with the same sizes.
  Slot before_copies(Slot slot);
  /// The tensor of these sizes that `slot` is a reshape of, or none.
  Slot before_reshapes(Slot slot, IntArrayRef sizes);
  /// What `slot` is with its last two dimensions swapped.
  Slot before_transpose(Slot slot);

  /// Whether only the parts use each other, and they could all run at the root: what they read is
  /// unchanged there, and no lasting write or other failure would come before their own.
  bool is_closed() const;
  ArrayRef<const Node*> parts() const { return parts_; }
  bool is_made_by_a_part(Slot slot) const;
  bool has_all_uses_of(Slot slot) const;
  /// Unless `with` needs a part's result, as for norm(x) * norm(x). If it has no origin, it gets
  /// that of the first part.
  void replace(Node with) const;

 private:
  Editor* editor_;
  const Node* root_;
  SmallVector<const Node*, 8> parts_, passed_, kept_;
};

/// False for an autocast region, in which a call's operands are not what they seem.
bool is_call(const Node& node, OpNames names);

/// As a float of `dtype` holds it.
double rounded(double number, ScalarType dtype);
bool is_all_finite(const Tensor& tensor);

/// Whether the argument of this name is this number. One that the schema lacks counts too.
bool has_number(const Node& call, std::string_view name, double value);

inline constexpr std::string_view kNoActivation = "none";

/// What the fused ops call this activation, if it is one that they take.
std::optional<std::string_view> activation_name(const Node& call);

/// `fused` must be a call that takes an activation.
bool has_no_activation(const Node& fused);

/// The operands of a commutative call, in both orders. None for an add with an alpha.
SmallVector<std::pair<const Operand*, const Operand*>, 2> either_order(const Node& call);

/// Whether `dim` names the last of `rank` dimensions, alone or in a list.
bool is_last_dim(const Operand& dim, int64_t rank);

}  // namespace at::inline sconce::program
