#pragma once

// Attention on wgmma: persistent blocks, in each of which a thread loads tiles with
// the copy engine and two warpgroups take 64 rows each. The exponentials cost half as much as the
// products, so they are hidden twice. A warpgroup weighs one tile's scores while its product with
// the last tile's values runs, and the two warpgroups take turns to start their products.
// Paired blocks need neither trick: four warpgroups fill each other's waits.

#include <ATen/native/cuda/attention/kernels/RowPair.cuh>
#include <ATen/native/cuda/common/kernels/Tma.cuh>
#include <ATen/native/cuda/matmul/kernels/HopperArgs.h>
#include <ATen/native/cuda/matmul/kernels/Wgmma.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// A ring of tiles of kRows rows in shared memory. Every thread keeps its own position in it.
template <int kStages, int kRows, int kTileBytes>
class TileRing {
 public:
  static constexpr int kBytes = kStages * kTileBytes;
  static constexpr int kBarriers = 2 * kStages;
  static constexpr int kBoxStride = kRows * kBoxRowBytes;

  __device__ TileRing(unsigned tiles, Barrier barriers) : tiles_(tiles), barriers_(barriers) {}

  __device__ void init() const {
    for (int stage = 0; stage < kStages; ++stage) {
      barriers_[stage].init(1);
      barriers_[kStages + stage].init(8);
    }
  }

  // An axis that the operand is broadcast along has one entry in its map.
  __device__ void fill(const TensorMap& map, const math::Heads& heads, int batch, int head, int row,
                       Keep keep) {
    empty().wait(count_ / kStages - 1);
    full().arrive_expecting(kTileBytes);
#pragma unroll
    for (int box = 0; box < kTileBytes / kBoxStride; ++box) {
      tma::load(tile() + box * kBoxStride, full(), map,
                {box * kBoxWidth, row, heads.head_stride != 0 ? head : 0,
                 heads.batch_stride != 0 ? batch : 0},
                keep);
    }
    ++count_;
  }

  __device__ unsigned tile() const { return tiles_ + count_ % kStages * kTileBytes; }
  __device__ void await(unsigned ahead = 0) const {
    barriers_[(count_ + ahead) % kStages].wait((count_ + ahead) / kStages);
  }
  __device__ void release() {
    if (threadIdx.x % 32 == 0) empty().arrive();
    ++count_;
  }

 private:
  __device__ Barrier full() const { return barriers_[count_ % kStages]; }
  __device__ Barrier empty() const { return barriers_[kStages + count_ % kStages]; }

  unsigned tiles_;
  Barrier barriers_;
  unsigned count_ = 0;
};

// The right to start products, which the two warpgroups pass back and forth.
template <bool kIsUsed>
struct TensorCoreTurn {
  int group;

  __device__ void await() const {
    if (kIsUsed) asm volatile("bar.sync %0, 256;" ::"r"(1 + group) : "memory");
  }
  __device__ void pass() const {
    if (kIsUsed) asm volatile("bar.arrive %0, 256;" ::"r"(2 - group) : "memory");
  }
};

// Tasks grow shorter, so the blocks take them forwards and backwards in turn.
template <class Body>
__device__ __forceinline__ void for_each_own_task(unsigned tasks, Body body) {
  for (unsigned round = 0; round * gridDim.x < tasks; ++round) {
    const unsigned task =
        round * gridDim.x + (round % 2 == 0 ? blockIdx.x : gridDim.x - 1 - blockIdx.x);
    if (task < tasks) body(task);
  }
}

