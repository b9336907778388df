#include <ATen/Context.h>
#include <ATen/native/cuda/conv/OperandViews.h>
#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/cuda/matmul/Restate.h>
#include <ATen/native/cuda/plan/Workspace.h>
#include <ATen/native/matmul/Activation.h>
#include <ATen/native/matmul/GemmProblem.h>

#include <climits>

namespace at::inline sconce::native::cuda {
namespace {

// Most of cuDNN's engines index with 32 bits.
constexpr int64_t kMostElements = INT_MAX;

SCONCE_COLD void run_in_parts(const ConvProblem& p, int64_t images_per_part) {
  const ConvShape& s = p.shape;
  for (int64_t first = 0; first < s.batch; first += images_per_part) {
    const auto from_first = [&](void* data, ConvStrides strides) {
      return Matrix{data, 0, strides.outer}.from(first, 0, 0, p.dtype).data;
    };
    ConvProblem part = p;
    part.shape.batch = std::min(images_per_part, s.batch - first);
    part.input = from_first(p.input, s.input_strides());
    part.output = from_first(p.output, s.output_strides());
    part.residual = from_first(p.residual, s.output_strides());
    if (p.pass != ConvPass::WeightGradient || first == 0) {
      run(part);
      continue;
    }
    const Tensor total = weight_view(p);
    const DataPtr share = allocate_workspace(total.nbytes());
    part.weight = share.get();
    run(part);
    total.add_(weight_view(part));
  }
}

}  // namespace

PlanKey::Words Planning<ConvProblem>::key(const ConvProblem& p) {
  const ConvShape& s = p.shape;
  int64_t alignments = 0;
  for (void* data : {p.input, p.weight, p.output, p.bias, p.residual}) {
    alignments = alignments * 100 + (data != nullptr ? common_alignment(data) : 0);
  }
  PlanKey::Words words{static_cast<int64_t>(p.pass),
                       static_cast<int64_t>(p.dtype),
                       s.batch,
                       s.groups,
                       s.in_channels,
                       s.out_channels,
                       alignments,
                       activation_key(p.activation) * 2 + s.channels_last};
  auto word = words.begin() + 8;
  for (const ConvAxis* axis : {&s.depth, &s.height, &s.width}) {
    for (const int64_t value :
         {axis->in, axis->out, axis->filter, axis->stride, axis->padding, axis->dilation})
      *word++ = value;
  }
  return words;
}

PlanOptions Planning<ConvProblem>::options(const ConvProblem& p) {
  const Context& context = globalContext();
  const bool deterministic = context.deterministicCuDNN() || context.deterministicAlgorithms();
  return {.timed = context.benchmarkCuDNN() && !deterministic,
          .deterministic = deterministic,
          .tf32 = p.dtype == kFloat && context.allowTF32CuDNN()};
}

std::span<const Route<ConvProblem>> Planning<ConvProblem>::routes() {
  static constexpr Route<ConvProblem> kRoutes[] = {
      {"depthwise", depthwise_candidates},       {"patches", patch_candidates},
      {"few-channels", few_channels_candidates}, {"hopper", hopper_candidates},
      {"aligned", aligned_candidates},           {"cudnn", cudnn_candidates},
      {"cublaslt", pointwise_candidates},        {"padded", padded_candidates},
      {"unfused", unfused_candidates, true},     {"generic", generic_candidates, true}};
  return kRoutes;
}

void Planning<ConvProblem>::rehearse(const ConvProblem& p, bool start_library) {
  rehearse_activation(p.activation, p.dtype, p.result().count);
  if (start_library) at::cuda::getCurrentCuDNNHandle();
}

ConvProblem Planning<ConvProblem>::trial(const ConvProblem& p, DataPtr& /*scratch*/) { return p; }

void run(const ConvProblem& problem) {
  const ConvShape& s = problem.shape;
  const int64_t per_image = std::max(s.input_strides().outer, s.output_strides().outer);
  if (s.batch > 1 && s.batch * per_image > kMostElements) [[unlikely]] {
    return run_in_parts(problem, std::max<int64_t>(1, kMostElements / per_image));
  }
  Planner<ConvProblem>::run(problem);
}

}  // namespace at::inline sconce::native::cuda
