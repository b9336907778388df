#include <ATen/native/cuda/matmul/ProjectionPolicy.h>

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/common/Sizing.h>

namespace at::inline sconce::native::cuda {

bool is_projectable(const ProjectionProblem& problem) {
  constexpr int64_t kLongestProjectedSide = 1 << 20;
  const GemmProblem& p = problem.product;
  return isReducedFloatingType(p.dtype) && std::max(p.n, p.k) <= kLongestProjectedSide &&
         common_alignment(p.a.data, 2 * p.k, p.b.data, problem.row_bytes()) == kVectorBytes &&
         (problem.bits() != 4 || common_alignment(problem.quantized.value().scales) >= 4);
}

ProjectionArgs projection_args(const ProjectionProblem& problem, int half_rows) {
  const GemmProblem& p = problem.product;
  const auto halves = [](const void* data) { return static_cast<const unsigned short*>(data); };
  ProjectionArgs args{};
  if (problem.quantized) args.scales = halves(problem.quantized->scales);
  args.bias = halves(p.bias);
  args.residual = halves(p.addend.data);
  args.out = static_cast<unsigned short*>(p.out.data);
  args.rows = static_cast<int>(p.m);
  args.columns = static_cast<int>(p.n);
  args.depth = static_cast<int>(p.k);
  args.lines = static_cast<int>(ceil_div(problem.row_bytes(), kLineBytes));
  args.half_rows = half_rows;
  args.gate = static_cast<int>(problem.gate.value_or(0));
  args.is_gated = problem.gate.has_value();
  args.tiles = ceil_div(args.columns, args.tile_columns());
  return args;
}

c10::cuda::LaunchConfig spread_out(const ProjectionProblem& problem, ProjectionArgs& args,
                                   c10::cuda::LaunchConfig config, int64_t shared_bytes) {
  // Saves 2% of a layer, and three times as much loses it again.
  constexpr int64_t kUpcomingBytes = 32 << 10;
  if (common_alignment(problem.upcoming.data()) == kVectorBytes) {
    const int64_t share = std::ssize(problem.upcoming) / config.grid.x / config.grid.y;
    args.upcoming = reinterpret_cast<const unsigned char*>(problem.upcoming.data());
    args.upcoming_bytes = static_cast<int>(
        std::min((problem.quantized ? 2 : 1) * kUpcomingBytes, share / kLineBytes * kLineBytes));
  }
  // Two blocks that fitted one multiprocessor would often get the same one, and leave another idle.
  config.shared_bytes = std::max(config.shared_bytes, static_cast<unsigned>(shared_bytes / 2));
  config.dependent = true;
  return config;
}

}  // namespace at::inline sconce::native::cuda