template <class Format, class Mask, int kHeadSize, int kValueSize>
__global__ void __launch_bounds__(HopperShape::kThreads,
                                  HopperShape{kHeadSize, kValueSize}.is_paired() ? 2 : 1)
    hopper_attention(const c10::cuda::LaunchContext context,
                     const __grid_constant__ HopperAttentionArgs maps) {
  constexpr HopperShape kShape{kHeadSize, kValueSize};
  constexpr bool kPaired = kShape.is_paired();
  constexpr int kKeys = kShape.keys();
  using Rows = RowPair<Format, Mask, kKeys>;
  using Queries = TileRing<kShape.query_stages(), HopperShape::kRows, kShape.query_bytes()>;
  using Keys = TileRing<kShape.stages(), kKeys, kShape.key_bytes()>;
  using Values = TileRing<kShape.stages(), kKeys, kShape.value_bytes()>;
  const AttentionArgs& args = maps.attention;

  extern __shared__ __align__(1024) unsigned char shared[];
  const unsigned tiles = shared_address(shared);
  const Barrier barriers{tiles + Queries::kBytes + Keys::kBytes + Values::kBytes};
  Queries queries(tiles, barriers);
  Keys keys(tiles + Queries::kBytes, barriers[Queries::kBarriers]);
  Values values(tiles + Queries::kBytes + Keys::kBytes,
                barriers[Queries::kBarriers + Keys::kBarriers]);
  const int group = __shfl_sync(~0U, threadIdx.x / kGroupThreads, 0);
  const bool loads = threadIdx.x == 2 * kGroupThreads;
  if (loads) {
    tma::prefetch_map(maps.query_map);
    tma::prefetch_map(maps.key_map);
    tma::prefetch_map(maps.value_map);
    queries.init();
    keys.init();
    values.init();
    publish_shared();
  }
  __syncthreads();
  context.begin();
  context.release_dependents();

  if (group == 2) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kPaired ? 32 : 40));
    if (!loads) return;
    for_each_own_task(args.tasks, [&](unsigned index) {
      const typename Rows::Task task(args, index);
      if (task.steps == 0) return;
      const int key_head = task.pack / args.key_group;
      const int value_head = task.pack / args.value_group;
      queries.fill(maps.query_map, args.query, task.batch, task.pack, task.first_row(args),
                   Keep::Briefly);
      for (int step = 0; step < task.steps; ++step) {
        const int first = task.keys(step).first;
        keys.fill(maps.key_map, args.key, task.batch, key_head, first, args.keep);
        values.fill(maps.value_map, args.value, task.batch, value_head, first, args.keep);
      }
    });
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kPaired ? 104 : 232));
    const TensorCoreTurn<!kPaired> turn{group};
    if (group == 1) turn.pass();
    for_each_own_task(args.tasks, [&](unsigned index) {
      const typename Rows::Task task(args, index);
      Rows rows(args, task, threadIdx.x / 32);
      float sums[kShape.columns() / 2] = {};
      typename Rows::Scores scores;
      typename Rows::Weights weights;

      const auto start_scores = [&] {
        keys.await();
        turn.await();
        const wgmma::Descriptor a = wgmma::swizzled(queries.tile() + group * kBoxBytes);
        const wgmma::Descriptor b = wgmma::swizzled(keys.tile());
        wgmma::pin(scores);
        wgmma::begin();
        wgmma::multiply<Format, false>(scores, a, b);
#pragma unroll
        for (int depth = 16; depth < kHeadSize; depth += 16) {
          const int box = depth / kBoxWidth;
          const int bytes = depth % kBoxWidth * 2;
          wgmma::multiply<Format>(scores, wgmma::advance(a, box * Queries::kBoxStride + bytes),
                                  wgmma::advance(b, box * Keys::kBoxStride + bytes));
        }
        wgmma::commit();
      };
      const auto weigh = [&](KeyTile tile) {
        wgmma::pin(scores);
        keys.release();
        rows.weigh(scores, tile);
      };
      const auto start_sums = [&] {
        const wgmma::Descriptor b = wgmma::swizzled_columns(values.tile(), Values::kBoxStride);
        wgmma::pin(sums);
        wgmma::begin();
#pragma unroll
        for (int key = 0; key < kKeys; key += 16) {
          wgmma::multiply_held<Format, true>(sums, weights[key / 16],
                                             wgmma::advance(b, key * kBoxRowBytes));
        }
        wgmma::commit();
      };
      const auto await_sums = [&] {
        wgmma::wait<0>();
        wgmma::pin(sums);
        values.release();
      };

      if constexpr (kPaired) {
        if (task.steps > 0) queries.await();
#pragma unroll 1
        for (int step = 0; step < task.steps; ++step) {
          const KeyTile tile = task.keys(step);
          start_scores();
          wgmma::wait<0>();
          weigh(tile);
          rows.rescale(sums);
          Rows::pack(scores, weights);
          values.await();
          start_sums();
          await_sums();
        }
        if (task.steps > 0) queries.release();
      } else if (task.steps > 0) {
        KeyTile tile = task.keys(0);
        queries.await();
        start_scores();
        turn.pass();
        wgmma::wait<0>();
        weigh(tile);
        Rows::pack(scores, weights);
        values.await();
#pragma unroll 1
        for (int step = 1; step < task.steps; ++step) {
          tile = task.keys(step);
          start_scores();
          start_sums();
          turn.pass();
          wgmma::wait<1>();
          weigh(tile);
          wgmma::pin(scores);
          // Here its loop also keeps ptxas from moving the next wait above the exponentials.
          values.await(1);
          await_sums();
          rows.rescale(sums);
          Rows::pack(scores, weights);
        }
        queries.release();
        start_sums();
        await_sums();
      }
      rows.template finish<kValueSize>(sums);
    });
    if (group == 0) turn.await();
  }
}

}  // namespace at::inline sconce::native::cuda
