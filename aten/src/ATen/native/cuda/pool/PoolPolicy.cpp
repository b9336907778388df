#include <ATen/native/cuda/pool/PoolPolicy.h>

#include <ATen/native/cuda/common/Sizing.h>

#include <fmt/format.h>

#include <array>

namespace at::inline sconce::native::cuda {
namespace {

using namespace sizing;
using c10::detail::cpp_name;

constexpr int64_t kPoolBlock = 256;
constexpr int64_t kLargestUnrolledSide = 3;

struct PoolInfo {
  const char* name;
  bool slides;
};

const PoolInfo& info_of(PoolOp op) {
#define SCONCE_INFO(Name) PoolInfo{#Name "Pool", math::Name##Pool<float>::kSlides},
  static constexpr std::array kPools = {SCONCE_FOR_EACH_POOL(SCONCE_INFO)};
#undef SCONCE_INFO
  return kPools.at(static_cast<size_t>(op));
}

/// No window reaches past this.
int64_t reach(const math::PoolAxis& axis) {
  return axis.input + axis.padding + axis.stride + axis.kernel * axis.dilation;
}

}  // namespace

PoolPlan plan_pooling(const PoolProblem& problem, const Card& card) {
  const math::PoolShape& shape = problem.shape;
  const math::PoolAxis& height = shape.height;
  const int64_t width =
      aligned_width(problem.input, static_cast<int64_t>(elementSize(problem.type)), shape.channels);
  const int64_t rows = height.output % 4 == 0 || height.output > 24 ? 4 : 2 - height.output % 2;
  const int64_t row_groups = groups_of(height.output, rows);
  const int64_t threads =
      shape.images * row_groups * shape.width.output * groups_of(shape.channels, width);

  const bool unrolled = info_of(problem.op).slides && height.kernel == shape.width.kernel &&
                        height.kernel <= kLargestUnrolledSide && height.dilation == 1 &&
                        shape.width.dilation == 1;
  const int64_t pixels =
      std::max(height.input * shape.width.input, height.output * shape.width.output);
  const int64_t largest = std::max(
      {shape.images * pixels * shape.channels + kPoolBlock, reach(height), reach(shape.width)});
  return {{problem.op, problem.type, static_cast<uint8_t>(width),
           static_cast<uint8_t>(unrolled ? height.kernel : 0), largest > INT32_MAX},
          {.grid = dim3_of(groups_of(threads, kPoolBlock / rows)),
           .block = dim3_of(kPoolBlock / rows, rows),
           .dependent = card.has_clusters},
          row_groups};
}

KernelSource kernel_source(const PoolVariant& variant) {
  return at::cuda::jit::instantiate(
      "pool/kernels/Pool.cuh", "pool",
      {fmt::format("at::math::{}<{}>", info_of(variant.op).name, cpp_name(widened(variant.type))),
       cpp_name(variant.type), std::to_string(variant.width), std::to_string(variant.unrolled_side),
       variant.wide_index ? "int64_t" : "int32_t"});
}

}  // namespace at::inline sconce::native::cuda
