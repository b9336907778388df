#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/pool/PoolPolicy.h>
#include <ATen/native/cuda/pool/kernels/PoolArgs.h>

namespace at::inline sconce::native::cuda {

namespace {

void pool_images(const PoolProblem& problem, const CurrentDevice& device) {
  const auto chosen = device.choose([&](const Card& card) { return plan_pooling(problem, card); });
  const auto& [variant, config, row_groups] = chosen.plan;
  const math::PoolShape& shape = problem.shape;
  chosen.launch(PoolArgs{problem.input, problem.result, shape,
                         Divider::by(sizing::groups_of(shape.channels, variant.width)),
                         Divider::by(shape.width.output), Divider::by(row_groups)});
}

void pool_volumes(const PoolProblem& problem, const CurrentDevice& device) {
  const auto chosen =
      device.choose([&](const Card& card) { return plan_volume_pooling(problem, card); });
  const math::PoolShape& shape = problem.shape;
  chosen.launch(
      VolumePoolArgs{problem.input, problem.result, problem.indices, shape, problem.depth,
                     Divider::by(chosen.plan.variant.lanes.channel_groups(shape.channels)),
                     Divider::by(shape.width.output), Divider::by(shape.height.output),
                     Divider::by(problem.depth.output)});
}

}  // namespace

void run(const PoolProblem& problem) {
  const CurrentDevice device;
  if (problem.rank == 2 && problem.indices == nullptr) return pool_images(problem, device);
  pool_volumes(problem, device);
}

}  // namespace at::inline sconce::native::cuda
