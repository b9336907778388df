#include <ATen/cuda/CUDAGraph.h>
#include <ATen/native/cuda/tensor/Join.h>
#include <ATen/native/cuda/tensor/PadPolicy.h>
#include <c10/cuda/CUDADeviceAssertionHost.h>

#include <support/Differential.h>
#include <support/numeric/Policies.h>

namespace sconce_test {
namespace {

using namespace at::native::cuda;
using at::math::PadMode;
using numeric_test::expect_compiles;

PadVariant variant_for(PadMode mode, at::math::PadAxis row, int64_t rows) {
  const at::math::PadShape shape{{row, {rows + 2, rows, 1, row.input}}, 2};
  return plan_padding({mode, shape, numeric_test::address(), numeric_test::address(), 2, {}})
      .variant;
}

TEST(PadPolicy, MovesWideWordsOnlyWhereTheirElementsStayInOrder) {
  EXPECT_EQ(variant_for(PadMode::Reflect, {64, 64, 0, 1}, 9).word_bytes, 16);
  EXPECT_EQ(variant_for(PadMode::Constant, {80, 64, 8, 1}, 9).word_bytes, 16);
  EXPECT_EQ(variant_for(PadMode::Circular, {68, 64, 2, 1}, 9).word_bytes, 4);
  EXPECT_EQ(variant_for(PadMode::Reflect, {80, 64, 8, 1}, 9).word_bytes, 2);
  EXPECT_EQ(variant_for(PadMode::Reflect, {80, 64, 8, 1}, 9).width, 8);
  EXPECT_EQ(variant_for(PadMode::Reflect, {5, 3, 1, 1}, 9).width, 4);
}

TEST(PadPolicy, IndexesWidelyOnlyWhenItMust) {
  EXPECT_FALSE(variant_for(PadMode::Reflect, {1024, 1022, 1, 1}, 2'000'000).wide_index);
  EXPECT_TRUE(variant_for(PadMode::Reflect, {1024, 1022, 1, 1}, 2'100'000).wide_index);
  EXPECT_TRUE(variant_for(PadMode::Replicate, {3, 2, -(int64_t{1} << 31), 1}, 2).wide_index);
}

TEST(TensorKernels, Compile) {
  expect_compiles<PadVariant>(
      {{16, 1, PadMode::Constant, 5, true}, {2, 8, PadMode::Reflect, 3, false}});
  expect_compiles<JoinVariant>({{at::kByte, at::kByte, 0, true}, {at::kBool, at::kHalf, 4, false}});
}

// The ops of this stream's latest launches, oldest first.
std::vector<std::string> recent_ops() {
  auto launches = c10::cuda::CUDAKernelLaunchRegistry::get_singleton_ref().snapshot().second;
  std::ranges::sort(launches, {}, &c10::cuda::CUDAKernelLaunchInfo::generation_number);
  std::vector<std::string> ops;
  for (const auto& launch : launches) {
    if (launch.stream == c10::cuda::getCurrentCUDAStream().id()) ops.emplace_back(launch.op_name);
  }
  return ops;
}

TEST(CatOnAGpu, IsOneLaunch) {
  SCONCE_NEEDS_GPU();
  for (const int64_t count : {2, 128, 1000}) {
    const std::vector rows = at::ones({count, 3, 5}, at::kCUDA).transpose(1, 2).unbind();
    at::cat(rows, 1);
    const std::vector ops = recent_ops();
    EXPECT_EQ(std::vector(ops.end() - 2, ops.end()), (std::vector<std::string>{"ones", "cat"}));
  }
}

TEST(CatOnAGpu, ATableOfPartsLastsAsLongAsItsGraph) {
  SCONCE_NEEDS_GPU();
  const at::Tensor table = at::zeros({200, 4}, at::kCUDA);
  at::Tensor joined;
  at::cuda::CUDAGraph graph;
  graph.capture([&] { joined = at::stack(table.unbind()); });
  at::stack(at::ones_like(table).unbind());
  table.normal_();
  graph.replay();
  EXPECT_TRUE(same(joined, table));
}

}  // namespace
}  // namespace sconce_test
