#pragma once

// The steps that random requests are made of, on vectors of ints.

#include <ATen/ATen.h>

#include <memory>
#include <vector>

namespace sconce_test {

using Ints = std::vector<int>;

class Machine {
 public:
  using In = const at::Tensor&;

  virtual ~Machine() = default;

  virtual at::Device device() const = 0;
  // Neither waits for the device.
  virtual void upload(In to, const Ints& values) = 0;
  virtual at::Tensor add(In a, In b) = 0;
  virtual at::Tensor take(In table, In indices) = 0;
  virtual void copy(In to, In from) = 0;
  virtual void add_to(In total, In terms) = 0;
  virtual void put(In to, In indices, In values, bool accumulate) = 0;
  // Users' kernels that add one to each element, and fail if told to.
  virtual void increment(In to, In from, bool fails) = 0;
  virtual void increment(int* to, const int* from, int count, bool fails) = 0;

  virtual Ints read(In tensor) = 0;
  // Lets the device catch up a little, or holds it back.
  virtual void vary_pace(unsigned choice) = 0;
};

// Real operators and kernels.
std::unique_ptr<Machine> aten_machine(at::Device device);

class ScriptedDevice;
std::unique_ptr<Machine> scripted_machine(ScriptedDevice& device);

}  // namespace sconce_test
