#pragma once

#include <ATen/program/run/Instance.h>

#include <thread>

namespace at::inline sconce::program {

/// Runs a program on Meta, on a thread of its own, so that its kernels compile side by side and its
/// libraries load before a call needs them. It is only a head start: what it fails to reach, such
/// as all that follows a data-dependent size, the first call compiles.
class Rehearsal {
 public:
  enum class Sizes : bool { Typical, Many };

  /// Does nothing unless `device` is a GPU and there is an instance. The destructor waits for the
  /// thread, but not for NVRTC.
  Rehearsal(Device device, Sizes sizes, std::function<std::shared_ptr<Instance>()> load_on_meta);

 private:
  std::jthread thread_;
};

/// A user's operator may do anything, even on Meta, and so is never called with made-up inputs.
bool calls_foreign_operators(const Model& model);

/// Calls it with zeros, at the first of some typical sizes that it takes.
void call_with_typical_inputs(Instance& instance);

}  // namespace at::inline sconce::program
