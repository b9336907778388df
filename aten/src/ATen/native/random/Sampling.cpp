#include <ATen/native/random/Sampling.h>

#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/common/Geometry.h>

#include <fmt/format.h>

#include <bit>

namespace at::inline sconce::native {
namespace {

// Returns them contiguous.
Tensor checked_chances(math::Chances kind, const Tensor& chances) {
  check_floating(chances.scalar_type());
  Tensor dense = chances.contiguous();
  if (dense.numel() > 0) execute(dense.device(), ChancesProblem{kind, dense});
  return dense;
}

Tensor picks_with_replacement(const Tensor& weights, int64_t count,
                              const OptionalGenerator& generator) {
  DimVector sizes(weights.sizes());
  sizes.back() = count;
  Tensor picks = allocate(sizes, kLong, weights.device());
  const DrawKey key = next_key(weights.device(), generator);
  if (picks.numel() == 0) return picks;
  // Finite doubles can have an infinite sum.
  const Tensor wide =
      weights.scalar_type() == kDouble ? weights / weights.amax(-1, true) : weights.to(kDouble);
  const Tensor sums = wide.cumsum(-1);
  const math::WeightedDraws draws{static_cast<const double*>(raw_data(wide)),
                                  static_cast<const double*>(raw_data(sums)),
                                  static_cast<int64_t*>(raw_data(picks)),
                                  picks.numel(),
                                  count,
                                  weights.size(-1)};
  execute(weights.device(), PickProblem{draws, key});
  return picks;
}

}  // namespace

std::string describe_bad_chance(IntArrayRef values, IntArrayRef sizes) {
  const auto value = std::bit_cast<double>(values[1]);
  int64_t position = values[2];
  if (value == 0) return str("no weight in row ", position / sizes.back(), " is positive");
  DimVector place(sizes);
  for (size_t dim = sizes.size(); dim-- > 0; position /= sizes[dim])
    place[dim] = position % sizes[dim];
  const bool is_weight = static_cast<math::Chances>(values[0]) == math::Chances::Weights;
  return str(is_weight ? "the weight " : "the probability ", fmt::to_string(value),
             is_weight ? " is negative or not finite" : " is not in [0, 1]", " (element ", place,
             ')');
}

Tensor& bernoulli_(Tensor& self, double p, const OptionalGenerator& generator) {
  check_probability(p);
  draw(FunctorId::Bernoulli, self.scalar_type() == kDouble ? kDouble : kFloat, self, generator,
       {Scalar(p)});
  return self;
}

Tensor& bernoulli_(Tensor& self, const Tensor& p, const OptionalGenerator& generator) {
  TORCH_CHECK(broadcasts_to(p.sizes(), self.sizes()), "probabilities of sizes ", p.sizes(),
              " do not broadcast to ", self.sizes());
  const Tensor chances = checked_chances(math::Chances::Probabilities, p).to(self.device());
  draw(FunctorId::Bernoulli, toOpMathType(p.scalar_type()), self, generator, {chances});
  return self;
}

Tensor bernoulli(const Tensor& self, double p, const OptionalGenerator& generator) {
  return self.new_empty(self.sizes()).bernoulli_(p, generator);
}

Tensor bernoulli(const Tensor& self, const Tensor& p, const OptionalGenerator& generator) {
  return allocate(self.sizes(), strides_like(self), self.scalar_type(), self.device())
      .bernoulli_(p, generator);
}

Tensor bernoulli(const Tensor& self, const OptionalGenerator& generator) {
  return self.new_empty(self.sizes()).bernoulli_(self, generator);
}

Tensor& bernoulli_out(const Tensor& self, const OptionalGenerator& generator, Tensor& out) {
  check_floating(self.scalar_type());
  common_device({&self, &out});
  resize_output(out, self.sizes());
  return out.bernoulli_(self, generator);
}

Tensor multinomial(const Tensor& self, int64_t num_samples, bool replacement,
                   const OptionalGenerator& generator) {
  TORCH_CHECK((self.dim() == 1 || self.dim() == 2) && self.size(-1) > 0,
              "expected one or more rows of weights, but the sizes are ", self.sizes());
  TORCH_CHECK(num_samples > 0, "the number of samples must be positive, not ", num_samples);
  TORCH_CHECK(replacement || num_samples <= self.size(-1), "cannot draw ", num_samples, " of ",
              self.size(-1), " categories without replacement");
  const Tensor weights = checked_chances(math::Chances::Weights, self);
  if (replacement && num_samples > 1)
    return picks_with_replacement(weights, num_samples, generator);
  const ScalarType compute = toOpMathType(self.scalar_type());
  const Tensor scores = allocate(self.sizes(), compute, self.device());
  draw(FunctorId::RaceScore, compute, scores, generator, {weights});
  return num_samples == 1 ? scores.argmax(-1, true) : std::get<1>(scores.topk(num_samples));
}

}  // namespace at::inline sconce::native
