#pragma once

#include <ATen/program/run/Shortcuts.h>

namespace at::inline sconce::program {

/// Makes the calls of one plan on its weights. Where there is state, they must take turns.
class Runner {
 public:
  explicit Runner(BoundPlan its_plan) : bound(std::move(its_plan)) {}

  /// With checked inputs. With a `profile` to fill, it times each step and waits for the device.
  std::vector<Tensor> call(const Stack& inputs, CallSite site,
                           std::vector<ProgramStep>* profile = nullptr);

  const BoundPlan bound;

 private:
  std::vector<Tensor> run(const Stack& inputs, CallSite site);
  std::vector<Tensor> run_timed(const Stack& inputs, CallSite site,
                                std::vector<ProgramStep>& profile);

  Shortcuts shortcuts_{bound};
};

}  // namespace at::inline sconce::program
