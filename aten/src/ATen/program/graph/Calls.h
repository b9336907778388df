#pragma once

// Makes a node of an operator and its named arguments.

#include <ATen/program/graph/Graph.h>

#include <map>

namespace at::inline sconce::program {

using NamedOperands = std::map<std::string, Operand>;

/// The operator for a target such as "torch.ops.aten.add.Tensor".
OperatorName operator_name_of(std::string_view target);

/// One of ATen's own, such as "add.Tensor".
OperatorHandle builtin(std::string_view name);

/// Fills in defaults, and checks each operand against the schema. Throws Malformed.
Node make_call(const OperatorHandle& op, NamedOperands operands, const std::vector<Value>& values,
               Device device);

/// The dtype that autocast gave the operands, going by the result that the export recorded.
ScalarType autocast_dtype(const Node& call, const std::vector<Value>& values);

IValue make_list(Operand::List kind, ArrayRef<IValue> items);

}  // namespace at::inline sconce::program
