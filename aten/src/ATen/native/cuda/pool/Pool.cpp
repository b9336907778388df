#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/pool/PoolPolicy.h>
#include <ATen/native/cuda/pool/kernels/PoolArgs.h>

namespace at::inline sconce::native::cuda {

void run(const PoolProblem& problem) {
  const CurrentDevice device;
  const auto [variant, config, row_groups] = plan_pooling(problem, device.card);
  const math::PoolShape& shape = problem.shape;
  device.launch(variant, config,
                PoolArgs{problem.input, problem.result, shape,
                         Divider::by(sizing::groups_of(shape.channels, variant.width)),
                         Divider::by(shape.width.output), Divider::by(row_groups)});
}

}  // namespace at::inline sconce::native::cuda
