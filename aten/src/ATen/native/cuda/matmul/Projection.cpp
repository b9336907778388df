#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/matmul/StreamedPolicy.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>
#include <c10/util/ceil_div.h>

namespace at::inline sconce::native::cuda {
namespace {

TensorMap bound_map(const void* data, int64_t width, std::initializer_list<MapAxis> axes) {
  TensorMap map = tiled_map(width, axes);
  bind(map, data);
  return map;
}

void add_maps(const ProjectionProblem& problem, StreamedPlan& plan) {
  const GemmProblem& p = problem.product;
  StreamedGemmArgs& args = plan.args;
  const unsigned halves = problem.gate ? 2 : 1;
  const auto rows = [&](int64_t width) { return MapAxis{p.n, width, 16 / halves}; };
  const auto both = [&](int64_t width) { return MapAxis{halves, p.n * width, halves}; };
  const MapAxis lines{args.lines, kBoxWidth, plan.variant.stage_lines};
  const int64_t width = lines.size * kBoxWidth;
  args.weight_map = bound_map(p.b.data, kBoxWidth, {rows(width), both(width), lines});
  if (plan.variant.bits == 4) {
    const int64_t scales = problem.quantized.value().row_scales();
    args.scale_map =
        bound_map(problem.quantized.value().scales, scales, {rows(scales), both(scales)});
  }
  if (!plan.variant.is_staged) {
    const MapAxis input_lines{p.k / kBoxWidth, kBoxWidth, lines.box * 16 / plan.variant.bits};
    args.input_map =
        bound_map(p.a.data, kBoxWidth, {{p.m, p.k, 8U * plan.variant.octets}, input_lines});
  }
}

}  // namespace

bool try_run(const ProjectionProblem& problem) {
  if (!is_hopper()) return false;
  const CurrentDevice device;
  const GemmProblem& whole = problem.product;
  const int64_t count = ceil_div(whole.m, kMostStreamedRows);
  std::vector<std::pair<ProjectionProblem, StreamedPlan>> parts;
  for (int64_t i = 0; i < count; ++i) {
    ProjectionProblem part = problem;
    const int64_t first = i * whole.m / count;
    part.product = whole.block({0, 1}, {first, (i + 1) * whole.m / count - first}, {0, whole.n});
    if (i + 1 < count) part.upcoming = {};
    const std::optional<StreamedPlan> plan =
        plan_streamed(part, device.card.multiprocessors,
                      static_cast<int64_t>(device.properties.sharedMemPerMultiprocessor));
    if (!plan || device.if_ready(plan->variant) == nullptr) return false;
    parts.emplace_back(part, *plan);
  }
  for (auto& [part, plan] : parts) {
    add_maps(part, plan);
    device.launch(plan.variant, plan.config, plan.args);
  }
  return true;
}

}  // namespace at::inline sconce::native::cuda
