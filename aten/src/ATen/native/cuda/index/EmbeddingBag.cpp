#include <ATen/native/cuda/index/EmbeddingBag.h>

#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/common/Sizing.h>
#include <ATen/native/cuda/index/kernels/EmbeddingBagArgs.h>

namespace at::inline sconce::native::cuda {

KernelSource kernel_source(const BagVariant& variant) {
  auto source = at::cuda::jit::instantiate(
      "index/kernels/EmbeddingBag.cuh", "pool_bags",
      {c10::detail::cpp_name(variant.dtype), std::to_string(variant.width),
       str("at::math::BagMode(", static_cast<int>(variant.mode), ")")});
  source.can_assert = true;
  return source;
}

void run(const BagProblem& problem) {
  const math::Bags& bags = problem.bags;
  struct BagPlan {
    BagVariant variant;
  };
  const auto [plan, kernel] = CurrentDevice().choose([&](const Card& card) {
    const int64_t width = bags.column_stride != 1 || card.general
                              ? 1
                              : sizing::aligned_width(bags.table, elementSize(problem.dtype),
                                                      bags.columns | bags.row_stride);
    return BagPlan{{problem.dtype, static_cast<uint8_t>(width), problem.mode}};
  });
  const int64_t team = std::max<int64_t>(bags.columns / plan.variant.width, 1);
  c10::cuda::launch(*kernel,
                    {.grid = sizing::dim3_of(sizing::groups_of(bags.count * team, kBagThreads)),
                     .block = {kBagThreads},
                     .dependent = true,
                     .failure_text = {describe_bad_bag, problem.notes, bags.index_count}},
                    BagArgs{bags, Divider::by(team)});
}

}  // namespace at::inline sconce::native::cuda
