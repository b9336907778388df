#pragma once

#include <ATen/program/run/Memory.h>
#include <ATen/program/run/Peers.h>
#include <ATen/program/run/Runner.h>

namespace at::inline sconce::program {

/// What every instance of one loaded file has in common.
struct Loaded {
  Plan plain;
  std::optional<Plan> optimised;
  Device device;
  std::optional<ScalarType> narrow;
  std::vector<WeightSource> sources;
  std::vector<ProgramPort> inputs, outputs;
  std::set<std::string> groups =
      device.is_meta() ? std::set<std::string>() : groups_of(plain.model.graph);
};

/// A loaded file on some memory.
class Instance {
 public:
  Instance(std::shared_ptr<const Loaded> its_file, std::shared_ptr<Memory> its_memory)
      : loaded(std::move(its_file)), memory(std::move(its_memory)) {}

  /// With a `profile` to fill, it times each step and waits for the device.
  std::vector<Tensor> call(ArrayRef<Program::Argument> arguments, CallSite site,
                           std::vector<ProgramStep>* profile = nullptr);
  std::vector<ProgramStep> steps();

  const std::shared_ptr<const Loaded> loaded;
  const std::shared_ptr<Memory> memory;

 private:
  // A plan on one snapshot of the memory.
  struct Bound {
    std::shared_ptr<Runner> runner;
    std::vector<Stream> streams;
  };

  bool suits_optimised_plan(const Weights& weights) const;
  BoundPlan bind(const Plan& plan) const;
  std::shared_ptr<Runner> runner(const Memory::Turn& turn);

  // These change only in a turn.
  std::shared_ptr<const Weights> snapshot_;
  bool is_optimised_ = false;
  Bound plain_, optimised_;
};

}  // namespace at::inline sconce::program
