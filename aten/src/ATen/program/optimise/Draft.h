#pragma once

#include <ATen/program/graph/Model.h>

#include <functional>
#include <unordered_map>

namespace at::inline sconce::program {

/// What pays on the device that a program will run on.
struct Target {
  static Target of(Device device, std::optional<ScalarType> narrow) {
    return {.narrow = narrow,
            .fuses_chains = device.is_cuda(),
            .needs_channels_last = device.is_cuda()};
  }

  std::optional<ScalarType> narrow{};  ///< As ProgramOptions::dtype.
  bool fuses_chains = false;
  /// For its 16-bit convolutions. Otherwise they gain a tenth, which another op could lose.
  bool needs_channels_last = false;
};

/// A model while the optimiser works on its main block.
struct Draft {
  Model model;
  Target target;
  /// The weights that nothing writes to, and what has been computed from them.
  std::unordered_map<Slot, Tensor> constants{};
  /// The constants that the graph has come to depend on, other than as operands.
  std::set<Slot> assumed{};
  double folded_bytes = 0;
  /// Runs a node whose operands are constants, and adds its results to them. False if it fails.
  std::function<bool(const Node&)> evaluate = nullptr;
};

}  // namespace at::inline sconce::program
