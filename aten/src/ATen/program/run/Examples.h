#pragma once

#include <ATen/Program.h>
#include <ATen/program/graph/Model.h>

namespace at::inline sconce::program {

/// Inputs of zeros on `device`. Each symbol is as near to what `wanted` returns as its range
/// allows. The signature's guards may still refuse them.
std::vector<Program::Argument> example_inputs(const Signature& signature, Device device,
                                              std::optional<ScalarType> narrow,
                                              const std::function<int64_t()>& wanted);

}  // namespace at::inline sconce::program
