#pragma once

#include <ATen/ceil_div.h>
#include <ATen/native/cuda/matmul/kernels/HopperPipeline.cuh>
#include <c10/cuda/detail/LaunchContext.h>

// The large-problem kernel for Hopper: one persistent block per multiprocessor, in which one warp
// loads operands and the warpgroups multiply them and finish tiles.
namespace at::inline sconce::native::cuda {

struct TileCorner {
  int row, column;
};

// Blocks that run together share tiles of the larger operand, which then comes from memory once.
// It counts the tiles of clusters, and gives the corner of this block's part.
template <int kRows, int kColumns, int kBlocks>
struct TileOrder {
  int down, across;
  bool backwards;

  __device__ explicit TileOrder(const ImplicitGemmArgs& args)
      : down(ceil_div(args.rows, kRows * kBlocks)),
        across(ceil_div(args.columns, kColumns)),
        backwards(args.backwards) {}
  __device__ int count() const { return down * across; }
  __device__ TileCorner operator[](int tile) const {
    if (backwards) tile = count() - 1 - tile;
    const auto corner = [](int y, int x) {
      return TileCorner{(y * kBlocks + static_cast<int>(blockIdx.x % kBlocks)) * kRows,
                        x * kColumns};
    };
    if (down * kBlocks * kRows < across * kColumns) return corner(tile % down, tile / down);
    return corner(tile / across, tile % across);
  }
};

// Writes a staged slab to rows of any alignment, which the copy engine cannot do. Each warp writes
// the 16 rows that it staged: their aligned cells of 16 bytes, and then the ends.
template <int kColumns>
__device__ void store_unaligned(const ImplicitGemmArgs& args, const unsigned char* boxes,
                                TileCorner corner) {
  constexpr int kCells = kColumns / 8;
  const int first_row = threadIdx.x % kGroupThreads / 32 * 16;
  const int lane = threadIdx.x % 32;
  const int rows = args.rows - corner.row;
  const int columns = min(kColumns, args.columns - corner.column);
  const auto start_of = [&](int row) {
    return args.out + (corner.row + row) * args.out_stride + corner.column;
  };
  const auto lead_of = [&](int row) {
    return static_cast<int>(-reinterpret_cast<unsigned long long>(start_of(row)) % 16 / 2);
  };
  const auto cell_at = [&](int row, int cell) {
    return boxes + cell / 8 * kBoxBytes + row * kBoxRowBytes + ((cell ^ row) % 8) * 16;
  };

#pragma unroll 4
  for (int round = 0; round < kCells / 2; ++round) {
    const int row = first_row + (round * 32 + lane) / kCells;
    const int cell = (round * 32 + lane) % kCells;
    const int lead = lead_of(row);
    const uint4 low = *reinterpret_cast<const uint4*>(cell_at(row, cell));
    const uint4 high = *reinterpret_cast<const uint4*>(cell_at(row, (cell + 1) % kCells));
    unsigned words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 6; ++i) words[i] = (lead & 4) != 0 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; ++i) words[i] = (lead & 2) != 0 ? words[i + 1] : words[i];
#pragma unroll
    for (int i = 0; i < 4; ++i) words[i] = __funnelshift_r(words[i], words[i + 1], lead % 2 * 16);
    if (row < rows && lead + cell * 8 + 8 <= columns)
      *reinterpret_cast<uint4*>(start_of(row) + lead + cell * 8) = {words[0], words[1], words[2],
                                                                    words[3]};
  }
#pragma unroll
  for (int round = 0; round < 4; ++round) {
    const int row = first_row + round * 4 + lane / 8;
    const int lead = min(lead_of(row), columns);
    const auto store = [&](int column) {
      start_of(row)[column] =
          reinterpret_cast<const unsigned short*>(cell_at(row, column / 8))[column % 8];
    };
    const int late = lead + (columns - lead) / 8 * 8 + lane % 8;
    if (row < rows && lane % 8 < lead) store(lane % 8);
    if (row < rows && late < columns) store(late);
  }
}

template <typename Activation, typename Format, int kTeams, int kGroups, int kSlabs, int kColumns,
          int kBlocks, bool kAlignedOut>
