#pragma once

#include <torch/csrc/distributed/c10d/Types.hpp>
#include <torch/csrc/distributed/c10d/Work.hpp>

#include <functional>

namespace c10d::detail::inline sconce {

/// A call as a back end takes it, checked.
struct Collective {
  OpType op;
  std::chrono::milliseconds timeout = kUnsetTimeout;
  ReduceOp reduction{};
  int root = 0;
  int peer = -1;  ///< Of a send or a receive.
  /// Dense, and of one dtype and device. Either may be undefined, and they may be the same.
  at::Tensor input{}, output{};
  std::vector<int64_t> sent{}, received{};  ///< In an all-to-all: elements, for each rank.
  std::optional<c10::Device> device{};      ///< That of the tensors, if there are any.

  std::vector<at::Tensor> results{};  ///< The caller's own.
  std::function<void()> deliver{};    ///< Copies `output` to those, if it is not one of them.
  c10::CallSite site{};
};

const char* name_of(OpType op);
const char* name_of(ReduceOp reduction);

}  // namespace c10d::detail::inline sconce
