#include <ATen/native/cuda/matmul/QuantizedRoutes.h>

#include <ATen/native/common/Backend.h>
#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/matmul/KernelSources.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <ATen/native/cuda/matmul/kernels/QuantizedArgs.h>
#include <ATen/native/cuda/plan/Workspace.h>
#include <ATen/native/matmul/Activation.h>

namespace at::inline sconce::native::cuda {
namespace {

// Each block reads all of the input, so with more rows expanding the weight is quicker.
constexpr int64_t kMostDecodingRows = 32;
constexpr int64_t kLongestQuantizedSide = 1 << 30;
constexpr int64_t kSlabElements = 1 << 25;

// 0 if the kernel cannot take the problem.
int64_t octets_for(const QuantizedProblem& problem) {
  const auto& [p, weight] = problem;
  const bool applies = isReducedFloatingType(p.dtype) && p.m <= kMostDecodingRows &&
                       std::max(p.n, p.k) <= kLongestQuantizedSide &&
                       alignment_of(p.a, p.dtype) == 16 &&
                       common_alignment(weight.values, weight.row_bytes()) == 16 &&
                       (weight.bits() == 8 || common_alignment(weight.scales) >= 4);
  return applies ? sizing::power_at_least(ceil_div(p.m, 8)) : 0;
}

Runner<QuantizedProblem> build_decoding(const KernelSource& source, int octets) {
  return [kernel = load(source), octets](const QuantizedProblem& problem) {
    const GemmProblem& p = problem.product;
    const auto bits = [](void* data) { return static_cast<unsigned short*>(data); };
    const QuantizedGemmArgs args{.weight = problem.weight,
                                 .input = bits(p.a.data),
                                 .bias = bits(p.bias),
                                 .residual = bits(p.addend.data),
                                 .out = bits(p.out.data),
                                 .input_stride = p.a.line_stride,
                                 .residual_stride = p.addend.line_stride,
                                 .out_stride = p.out.line_stride,
                                 .rows = static_cast<int>(p.m)};
    c10::cuda::launch(*kernel,
                      {.grid = sizing::dim3_of(ceil_div(p.n, 16 * quantized_tiles(octets))),
                       .block = {32 * kQuantizedWarps},
                       .dependent = true},
                      args);
  };
}

Candidates<QuantizedProblem> decoding_candidates(const QuantizedProblem& p, PlanOptions /*any*/) {
  const auto octets = static_cast<int>(octets_for(p));
  if (octets == 0 || c10::cuda::device_properties().major < 8) return {};
  return {{"in registers", [source = quantized_source(p.product.dtype, p.product.activation,
                                                      p.weight.bits(), octets),
                            octets] { return build_decoding(source, octets); }}};
}

void multiply_expanded(const QuantizedProblem& p) {
  const int64_t columns = p.slab_columns(kSlabElements);
  const DataPtr scratch = allocate_workspace(columns * p.product.k * elementSize(p.product.dtype));
  p.in_slabs(scratch.get(), columns, [](const auto& step) { cuda::run(step); });
}

Candidates<QuantizedProblem> expanded_candidates(const QuantizedProblem& /*any*/,
                                                 PlanOptions /*any*/) {
  return only("in slabs", multiply_expanded);
}

}  // namespace

KernelSource kernel_source(const DequantizeVariant& variant) {
  return instantiate("matmul/kernels/Dequantize.cuh", "dequantize_rows",
                     {c10::detail::cpp_name(variant.dtype), str(int{variant.bits})});
}

KernelSource quantized_source(ScalarType dtype, const Expression* activation, int bits,
                              int octets) {
  return packed_kernel("matmul/kernels/QuantizedGemm.cuh", "quantized_gemm", dtype, activation,
                       bits, octets);
}

PlanKey::Words Planning<QuantizedProblem>::key(const QuantizedProblem& problem) {
  const auto& [p, weight] = problem;
  return {static_cast<int64_t>(p.dtype), p.m, p.n, p.k, weight.group_size, octets_for(problem),
          activation_key(p.activation)};
}

PlanOptions Planning<QuantizedProblem>::options(const QuantizedProblem& p) {
  return Planning<GemmProblem>::options(p.product);
}

std::span<const Route<QuantizedProblem>> Planning<QuantizedProblem>::routes() {
  static constexpr Route<QuantizedProblem> kRoutes[] = {{"decoding", decoding_candidates},
                                                        {"expanded", expanded_candidates}};
  return kRoutes;
}

void Planning<QuantizedProblem>::rehearse(const QuantizedProblem& p, bool /*start_library*/) {
  // No slab is written, so any aligned address will do.
  p.in_slabs(p.product.out.data, p.slab_columns(kSlabElements),
             [](const auto& step) { native::rehearse([&] { cuda::run(step); }); });
}

void run(const DequantizeProblem& problem) {
  const math::QuantizedRows& weight = problem.weight;
  TORCH_CHECK(weight.depth <= kLongestQuantizedSide,
              "a quantised row can have 2^30 values, but has ", weight.depth);
  CurrentDevice().launch(
      DequantizeVariant{problem.dtype, static_cast<uint8_t>(weight.bits())},
      {.grid = sizing::dim3_of(weight.rows), .block = {kDequantizeThreads}, .dependent = true},
      DequantizeArgs{weight, problem.out,
                     common_alignment(weight.values, weight.row_bytes()) >= 8});
}

void run(const QuantizedProblem& problem) { Planner<QuantizedProblem>::run(problem); }

}  // namespace at::inline sconce::native::cuda
