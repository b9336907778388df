#pragma once

#include <ATen/native/cuda/attention/kernels/AttentionArgs.h>

namespace at::inline sconce::native::cuda {

struct QueryRow {
  int head, query;
};

struct RowTile {
  int batch, pack, index;

  __device__ int first_head(const AttentionArgs& args) const {
    return pack * static_cast<int>(args.pack.divisor);
  }
  __device__ int first_row(const AttentionArgs& args) const { return index * args.tile_rows; }
  __device__ bool has(const AttentionArgs& args, int row) const {
    return first_row(args) + row < args.rows;
  }
  // A row past the end stands in for the last.
  __device__ QueryRow row(const AttentionArgs& args, int row) const {
    int query = min(first_row(args) + row, args.rows - 1);
    const int head = first_head(args) + args.pack.peel(query);
    return {head, query};
  }
  __device__ int key_limit(const AttentionArgs& args) const {
    return args.key_limit(row(args, args.tile_rows - 1).query);
  }
  __device__ int* list(const AttentionArgs& args) const {
    const TileLists& lists = args.lists;
    const int64_t plane =
        int64_t{min(batch, lists.batches - 1)} * lists.packs + min(pack, lists.packs - 1);
    return lists.data + (plane * lists.row_tiles + min(index, lists.row_tiles - 1)) * lists.length;
  }
};

struct KeyTile {
  int first;
  bool reads_mask;
};

template <class Mask, int kKeys>
class AttentionTask : public RowTile {
 public:
  // Within a section, whose keys stay in the L2, the last rows come first: they see the most keys.
  __device__ AttentionTask(const AttentionArgs& args, int task) {
    split = args.by_splits.peel(task);
    int rest = args.by_section_tasks.peel(task);
    batch = task * static_cast<int>(args.by_section_packs[0].divisor) +
            args.by_section_packs[task == args.last_section ? 1 : 0].peel(rest);
    pack = args.by_packs.peel(batch);
    index = args.row_tiles - 1 - rest;

    if (kMasked && args.lists.data != nullptr) list_ = list(args);
    steps = list_ != nullptr ? list_[0] : ceil_div(key_limit(args), kKeys);
    const int longer = args.by_splits.peel(steps);
    first_step_ = steps * split + min(split, longer);
    steps += split < longer ? 1 : 0;
  }

  __device__ KeyTile keys(int step) const {
    if (list_ == nullptr) return {(first_step_ + step) * kKeys, kMasked};
    const int entry = list_[1 + first_step_ + step];
    return {(entry >> 1) * kKeys, (entry & 1) != 0};
  }

  int split;
  int steps;

 private:
  static constexpr bool kMasked = !math::is_same<Mask, NoMask>;

  const int* list_ = nullptr;
  int first_step_;
};

}  // namespace at::inline sconce::native::cuda