__global__ void __launch_bounds__(TileShape{kTeams, kGroups, kSlabs, kColumns}.threads(), 1)
    tiled_gemm(const c10::cuda::LaunchContext context,
               const __grid_constant__ ImplicitGemmArgs args) {
  constexpr TileShape kShape{kTeams, kGroups, kSlabs, kColumns};
  constexpr int kRows = kShape.rows();
  constexpr int kSlabBytes = 64 * kColumns * 2;
  constexpr int kStagingAt = kShape.stages() * kShape.stage_bytes();
  constexpr int kBiasAt = kStagingAt + kShape.staging_bytes();
  constexpr int kBarriersAt = kBiasAt + kShape.bias_bytes();
  using Ring = Pipeline<kRows, kColumns, kShape.stages(), kBlocks>;

  extern __shared__ __align__(1024) unsigned char shared[];
  const Barrier barriers{shared_address(shared + kBarriersAt)};
  const Barrier turn_over = barriers[Ring::kBarriers];  // One per team.
  const Barrier residual_loaded = turn_over[kTeams];    // One per warpgroup.
  Ring ring(shared_address(shared), barriers);
  const TileOrder<kRows, kColumns, kBlocks> tiles(args);
  const int first_tile = blockIdx.x / kBlocks;
  const int clusters = gridDim.x / kBlocks;
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  const int group = warp / 4;
  const bool loads = group == kTeams * kGroups;
  const bool leads = threadIdx.x % kGroupThreads == 0;

  if (loads) {
    if (leads) {
      tma::prefetch_map(args.products[0].input_map);
      ring.init(kGroups);
      for (int team = 0; team < kTeams; ++team) turn_over[team].init(kGroups);
      for (int i = 0; i < kTeams * kGroups; ++i) residual_loaded[i].init(1);
      publish_shared();
    }
    prefetch_weights(args, tiles[first_tile].column + blockIdx.x % kBlocks * (kColumns / kBlocks),
                     0, min(args.steps, 2));
  } else if (kAlignedOut && threadIdx.x == 0) {
    tma::prefetch_map(args.out_map);
  }
  kBlocks == 1 ? __syncthreads() : cluster::sync();
  context.begin();
  context.release_dependents();

  if (loads) {
    if constexpr (kShape.moves_registers()) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (warp % 4 != 0 || !tma::elect()) return;
    for (int tile = first_tile; tile < tiles.count(); tile += clusters) {
      const TileCorner corner = tiles[tile];
      ring.fill(args, corner.row, corner.column, 0, args.steps);
    }
    if constexpr (kBlocks > 1) ring.outlast_readers();
    return;
  }

  if constexpr (kShape.moves_registers()) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
  const int team = group / kGroups;
  const int first_slab = group % kGroups * kSlabs;
  unsigned char* staging = shared + kStagingAt + group * kSlabs * kSlabBytes;
  float* bias = reinterpret_cast<float*>(shared + kBiasAt) + group * kColumns;
  const int bias_column = threadIdx.x % kGroupThreads * 2;
  const bool adds_residual = kAlignedOut && args.residual != nullptr;

  ring.skip(team * args.steps);
  int round = 0;
  for (int tile = first_tile + team * clusters; tile < tiles.count();
       tile += kTeams * clusters, ++round) {
    TileCorner corner = tiles[tile];
    corner.row += first_slab * 64;
    const auto for_each_box = [&](auto copy) {
#pragma unroll
      for (int box = 0; box < kSlabs * kColumns / 64; ++box) {
        copy(shared_address(staging) + box * kBoxBytes, corner.column + box % (kColumns / 64) * 64,
             corner.row + box / (kColumns / 64) * 64);
      }
    };

    if (adds_residual && leads) {
      tma::drain_stores();
      residual_loaded[group].arrive_expecting(kSlabs * kSlabBytes);
      for_each_box([&](unsigned box, int column, int row) {
        tma::load(box, residual_loaded[group], args.residual_map, column, row, 0, Keep::Briefly);
      });
    }
    unsigned short shifts[2] = {};
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const int column = corner.column + bias_column + i;
      if (args.bias != nullptr && bias_column < kColumns && column < args.columns)
        shifts[i] = args.bias[column];
    }

    float sums[kSlabs][kColumns / 2] = {};
    if constexpr (kTeams == 2) turn_over[1 - team].wait(round + team - 1);
    ring.template multiply<Format>(sums, first_slab, args.steps, [&] {
      if (kTeams == 2 && leads) turn_over[team].arrive();
    });
    ring.skip((kTeams - 1) * args.steps);

    if (bias_column < kColumns) {
      reinterpret_cast<float2*>(bias)[bias_column / 2] =
          Format::unpack(shifts[0] | unsigned{shifts[1]} << 16);
    }
    if (leads) tma::drain_stores();
    sync_warpgroup(group);
    if (adds_residual) residual_loaded[group].wait(round);
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab) {
      const unsigned boxes = shared_address(staging) + slab * kSlabBytes;
      if (adds_residual) {
        stage_results<Activation, Format, true>(sums[slab], bias, boxes);
      } else {
        stage_results<Activation, Format, false>(sums[slab], bias, boxes);
      }
    }
    publish_shared();
    sync_warpgroup(group);

    if constexpr (!kAlignedOut) {
      for (int slab = 0; slab < kSlabs; ++slab) {
        store_unaligned<kColumns>(args, staging + slab * kSlabBytes,
                                  {corner.row + slab * 64, corner.column});
      }
    } else if (leads) {
      for_each_box([&](unsigned box, int column, int row) {
        tma::store(box, args.out_map, column, row, 0);
      });
    }
  }
  if (leads) tma::drain_stores();
}

}  // namespace at::inline sconce::native::cuda
