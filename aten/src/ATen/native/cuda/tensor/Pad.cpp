#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/tensor/PadPolicy.h>

#include <cstring>

namespace at::inline sconce::native::cuda {
namespace {

// How many elements move as one word.
int64_t elements_per_word(const PadProblem& problem) {
  const math::PadAxis& row = problem.shape.axes[0];
  const bool keeps_order = problem.mode == math::PadMode::Constant ||
                           problem.mode == math::PadMode::Circular ||
                           (row.before == 0 && row.input == row.output);
  if (!keeps_order) return 1;
  int64_t offsets = row.output | row.input | row.before;
  for (int i = 1; i < problem.shape.rank; ++i) offsets |= problem.shape.axes[i].stride;
  return sizing::aligned_width(problem.input, problem.itemsize, offsets % kVectorBytes);
}

}  // namespace

PadPlan plan_padding(const PadProblem& problem, bool general) {
  const int64_t merged = general ? 1 : elements_per_word(problem);
  PadArgs args{problem.input, problem.result, problem.count() / merged, 0, problem.shape, {}};
  std::memcpy(&args.constant, problem.constant.data(), sizeof(args.constant));
  math::PadAxis& row = args.shape.axes[0];
  row = {row.output / merged, row.input / merged, row.before / merged, merged};
  while (general && args.shape.rank < math::kMaxPadAxes)
    args.shape.axes[args.shape.rank++] = {1, 1, 0, 0};
  int64_t reach = 0;
  for (int i = 0; i < args.shape.rank; ++i) {
    math::PadAxis& axis = args.shape.axes[i];
    axis.stride /= merged;
    args.outputs[i] = Divider::by(axis.output);
    reach += std::max((axis.input - 1) * axis.stride, axis.output + std::abs(axis.before));
  }

  const int64_t word_bytes = merged * problem.itemsize;
  const int64_t width =
      general ? 1 : std::min(kVectorBytes / word_bytes, sizing::power_at_most(row.output));
  const int64_t per_block = width * kPadThreads * kPadVectorsPerThread;
  const bool wide_index = std::max(args.count + 2 * per_block, reach) > INT32_MAX;
  return {{static_cast<uint8_t>(word_bytes), static_cast<uint8_t>(width), problem.mode,
           static_cast<uint8_t>(args.shape.rank), wide_index},
          {.grid = sizing::dim3_of(sizing::groups_of(args.count, per_block)),
           .block = {kPadThreads},
           .dependent = true},
          args};
}

KernelSource kernel_source(const PadVariant& variant) {
  return at::cuda::jit::instantiate(
      "tensor/kernels/Pad.cuh", "pad",
      {str(int{variant.word_bytes}), str(int{variant.width}),
       str("at::math::PadMode(", static_cast<int>(variant.mode), ')'), str(int{variant.rank}),
       variant.wide_index ? "int64_t" : "int32_t"});
}

void run(const PadProblem& problem) {
  const auto chosen =
      CurrentDevice().choose([&](const Card& card) { return plan_padding(problem, card.general); });
  chosen.launch(chosen.plan.args);
}

}  // namespace at::inline sconce::native::cuda
