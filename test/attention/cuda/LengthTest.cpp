#include <ATen/cuda/CUDAGraph.h>
#include <ATen/cuda/JitCache.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>

#include <attention/Reference.h>

namespace sconce_test {
namespace {

const at::TensorOptions kOnGpu = at::device(at::kCUDA).dtype(at::kBFloat16);

TEST(AttentionLengths, NeedNoCompileAfterTheFirst) {
  SCONCE_NEEDS_GPU();
  const auto operands = [](int64_t queries, int64_t keys) {
    std::vector<at::Tensor> in = random_operands({1, 4, 2, queries, keys, 40}, kOnGpu);
    in.push_back((at::rand({queries, keys}) < 0.9).cuda());
    return in;
  };
  const auto kernels_made = [] {
    const auto stats = at::cuda::jit_counters();
    return stats.compiles + stats.disk_hits;
  };
  attended(operands(5, 5));
  for (const auto& [queries, keys] : {std::pair{1, 1}, {1, 3001}, {90, 90}, {17, 1200}}) {
    const std::vector<at::Tensor> in = operands(queries, keys);
    const uint64_t before = kernels_made();
    attended(in);
    EXPECT_EQ(kernels_made(), before) << queries << " by " << keys;
  }
}

TEST(AttentionLengths, NeedNoMemoryForScores) {
  SCONCE_NEEDS_GPU();
  namespace allocator = c10::cuda::CUDACachingAllocator;
  const std::vector<at::Tensor> in = random_operands({1, 1, 1, 1 << 16, 1 << 16, 64}, kOnGpu);
  const int64_t before = allocator::getDeviceStats(0).allocated_bytes[0].current;
  allocator::resetPeakStats(0);
  const at::Tensor out = attended(in);
  EXPECT_LE(allocator::getDeviceStats(0).allocated_bytes[0].peak - before, 2 * out.nbytes());
  EXPECT_TRUE(close(out.slice(2, -2), attended_by_definition({in[0].slice(2, -2), in[1], in[2]}),
                    kAttentionSlack));
}

TEST(AttentionLengths, FollowTheMaskInEachReplay) {
  SCONCE_NEEDS_GPU();
  const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
  std::vector<at::Tensor> in = random_operands({1, 4, 2, 1, 900, 64}, kOnGpu);
  in.push_back(at::zeros({900}, kOnGpu.dtype(at::kBool)));
  at::cuda::CUDAGraph graph;
  graph.capture_begin();
  const at::Tensor out = attended(in);
  graph.capture_end();
  for (const int64_t held : {10, 333, 900}) {
    in[3].slice(0, 0, held).fill_(true);
    graph.replay();
    EXPECT_TRUE(close(out, attended_by_definition(in), kAttentionSlack)) << held;
  }
}

}  // namespace
}  // namespace sconce_test
