#pragma once

// A program's computation. Every value is defined once, and has a slot that no other value of any
// block shares.

#include <ATen/Fuse.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/program/graph/Arithmetic.h>

#include <algorithm>
#include <memory>
#include <utility>

namespace at::inline sconce::native {
class AnchoredChains;
}

namespace at::inline sconce::program {

using Slot = uint32_t;
inline constexpr Slot kNoSlot = ~Slot{0};

std::optional<Scalar> number_in(const IValue& value);

/// A constant, a value, or a list with values in it.
struct Operand {
  enum class List : uint8_t { No, Ints, Doubles, Bools, Tensors, OptionalTensors, Generic, Tuple };

  IValue constant{};
  Slot slot = kNoSlot;
  List list = List::No;
  std::vector<Operand> items{};
  /// What a number that only the call knows must become.
  enum class Conversion : uint8_t { None, ToDouble, ToTensor } conversion = Conversion::None;

  bool is_none() const { return slot == kNoSlot && list == List::No && constant.isNone(); }
  /// Of a constant number, even one that stands where a tensor is due.
  std::optional<Scalar> number() const { return number_in(constant); }
  bool is_number(double value) const {
    const std::optional<Scalar> its = number();
    return its && its->equal(value);
  }

  template <class Visit>
  void for_each_slot(const Visit& visit) const {
    if (slot != kNoSlot) visit(slot);
    for (const Operand& item : items) item.for_each_slot(visit);
  }
};

struct Result {
  std::vector<Slot> slots;  ///< Empty if nothing takes it.
  bool is_list = false;
};

struct Node;
struct ElementwiseChain;

struct Block {
  std::vector<Slot> parameters;
  std::vector<Node> nodes;
  std::vector<Operand> results;
};

struct Node {
  enum class Kind : uint8_t {
    Call,       ///< Of `op`, with an operand for each argument of its schema.
    Calculate,  ///< `arithmetic`
    Branch,     ///< The first operand picks the first block or the second, which gets the rest.
    Loop,       ///< The blocks are a test and a body, whose results replace the first operands.
    /// Its first operand, with no gaps and the dimensions in its result's `order`. The second says
    /// whether it must start its storage too.
    Arrange,
    Chain,  ///< `chain`, of its operands.
  };

  Kind kind = Kind::Call;
  std::optional<OperatorHandle> op{};
  Arithmetic arithmetic = Arithmetic::Identity;
  std::vector<Operand> operands{};
  std::vector<Result> results{};
  std::vector<Block> blocks{};
  /// In an autocast region: the dtype that floating operands are cast to.
  ScalarType autocast = ScalarType::Undefined;
  const char* origin = nullptr;              ///< As c10::detail::current_origin.
  std::vector<const char*> other_origins{};  ///< Of the nodes that were fused into it.
  std::shared_ptr<const ElementwiseChain> chain{};
  std::vector<Slot> last_uses{};
  bool is_size_work = false;  ///< Set by find_size_work().

  /// Of a node that has just one.
  Slot result() const { return results[0].slots[0]; }

  template <class Visit>
  void for_each_read(const Visit& visit) const {
    for (const Operand& operand : operands) operand.for_each_slot(visit);
  }

  /// Of a call: the operand for an argument of its schema, or null.
  const Operand* operand_named(std::string_view name) const {
    const auto& arguments = op.value().schema().arguments();
    const auto found = std::ranges::find(arguments, name, &Argument::name);
    return found != arguments.end() ? &operands[found - arguments.begin()] : nullptr;
  }
  Operand* operand_named(std::string_view name) {
    return const_cast<Operand*>(std::as_const(*this).operand_named(name));
  }
};

/// What the export recorded of a value.
struct Value {
  bool is_tensor = false;
  ScalarType dtype = ScalarType::Undefined;
  bool on_cpu = false;
  /// If it was dense and had no offset: its dimensions, slowest first.
  std::optional<std::vector<int64_t>> order{};
  /// One that varies is negative, and equals those that have its formula.
  std::optional<std::vector<int64_t>> sizes{};
};

struct Graph {
  std::vector<Value> values;  ///< By slot.
  Block main;

  Slot add_value_like(Slot slot) {
    values.push_back(Value(values[slot]));
    return static_cast<Slot>(values.size() - 1);
  }
};

/// Elementwise calls that run as one kernel.
struct ElementwiseChain {
  Graph graph;
  at::detail::FusedChains recordings{Record::OncePerSignature};
  /// In place of those, if the graph is a norm or a reduction and the chains beside it.
  std::shared_ptr<native::AnchoredChains> anchored{};
};

/// Visits the nodes of `block`, and of the blocks within it.
template <class SomeBlock, class Visit>
void for_each_node(SomeBlock& block, const Visit& visit) {
  for (auto& node : block.nodes) {
    visit(node);
    for (auto& inner : node.blocks) for_each_node(inner, visit);
  }
}

}  // namespace at::inline sconce::program
