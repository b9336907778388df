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

  using Read = std::function<Model()>;
  using Load = std::function<std::shared_ptr<Instance>(Model)>;

  /// Does nothing unless `device` is a GPU. Both functions work on Meta. The destructor waits for
  /// the threads, but not for NVRTC.
  Rehearsal(Device device, Sizes sizes, const Read& read, const Load& load);

 private:
  std::jthread context_, rehearsal_;
};

/// A user's operator may do anything with them, even on Meta, and a loop may never end.
bool takes_made_up_inputs(const Model& model);

/// Calls it with zeros, at the first of some typical sizes that it takes.
void call_with_typical_inputs(Instance& instance);

}  // namespace at::inline sconce::program
