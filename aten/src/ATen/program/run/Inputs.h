#pragma once

#include <ATen/Program.h>
#include <ATen/program/graph/Model.h>

namespace at::inline sconce::program {

/// A value for each of the signature's inputs, checked against all that it says of them. A tensor
/// may be `narrow` where the signature has Float. Launches nothing.
Stack checked_inputs(const Signature& signature, ArrayRef<Program::Argument> arguments,
                     Device device, std::optional<ScalarType> narrow);

/// As users see them.
std::vector<ProgramPort> describe_ports(ArrayRef<Port> ports, const Signature& signature,
                                        std::optional<ScalarType> narrow);

/// The values that a size may have. Like PyTorch, it takes a least of 2 or less as 0.
struct Range {
  int64_t least = 0;
  std::optional<int64_t> most{};
};
Range range_of(const Formula& size, const Signature& signature);

}  // namespace at::inline sconce::program
