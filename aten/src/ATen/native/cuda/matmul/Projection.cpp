#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/matmul/StreamedPolicy.h>
#include <ATen/native/cuda/matmul/SwappedPolicy.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/device/Devices.h>
#include <c10/util/ceil_div.h>

namespace at::inline sconce::native::cuda {
namespace {

using at::cuda::jit::Kernel;

TensorMap bound_map(const void* data, int64_t width, std::initializer_list<MapAxis> axes) {
  TensorMap map = tiled_map(width, axes);
  bind(map, data);
  return map;
}

// The rows of a tile, in a matrix of `width` elements for each row of the weight.
std::array<MapAxis, 2> tile_axes(const ProjectionArgs& args, int64_t width) {
  const unsigned halves = args.is_gated ? 2 : 1;
  return {MapAxis{args.columns, width, static_cast<unsigned>(args.tile_columns())},
          MapAxis{halves, args.columns * width, halves}};
}

int64_t shared_bytes_of(const CurrentDevice& device) {
  return static_cast<int64_t>(device.properties.sharedMemPerMultiprocessor);
}

// A cluster lies in one group of multiprocessors, and cards of one model differ in those groups.
ClusterCounts count_clusters(const CurrentDevice& device, const Kernel& kernel) {
  ClusterCounts counts{device.properties.multiProcessorCount};
  for (unsigned size = 2; size <= counts.size(); ++size) {
    CUlaunchAttribute cluster{};
    cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    cluster.value.clusterDim = {size, 1, 1};
    const auto shared_bytes = static_cast<unsigned>(device.properties.sharedMemPerBlockOptin);
    const CUlaunchConfig config{size, 1, 1, 32, 1, 1, shared_bytes, nullptr, &cluster, 1};
    C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuOccupancyMaxActiveClusters(
        &counts.at(size - 1), kernel.function, &config));
  }
  return counts;
}

const ClusterCounts& cluster_counts(const CurrentDevice& device, const Kernel& kernel) {
  static thread_local c10::cuda::detail::PerDevice<ClusterCounts> counts{};
  ClusterCounts& own = counts.at(device.index);
  if (own[0] == 0) own = count_clusters(device, kernel);
  return own;
}

void launch_streamed(const ProjectionProblem& problem, const Kernel& kernel, StreamedPlan& plan) {
  const GemmProblem& p = problem.product;
  StreamedGemmArgs& args = plan.args;
  const MapAxis lines{args.lines, kBoxWidth, plan.variant.stage_lines};
  const auto [rows, halves] = tile_axes(args, lines.size * kBoxWidth);
  args.weight_map = bound_map(p.b.data, kBoxWidth, {rows, halves, lines});
  if (plan.variant.bits == 4) {
    const int64_t scales = problem.quantized.value().row_scales();
    const auto [scale_rows, scale_halves] = tile_axes(args, scales);
    args.scale_map = bound_map(args.scales, scales, {scale_rows, scale_halves});
  }
  if (!plan.variant.is_staged) {
    const MapAxis input_lines{p.k / kBoxWidth, kBoxWidth, lines.box * 16 / plan.variant.bits};
    args.input_map = bound_map(p.a.data, kBoxWidth, {{p.m, p.k, kMostStreamedRows}, input_lines});
  }
  c10::cuda::launch(kernel, plan.config, args);
}

void launch_swapped(const ProjectionProblem& problem, const Kernel& kernel, SwappedPlan& plan) {
  const GemmProblem& p = problem.product;
  const int64_t width = problem.row_bytes() / 2;
  const auto [rows, halves] = tile_axes(plan.args, width);
  plan.args.weight_map = bound_map(p.b.data, width, {rows, halves});
  plan.args.input_map =
      bound_map(p.a.data, p.k, {{p.m, p.k, static_cast<unsigned>(p.m)}, {1, p.m * p.k}});
  c10::cuda::launch(kernel, plan.config, plan.args);
}

// In passes of nearly the same size, which share one kernel.
bool try_swapped(const ProjectionProblem& problem, const CurrentDevice& device) {
  const GemmProblem& whole = problem.product;
  const int64_t rows = ceil_div(whole.m, ceil_div(whole.m, kMostSwappedRows));
  const auto pass_from = [&](int64_t first) {
    ProjectionProblem pass = problem;
    pass.product = whole.block({0, 1}, {first, std::min(rows, whole.m - first)}, {0, whole.n});
    if (first + rows < whole.m) pass.upcoming = {};
    return pass;
  };
  const std::optional<SwappedVariant> variant = swapped_variant(pass_from(0));
  const Kernel* const kernel = variant ? device.if_ready(*variant) : nullptr;
  if (!variant || kernel == nullptr) return false;
  for (int64_t first = 0; first < whole.m; first += rows) {
    const ProjectionProblem pass = pass_from(first);
    SwappedPlan plan =
        plan_swapped(pass, *variant, cluster_counts(device, *kernel), shared_bytes_of(device));
    launch_swapped(pass, *kernel, plan);
  }
  return true;
}

}  // namespace

bool try_run(const ProjectionProblem& problem) {
  if (!is_hopper()) return false;
  const CurrentDevice device;
  std::optional<StreamedPlan> plan =
      plan_streamed(problem, device.properties.multiProcessorCount, shared_bytes_of(device));
  if (!plan) return try_swapped(problem, device);
  const Kernel* const kernel = device.if_ready(plan->variant);
  if (kernel != nullptr) launch_streamed(problem, *kernel, *plan);
  return kernel != nullptr;
}

}  // namespace at::inline sconce::native::cuda
