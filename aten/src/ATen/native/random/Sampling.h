#pragma once

#include <ATen/math/Sampling.h>
#include <ATen/native/random/Random.h>

namespace at::inline sconce::native {

inline void check_probability(double p) {
  TORCH_CHECK(p >= 0 && p <= 1, "the probability ", p, " is not in [0, 1]");
}

/// `values` are the kind, the bits of the bad value as a double, and its position. A value of zero
/// stands for a whole row of them.
std::string describe_bad_chance(IntArrayRef values, IntArrayRef sizes);

/// Fails the op unless the chances are valid.
struct ChancesProblem {
  math::Chances kind;
  const Tensor& chances;  ///< Contiguous, floating-point and not empty
  decltype(&describe_bad_chance) describe = describe_bad_chance;
  IntArrayRef notes = chances.sizes();  ///< For `describe`
};

struct PickProblem {
  math::WeightedDraws draws;
  const DrawKey& key;
};

namespace cpu {
void run(const ChancesProblem& problem);
void run(const PickProblem& problem);
}  // namespace cpu
namespace cuda {
void run(const ChancesProblem& problem);
void run(const PickProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
