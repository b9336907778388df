#pragma once

// What passes must know of a node, beyond its schema.

#include <ATen/program/graph/Graph.h>

namespace at::inline sconce::program {

using OpNames = std::initializer_list<std::string_view>;

/// "add" for add.Tensor and add_.Scalar alike. Empty for an out= form, a user's operator, or no
/// call.
std::string_view plain_name(const Node& node);
bool is_one_of(const Node& node, OpNames names);

/// A call of a user's operator, which may do anything.
bool is_foreign(const Node& node);
bool is_random(const Node& node);
/// Whether its answer depends on its operands' strides.
bool reads_layout(const Node& node);
/// A call that gives the same tensors for the same operands, and does nothing else.
bool is_pure(const Node& node, const std::vector<Value>& values);
/// An elementwise call or a cast, which no element can fail.
bool is_safe_elementwise(const Node& node, const std::vector<Value>& values);

}  // namespace at::inline sconce::program
