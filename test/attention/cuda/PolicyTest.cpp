#include <ATen/native/cuda/attention/AttentionPolicy.h>
#include <ATen/native/cuda/attention/DecodePolicy.h>

#include <support/numeric/Policies.h>

#include <cstring>

namespace numeric_test {
namespace {

using namespace at::native;
using namespace at::native::cuda;

constexpr AttentionCard kH100{kHopper, true, 228 << 10};
constexpr AttentionCard kA10{{72, false}, false, 100 << 10};
constexpr auto kNoMask = at::ScalarType::Undefined;

AttentionProblem attention(int batches, int heads, int group, int queries, int keys, int size,
                           at::ScalarType dtype = at::kBFloat16, at::ScalarType mask = kNoMask) {
  const auto dense = [](int64_t count, int64_t rows, int64_t columns) {
    return at::math::Heads{address(), count * rows * columns, rows * columns,
                           rows > 1 ? columns : 0, 1};
  };
  const at::math::Heads query = dense(heads, queries, size);
  const at::math::Heads key = dense(heads / group, keys, size);
  return {{query, key, key, mask == kNoMask ? at::math::Heads{} : dense(heads, queries, keys),
           query, 0.125, batches, heads, queries, keys, size, size, group, group, false},
          dtype,
          mask};
}

TEST(AttentionPolicy, EveryLengthRunsOnKernelsThatTheFirstCallLoaded) {
  RandomSizes random;
  const auto size = [&](int bits) { return static_cast<int>(random(bits)); };
  for (int i = 0; i < 20'000 && !HasFailure(); ++i) {
    SCOPED_TRACE(i);
    const AttentionCard& card = i % 5 == 0 ? kA10 : kH100;
    const at::ScalarType dtype = std::array{at::kHalf, at::kBFloat16, at::kDouble}.at(i % 3);
    const at::ScalarType mask = i % 2 == 0 ? at::kBool : kNoMask;
    const int group = size(3);
    const int heads = group * size(3);
    const int head_size = size(8);
    const auto loaded =
        variants_for_any_length(attention(1, heads, group, 1, 1, head_size, dtype, mask), card);
    const AttentionPlan plan = plan_attention(
        attention(size(5), heads, group, size(12), size(16), head_size, dtype, mask), card);
    for (const auto& launch : {plan.survey, std::optional(plan.main), plan.merge}) {
      if (!launch) continue;
      EXPECT_TRUE(std::ranges::any_of(loaded, [&](const AttentionVariant& variant) {
        return std::memcmp(&variant, &launch->variant, sizeof(variant)) == 0;
      }));
      LaunchConfig config = launch->config;
      EXPECT_LE(std::exchange(config.shared_bytes, 0) + 1024, card.shared_bytes);
      expect_launchable(config);
      EXPECT_LE(config.cluster.x, card.has_clusters ? 8 : 1);
      EXPECT_EQ(config.grid.x % config.cluster.x, 0);
    }
    EXPECT_LE(plan.partial_bytes, 64 << 20);
    if (plan.survey) {
      EXPECT_LE(plan.args.lists.rows, 32 * plan.survey->config.block.y);
      EXPECT_LE(plan.survey->config.block.y, 32);
    }
  }
}

TEST(AttentionPolicy, SplitsTheKeysOnlyToFillTheCard) {
  const AttentionPlan decode = plan_attention(attention(16, 32, 4, 1, 8192, 128), kH100);
  EXPECT_EQ(decode.args.rows, 4);
  EXPECT_EQ(decode.args.splits, 8);
  EXPECT_FALSE(decode.merge);
  EXPECT_TRUE(plan_attention(attention(1, 8, 8, 1, 65536, 128), kH100).merge);
  const AttentionPlan prefill = plan_attention(attention(4, 32, 4, 4096, 4096, 128), kH100);
  EXPECT_EQ(prefill.main.variant.kernel, AttentionKernel::Hopper);
  EXPECT_EQ(prefill.main.config.grid.x, 132);
  EXPECT_FALSE(prefill.merge);
}

TEST(AttentionPolicy, OneMoreRequestInADecodeStepAddsNoLongWave) {
  const auto splits = [](int batches, int size) {
    return plan_decode(attention(batches, 32, 4, 1, 1024, size), kH100).value().config.cluster.x;
  };
  EXPECT_EQ(splits(1, 64), 8);
  EXPECT_EQ(splits(16, 64), 2);
  EXPECT_EQ(splits(17, 64), 2);
  EXPECT_EQ(splits(16, 128), 2);
  EXPECT_GT(splits(17, 128), 2);
  for (int batches = 13; batches <= 64; ++batches)
    EXPECT_TRUE(plan_decode(attention(batches, 4, 4, 1, 8192, 256), kH100)) << batches;
}

TEST(AttentionPolicy, ListsOfTilesDoNotGrowWithTheSquareOfTheLength) {
  for (const int length : {1 << 12, 1 << 16, 1 << 21}) {
    AttentionProblem padded = attention(1, 1, 1, length, length, 64, at::kHalf, at::kBool);
    padded.causal = true;
    padded.mask.row_stride = 0;
    const AttentionPlan plan = plan_attention(padded, kH100);
    EXPECT_EQ(plan.survey.has_value(), length < 1 << 21);
    EXPECT_LE(plan.list_bytes, int64_t{length} * 128);
  }
}

TEST(AttentionKernels, Compile) {
  using enum AttentionKernel;
  expect_compiles<AttentionVariant>({
      {Plain, at::kDouble, at::kBool, false, 16, 0, 64},
      {Plain, at::kHalf, kNoMask, false, 64, 0, 128},
      {Mma, at::kBFloat16, at::kFloat, true, 16, 64, 64},
      {Mma, at::kHalf, kNoMask, false, 64, 19, 7},
      {.kernel = Survey, .mask = at::kHalf},
      {Merge, at::kBFloat16},
  });
  for (const AttentionVariant& variant :
       {AttentionVariant{Hopper, at::kBFloat16, kNoMask, true, 128, 128, 128},
        {Hopper, at::kHalf, at::kHalf, true, 128, 64, 40},
        {.kernel = AppendAndDecode, .dtype = at::kBFloat16, .head_size = 128},
        {Hopper, at::kHalf, at::kBool, true, 128, 72, 250}}) {
    EXPECT_NO_THROW(at::cuda::jit::compile(kernel_source(variant), 90));
  }
}

}  // namespace
}  // namespace numeric_test
