#pragma once

// Arguments and shared-memory budgets of the attention kernels, for host and device.

#include <ATen/ceil_div.h>
#include <ATen/math/Attention.h>
#include <ATen/native/cuda/common/kernels/Divider.h>
#include <ATen/native/cuda/common/kernels/Keep.h>
#include <ATen/native/cuda/common/kernels/TensorMap.h>

namespace at::inline sconce::native::cuda {

struct NoMask {};

// For a tile of rows, the tiles of keys that its mask lets it see: a count, then for each tile
// twice its index, plus 1 if the mask must be read there. Rows with the same mask share a list.
struct TileLists {
  int* data;                      // Or null: every tile, with its mask.
  int batches, packs, row_tiles;  // How many differ along each of these: all, or 1.
  int length;
  int rows;  // Of a tile, that differ.
};

// A *pack* is some heads that share keys and values. Its row r is query r / pack of head r % pack.
// A *task* is a tile of a pack's rows, with one of `splits` shares of the keys.
struct AttentionArgs : math::Attention {
  Divider pack;
  int packs, rows, row_tiles;
  int tile_rows, tile_keys;
  int splits;
  int tasks;
  // A *section* is some packs, counted through the batches, that have their tasks together. The
  // last may have fewer.
  int last_section;
  Divider by_splits, by_section_tasks, by_section_packs[2], by_packs;
  Keep keep;  // The keys and values.
  // A score is its product times `factor`, plus its bias. Its weight is 2^(exponent * score).
  float factor, exponent;
  TileLists lists;
  void* partials;  // If another launch merges the splits: see partial_of().
};

// For each split of each row of the result: its sums, then its peak and its total.
template <class Sum>
SCONCE_INLINE Sum* partial_of(const AttentionArgs& args, int batch, int head, int query,
                              int split) {
  const int64_t row = (int64_t{batch} * args.heads + head) * args.queries + query;
  return static_cast<Sum*>(args.partials) + (row * args.splits + split) * (args.value_size + 2);
}

struct HopperAttentionArgs {
  TensorMap query_map, key_map, value_map;
  AttentionArgs attention;
};

// The kernel for any dtype and size, in blocks of 16 by 16 threads.
struct PlainShape {
  static constexpr int kThreads = 256;
  static constexpr int kKeys = 64;
  static constexpr int kDepth = 32;  // Of the products' steps.
  static constexpr int kPitch = kKeys + 4;

  static constexpr int shared_bytes(int sum_bytes) {
    return (2 * kDepth + kKeys) * kPitch * sum_bytes;
  }
};

// The mma.sync kernel. A warp has 16 rows. Rows in shared memory are padded to stagger the banks.
struct MmaShape {
  int warps, head_size, value_size;

  constexpr int rows() const { return 16 * warps; }
  constexpr int most_tasks() const { return 4 / warps; }  // In a block, along y.
  constexpr int depth() const { return head_size > 0 ? round_up(head_size, 16) : 16; }
  constexpr int columns() const { return round_up(value_size, 32); }
  constexpr int keys() const { return warps == 1 || columns() > 128 ? 32 : 64; }
  constexpr int key_pitch() const { return 2 * depth() + 16; }
  constexpr int value_pitch() const { return 2 * columns() + 16; }
  constexpr int shared_bytes() const {
    return (rows() + keys()) * key_pitch() + keys() * value_pitch();
  }
};

// The wgmma kernel: two warpgroups of 64 rows each, and one that loads boxes 128 bytes wide.
struct HopperShape {
  static constexpr int kRows = 128;
  static constexpr int kThreads = 384;
  static constexpr int kBarrierBytes = 256;

  int head_size, value_size;

  // With narrow heads a task's start and end would leave the tensor cores idle, so two blocks with
  // half the registers share a multiprocessor.
  constexpr bool is_paired() const { return head_size <= 64 && value_size <= 64; }
  constexpr bool is_wide() const { return head_size > 128 || value_size > 128; }
  constexpr int columns() const { return value_size <= 64 ? 64 : value_size <= 128 ? 128 : 256; }
  constexpr int keys() const { return is_wide() || is_paired() ? 64 : 128; }
  constexpr int query_bytes() const { return kRows * ceil_div(head_size, 64) * 128; }
  constexpr int key_bytes() const { return keys() * ceil_div(head_size, 64) * 128; }
  constexpr int value_bytes() const { return keys() * columns() * 2; }
  constexpr int query_stages() const { return is_wide() ? 1 : 2; }
  constexpr int stages() const { return is_paired() ? 4 : 2; }
  constexpr int shared_bytes() const {
    return query_stages() * query_bytes() + stages() * (key_bytes() + value_bytes()) +
           kBarrierBytes;
  }
};

}  // namespace at::inline sconce::native::cuda
