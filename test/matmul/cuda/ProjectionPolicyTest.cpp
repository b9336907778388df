#include <ATen/native/cuda/matmul/StreamedPolicy.h>
#include <ATen/native/cuda/matmul/SwappedPolicy.h>
#include <c10/util/StringUtil.h>

#include <gtest/gtest.h>

namespace sconce_test {
namespace {

using namespace at::native;
using namespace at::native::cuda;

constexpr ClusterCounts kClustersOfAnH200{132, 66, 39, 30, 22, 17, 15, 15};
constexpr int64_t kHopperSharedBytes = 228 << 10;

ProjectionProblem projection(int64_t m, int64_t n, int64_t k, int bits, bool is_gated) {
  ProjectionProblem problem{.product = {.dtype = at::kBFloat16, .m = m, .n = n, .k = k}};
  if (bits != 16) problem.quantized = {nullptr, nullptr, n, k, bits == 4 ? 32 : 0};
  if (is_gated) problem.gate = 0;
  return problem;
}

void expect_a_sound_plan(const ProjectionProblem& problem, const ClusterCounts& clusters) {
  const std::optional<SwappedVariant> variant = swapped_variant(problem);
  ASSERT_TRUE(variant || (!problem.quantized && !problem.gate));
  if (!variant) return;
  const auto [_, config, args] = plan_swapped(problem, *variant, clusters, kHopperSharedBytes);
  const auto split = static_cast<int>(config.cluster.x);
  EXPECT_LE(config.shared_bytes + kReservedSharedBytes, kHopperSharedBytes);
  EXPECT_LE(config.grid.y, clusters.at(split - 1)) << "a second wave would double the time";
  EXPECT_TRUE(split == 1 || std::cmp_equal(config.grid.y, args.tiles));
  EXPECT_GE(args.tiles * args.tile_columns(), problem.product.n);
  EXPECT_GE(args.early_stages, 1);
  EXPECT_LE(args.early_stages, args.lines / split);
  EXPECT_GE(args.stages, std::min(3, args.lines / split));
}

TEST(ProjectionPolicy, EveryBatchTakesOneWaveThatFitsTheCard) {
  const std::pair<int64_t, int64_t> shapes[] = {{1, 32},      {576, 1536},   {1536, 1152},
                                                {2048, 8192}, {14336, 4096}, {262144, 1152}};
  for (const ClusterCounts& clusters :
       {kClustersOfAnH200, ClusterCounts{14, 7, 4, 2, 2, 2, 2, 0}}) {
    for (const auto& [n, k] : shapes) {
      for (int i = 0; i < 6 * kMostSwappedRows; ++i) {
        const int rows = i / 6 + 1;
        const int bits = 4 << i % 3;
        SCOPED_TRACE(c10::str(rows, " x ", n, " x ", k, " in ", bits, " bits"));
        expect_a_sound_plan(projection(rows, n, k, bits, i % 2 == 0), clusters);
      }
    }
  }
}

TEST(ProjectionPolicy, SplitsTheDepthOnlyOfWhatCannotFillTheCard) {
  const auto split_of = [](int64_t n, int64_t k) {
    const ProjectionProblem problem = projection(17, n, k, 4, false);
    return plan_swapped(problem, swapped_variant(problem).value(), kClustersOfAnH200,
                        kHopperSharedBytes)
        .config.cluster.x;
  };
  EXPECT_EQ(split_of(16384, 2048), 1);
  EXPECT_EQ(split_of(2048, 8192), 6);  // Sixteen clusters of 7 or 8 do not fit.
}

TEST(ProjectionPolicy, WhatCannotBeStreamedIsSwapped) {
  for (const ProjectionProblem& problem :
       {projection(9, 2048, 2048, 16, false), projection(1, 2048, 1152, 4, false)}) {
    EXPECT_FALSE(plan_streamed(problem, 132, kHopperSharedBytes));
    EXPECT_TRUE(swapped_variant(problem));
  }
}

}  // namespace
}  // namespace sconce_test
