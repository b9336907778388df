#include <ATen/native/cuda/conv/Probed.h>

#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/conv/Reach.h>
#include <ATen/native/cuda/conv/KernelSources.h>
#include <ATen/native/cuda/conv/Repair.h>
#include <ATen/native/cuda/plan/DeviceViews.h>
#include <ATen/native/cuda/plan/Probe.h>
#include <ATen/native/matmul/Activation.h>
#include <c10/cuda/CUDAFunctions.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace at::inline sconce::native::cuda {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinite = std::numeric_limits<double>::infinity();

// From best to worst.
enum class Verdict { Right, Unknown, Repairable, Wrong };

// What fills the factors of one trial. The bias and the residual are filled as the image is.
struct Filling {
  double image, filter;
};

std::optional<Census> census_after(const Runner<ConvProblem>& run, ConvProblem p, Filling filling) {
  const ConvProblem::Operand result = p.result();
  const auto filter =
      p.pass == ConvPass::WeightGradient ? &ConvProblem::output : &ConvProblem::weight;
  return probe(p.dtype, result.count, [&](ProbeScratch& scratch, void* results) {
    for (const auto& [field, count] : p.operands()) {
      if (p.*field == nullptr || field == result.field) continue;
      const double value = field == filter ? filling.filter : filling.image;
      // Each result reads its own term of the residual, which so needs no memory of its own.
      p.*field = field == &ConvProblem::residual
                     ? raw_data(flat_view(results, count, p.dtype).fill_(value))
                     : scratch.filled(count, value);
    }
    p.*result.field = results;
    run(p);
  });
}

double activated(double sum, const Expression* activation) {
  const Tensor held = allocate({}, kDouble, kCPU);
  double& value = *static_cast<double*>(raw_data(held));
  value = sum;
  activate_(held, activation);
  return value;
}

Verdict judge(const Runner<ConvProblem>& run, const ConvProblem& p, Filling filling) {
  const std::optional<Census> census = census_after(run, p, filling);
  // No repair can tell what an activation has made of a NaN.
  if (!census) return p.activation == nullptr ? Verdict::Unknown : Verdict::Wrong;

  const double wanted = activated(filling.image * filling.filter, p.activation);
  const int64_t infinite = wanted > 0   ? census->positive_infinities
                           : wanted < 0 ? census->negative_infinities
                                        : 0;
  const int64_t total = p.result().count;
  const bool is_shifted = p.bias != nullptr || p.residual != nullptr;
  const int64_t reached = is_shifted ? total : reached_results(p);  // The others stay 0.
  const int64_t right = std::isnan(wanted) ? census->nans : infinite;
  if (right == reached && census->zeros == total - reached) return Verdict::Right;
  const int64_t recomputed = census->nans + census->clamped;
  const bool repairable = census->zeros <= total - reached && infinite <= reached &&
                          census->zeros + infinite + recomputed == total;
  return repairable ? Verdict::Repairable : Verdict::Wrong;
}

}  // namespace

Runner<ConvProblem> probed(Runner<ConvProblem> run, const ConvProblem& p) {
  namespace jit = at::cuda::jit;
  // Another size's engine may need the repair, and then no other kernel will do.
  const jit::PatienceGuard patient(jit::Patience::Wait);
  if (jit::may_stand_in())
    jit::compile_ahead(c10::cuda::current_device(),
                       repair_conv_source(p.dtype, p.activation, p.pass));
  std::vector<Filling> fillings{
      {kInfinite, 1}, {is_only(p.activation, FunctorId::Relu) ? kNotANumber : -kInfinite, 1}};
  // Most engines fill the gaps and edges of a transposed convolution with zeros.
  if (p.pass == ConvPass::InputGradient) fillings.push_back({1, kInfinite});
  Verdict worst = Verdict::Right;
  for (const Filling filling : fillings) {
    worst = std::max(worst, judge(run, p, filling));
    // A weight's gradient is so long a sum that any other engine is better than its repair.
    const bool is_slow = worst == Verdict::Repairable && p.pass == ConvPass::WeightGradient;
    if (worst == Verdict::Wrong || is_slow) return nullptr;
  }
  return worst == Verdict::Right ? run : with_repair(std::move(run), p);
}

}  // namespace at::inline sconce::native::cuda
