#pragma once

#include <ATen/program/graph/Calls.h>
#include <ATen/program/graph/Fields.h>
#include <ATen/program/graph/Model.h>

#include <unordered_map>

namespace at::inline sconce::program {

/// Reads one of the file's graphs into a block. Names are its own; slots are the whole model's.
class GraphReader {
 public:
  /// Appends the main graph's nodes.
  GraphReader(Model& model, const Json& graph, Device device);

  /// Gives a new slot to the value that `argument` names, if it names one.
  Slot define(const Json& argument);
  void read_nodes();
  Operand operand_of(const Json& argument);
  /// Adds a call of a built-in operator with one result, which is like the value `model`.
  Operand emit(const char* name, NamedOperands operands, const Operand& model);

 private:
  GraphReader(GraphReader& outer, const Json& graph, Block& block);

  Slot define_named(const std::string& name, bool is_tensor);
  Operand operand_named(const std::string& name) const;
  Result define_result(const Json& output);
  void read_node(const Json& node);
  std::optional<OperatorHandle> find_operator(const std::string& target);
  void add_call(const OperatorHandle& op, NamedOperands operands, ArrayRef<Json> outputs);
  void add_arithmetic(Arithmetic function, const Json& node);
  Node& add(Node node);

  // In HigherOrder.cpp.
  static ArrayRef<Json> inputs_of(const Json& node, size_t at_least);
  bool read_higher_order(std::string_view name, const Json& node);
  Operand list_of(std::string_view tag, const Json& items);
  std::vector<Operand> flat_operands(ArrayRef<Json> inputs);
  void bind_outputs(ArrayRef<Json> outputs, ArrayRef<Operand> results);
  std::vector<Operand> read_inner(const Json& input, Block& block, ArrayRef<Operand> operands,
                                  bool autocast);
  void add_control_flow(Node::Kind kind, const Json& node);

  // In Functionalized.cpp.
  struct BaseCopy {
    Operand tensor;
    std::optional<int64_t> lost_offset;  // None if the copy lacks the export's strides.
  };
  BaseCopy copy_base(const std::string& name);
  Operand offset_in(const BaseCopy& base, const Operand& recorded);
  bool add_functionalized(const Json& node, bool has_bases);
  /// These fill `operands`, and give the tensors that the call changes.
  std::vector<Operand> read_views_of_bases(const OperatorHandle& op, ArrayRef<Json> inputs,
                                           NamedOperands& operands);
  std::vector<Operand> read_written_copies(const OperatorHandle& op, ArrayRef<Json> inputs,
                                           NamedOperands& operands);

  Model& model_;
  const Json& graph_;
  Block& block_;
  Device device_;
  int64_t nodes_read_ = 0;
  int64_t* total_nodes_ = &nodes_read_;
  int depth_ = 0;
  bool in_autocast_ = false;
  const char* origin_ = nullptr;
  const char* outer_origin_ = nullptr;
  std::string module_, outer_module_;
  std::unordered_map<std::string, Operand> names_;
};

}  // namespace at::inline sconce::program
