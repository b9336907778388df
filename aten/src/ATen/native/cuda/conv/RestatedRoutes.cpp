// Routes that make a convolution easier with ordinary ops, and then plan that one.

#include <ATen/native/cuda/conv/OperandViews.h>
#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/cuda/matmul/Restate.h>

namespace at::inline sconce::native::cuda {
namespace {

void run_padded(const ConvProblem& p) {
  ConvProblem padded = p;
  padded.shape.in_channels = p.shape.in_channels < 4 ? 4 : padded_size(p.shape.in_channels);
  const auto pad = [&](const Tensor& view) {
    return padded_copy(view, {view.size(0), padded.shape.in_channels, view.size(2), 1},
                       MemoryFormat::ChannelsLast);
  };
  const Tensor input = pad(input_view(p));
  const Tensor weight = pad(weight_view(p));
  padded.input = input.data_ptr();
  padded.weight = weight.data_ptr();
  run(padded);
}

void run_aligned(const ConvProblem& p) {
  const auto flat = [](const ConvProblem& problem, ConvProblem::Operand operand) {
    return flat_view(problem.*operand.field, operand.count, problem.dtype);
  };
  const ConvProblem::Operand result = p.result();
  ConvProblem aligned = p;
  std::vector<Tensor> copies;
  for (const ConvProblem::Operand operand : p.operands()) {
    if (common_alignment(p.*operand.field) == 16) continue;
    const Tensor original = flat(p, operand);
    copies.push_back(operand.field == result.field ? at::empty_like(original) : original.clone());
    aligned.*operand.field = copies.back().data_ptr();
  }
  run(aligned);
  if (aligned.*result.field != p.*result.field) flat(p, result).copy_(flat(aligned, result));
}

void run_unfused(const ConvProblem& p) {
  const Tensor result = p.pass == ConvPass::Forward ? output_view(p) : input_view(p);
  if (p.activation != nullptr) return run_then_activate(p, result, run);
  ConvProblem plain = p;
  plain.bias = plain.residual = nullptr;
  run(plain);
  if (p.bias != nullptr)
    result.add_(view_of(p.bias, 1, result.size(1), {result.size(1), 1, 1}, p.dtype));
  if (p.residual != nullptr) {
    plain.output = p.residual;
    result.add_(output_view(plain));
  }
}

}  // namespace

Candidates<ConvProblem> aligned_candidates(const ConvProblem& p, PlanOptions /*options*/) {
  const bool applies = isFloatingType(p.dtype) && !is_aligned(p);
  return applies ? only<ConvProblem>("to 16 bytes", run_aligned) : Candidates<ConvProblem>{};
}

// cuDNN often pads channels by itself, so only timing can tell whether this is faster.
Candidates<ConvProblem> padded_candidates(const ConvProblem& p, PlanOptions options) {
  const ConvShape& s = p.shape;
  const bool applies = options.timed && isReducedFloatingType(p.dtype) &&
                       p.pass == ConvPass::Forward && s.channels_last && s.groups == 1 &&
                       s.in_channels % 8 != 0 && s.in_channels != 4;
  return applies ? only<ConvProblem>("channels", run_padded) : Candidates<ConvProblem>{};
}

Candidates<ConvProblem> unfused_candidates(const ConvProblem& p, PlanOptions /*options*/) {
  return p.has_epilogue() ? only<ConvProblem>("epilogue", run_unfused) : Candidates<ConvProblem>{};
}

}  // namespace at::inline sconce::native::cuda
