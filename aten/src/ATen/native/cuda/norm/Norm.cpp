#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/elementwise/Stages.h>
#include <ATen/native/cuda/norm/NormPolicy.h>
#include <ATen/native/cuda/norm/kernels/NormArgs.h>
#include <ATen/native/norm/Standardize.h>
#include <c10/core/internal/Rehearsal.h>

namespace at::inline sconce::native::cuda {
namespace {

/// What a thread of kMostStagedThreads has room for, of its row and of the stages' operands.
constexpr int64_t kMostHeldBytes = 384;

NormalizeArgs args_of(const NormalizeProblem& problem) {
  return {problem.input,  problem.result,
          problem.weight, problem.bias,
          problem.lines,  problem.epsilon,
          problem.groups, Divider::by(problem.groups.pixels),
          problem.means,  problem.inverse_deviations};
}

StandardizeArgs args_of(const StandardizeProblem& problem, const StandardizePlan& plan) {
  return {problem.input,  problem.result, problem.images,    problem.channels,
          problem.pixels, plan.pieces,    problem.parameters};
}

bool fits_in_registers(const NormalizePlan& plan, const Stages& stages) {
  const NormalizeVariant& variant = plan.variant;
  const auto row_bytes = static_cast<int64_t>(elementSize(widened(variant.result)) * variant.width);
  return plan.config.block.x * plan.config.block.y <= kMostStagedThreads &&
         variant.vectors * std::max(stages.prologue_bytes(), row_bytes + stages.epilogue_bytes()) <=
             kMostHeldBytes;
}

/// False if it would have had to wait for a kernel, which is then compiled in the background.
template <class Work>
bool runs_at_once(const Work& work) {
  const at::cuda::jit::PatienceGuard guard(at::cuda::jit::Patience::StartCompiling);
  try {
    work();
    return true;
  } catch (const c10::detail::StillCompiling&) {
    return false;
  }
}

}  // namespace

void run(const NormalizeProblem& problem) {
  const CurrentDevice device;
  device.choose([&](const Card& card) { return plan_normalization(problem, card); })
      .launch(args_of(problem));
  // A later call's lines may be columns, and it must not wait then.
  if (problem.has_later_dims && problem.lines.inner == 1) {
    NormalizeProblem columns = problem;
    columns.lines = {1, 1, 2};
    Card any_size = device.card;
    any_size.general = true;
    device.wait_for_all(std::array{plan_normalization(columns, any_size).variant});
  }
}

bool run(NormalizeProblem problem, Stages& stages) {
  problem.weight = stages.weight();
  problem.bias = stages.bias();
  const NormalizePlan plan = plan_normalization(problem, stages.device.card);
  if (plan.variant.skeleton != NormalizeSkeleton::HeldRows ||
      ((plan.variant.clustered || !plan.variant.aligned) && stages.is_heavy()) ||
      !stages.plan(plan.variant.width, plan.config) || !fits_in_registers(plan, stages) ||
      !stages.is_ready(plan.variant))
    return false;
  stages.allocate_results();
  stages.launch(plan.variant, plan.config, args_of(problem));
  return true;
}

void run(const StandardizeProblem& problem) {
  const auto chosen =
      CurrentDevice().choose([&](const Card& card) { return plan_standardization(problem, card); });
  chosen.launch(args_of(problem, chosen.plan));
}

bool run(StandardizeProblem problem, Stages& stages) {
  const Tensor* const input = stages.plain_input();
  if (input == nullptr) return false;
  problem.input = raw_data(*input);
  const StandardizePlan plan = plan_standardization(problem, stages.device.card);
  if (!stages.plan(plan.variant.width, plan.config) || !stages.is_ready(plan.variant)) return false;

  math::ChannelParameters& parameters = problem.parameters;
  SpreadAndMean found;
  const auto find = [&] {
    found = group_moments(*input, {parameters.image_stride, parameters.group_size, problem.pixels});
  };
  if (!runs_at_once(find)) {
    if (at::cuda::jit::may_stand_in()) return false;
    find();
  }
  parameters.mean = raw_data(found.mean);
  parameters.spread = raw_data(found.spread);
  parameters.spread_is_deviation = found.spread_is_deviation;
  parameters.weight = stages.weight();
  parameters.bias = stages.bias();
  stages.allocate_results();
  stages.launch(plan.variant, plan.config, args_of(problem, plan));
  return true;
}

void run_either_way(const std::function<void(bool)>& method) {
  const auto runs_this_way = [&](bool other) { return runs_at_once([&] { method(other); }); };
  if (!runs_this_way(false) && !(at::cuda::jit::may_stand_in() && runs_this_way(true)))
    method(false);
}

}  // namespace at::inline sconce::native::cuda
