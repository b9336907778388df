#include <ATen/native/cuda/matmul/StreamedPolicy.h>

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/matmul/KernelSources.h>

namespace at::inline sconce::native::cuda {
namespace {

// Timed on an H200, in layers of 2048 and 4096 features. A deeper ring only lengthens the queues
// that the input waits in: with 208 KiB, a layer in 8 bits takes 5% longer.
constexpr int kRingBytes = 112 << 10;
constexpr int kFewestStages = 2;
constexpr int kEarlyBytes = 64 << 10;
// With more, the copy engine brings the input sooner than the warps' own loads.
constexpr int kMostStagedRows = 4;
constexpr int kMostKeptInputBytes = 130 << 10;

// A stage's scales must start on a 16-byte boundary.
bool has_streamable_scales(const math::QuantizedRows& weight) {
  constexpr int64_t kLargestGroup = 512;
  return weight.bits() == 8 ||
         (std::has_single_bit(static_cast<uint64_t>(weight.group_size)) &&
          weight.group_size <= kLargestGroup &&
          common_alignment(weight.scales, 2 * weight.row_scales()) == kVectorBytes);
}

bool can_stream(const ProjectionProblem& problem) {
  const GemmProblem& p = problem.product;
  return is_projectable(problem) && p.m <= kMostStreamedRows &&
         problem.row_bytes() % kLineBytes == 0 &&
         common_alignment(problem.norm_weight) == kVectorBytes &&
         (problem.norm_weight == nullptr || p.m * ceil_div(p.k, kChunkValues) <= kHeldChunks) &&
         (!problem.quantized || has_streamable_scales(*problem.quantized));
}

StreamedGemmArgs arguments_of(const ProjectionProblem& problem) {
  StreamedGemmArgs args{};
  static_cast<ProjectionArgs&>(args) = projection_args(problem, 8);
  args.input = static_cast<const unsigned short*>(problem.product.a.data);
  args.norm_weight = static_cast<const unsigned short*>(problem.norm_weight);
  args.epsilon = static_cast<float>(problem.epsilon);
  args.chunks = ceil_div(args.depth, kChunkValues);
  if (problem.bits() == 4)
    args.group_shift = sizing::log2_of(problem.quantized.value().group_size / math::kInt4Run);
  return args;
}

}  // namespace

KernelSource kernel_source(const StreamedVariant& variant) {
  return for_hopper(packed_kernel("matmul/kernels/StreamedGemm.cuh", "streamed_gemm", variant.dtype,
                                  variant.activation, variant.bits, variant.is_staged,
                                  variant.stage_lines, variant.warps));
}

std::optional<StreamedPlan> plan_streamed(const ProjectionProblem& problem, int multiprocessors,
                                          int64_t shared_bytes) {
  if (!can_stream(problem)) return std::nullopt;
  const int bits = problem.bits();
  StreamedGemmArgs args = arguments_of(problem);
  const int blocks = std::min(args.tiles, multiprocessors);
  // Quantised weights meet the input so often that the banks of its own layout would be the limit.
  const int staged_bytes = args.rows * args.input_pitch() * 16;
  const bool is_staged =
      args.norm_weight != nullptr ||
      (args.rows <= kMostStagedRows && args.rows * args.chunks <= kHeldChunks) ||
      (bits != 16 &&
       staged_bytes <= (args.tiles > blocks ? kMostKeptInputBytes : kMostKeptInputBytes / 4));

  // Longer stages halve the cost of handing them over, unless that leaves more of them empty. In 4
  // bits they pay for a long row even so, since twice the warps can then share the decoding.
  const bool has_long_stages = is_staged && (round_up(args.lines, 16) == round_up(args.lines, 8) ||
                                             (bits == 4 && args.lines > 32));
  const int stage_lines = has_long_stages ? 16 : 8;
  args.warps = has_long_stages && bits != 16 ? 16 : 8;
  args.steps = ceil_div(args.lines, stage_lines);
  // A line holds the scales of 32 groups.
  const int scale_lines = bits == 4 ? ceil_div(8 * stage_lines >> args.group_shift, 32) : 0;
  args.stage_bytes = (stage_lines + scale_lines) * kSliceBytes;

  const int step_input_bytes = stage_lines * 16 / bits * kMostStreamedRows * kLineBytes;
  args.keeps_input = args.tiles > blocks && args.steps * step_input_bytes <= kMostKeptInputBytes;
  const int ring_input_bytes = is_staged || args.keeps_input ? 0 : step_input_bytes;
  args.input_bytes = is_staged          ? staged_bytes
                     : args.keeps_input ? args.steps * step_input_bytes
                                        : 0;
  const int64_t room = shared_bytes - kReservedSharedBytes - args.shared_bytes();
  const auto fitting = static_cast<int>(room / (args.stage_bytes + ring_input_bytes));
  if (fitting < kFewestStages) return std::nullopt;
  args.stages = std::min({fitting, kRingBytes / args.stage_bytes, kMostStages,
                          ceil_div(args.tiles, blocks) * args.steps});
  args.input_bytes += args.stages * ring_input_bytes;
  const int early_bytes = is_staged && bits != 4 ? kRingBytes : kEarlyBytes;
  args.early_stages = std::min(early_bytes / (stage_lines * kSliceBytes), args.stages);

  const auto config = spread_out(problem, args,
                                 {.grid = sizing::dim3_of(blocks),
                                  .block = sizing::dim3_of(32 * (args.warps + kFinishingWarps + 1)),
                                  .shared_bytes = static_cast<unsigned>(args.shared_bytes())},
                                 shared_bytes);
  const auto narrow = [](int value) { return static_cast<uint16_t>(value); };
  return StreamedPlan{{problem.product.activation, problem.product.dtype, is_staged, narrow(bits),
                       narrow(stage_lines), narrow(args.warps)},
                      config,
                      args};
}

}  // namespace at::inline sconce::native::cuda
