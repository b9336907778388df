#pragma once

#include <ATen/math/Reducers.h>
#include <ATen/native/cuda/attention/kernels/DecodeMerge.cuh>
#include <ATen/native/cuda/attention/kernels/DecodeTile.cuh>
#include <ATen/native/cuda/attention/kernels/HeadPart.cuh>
#include <ATen/native/cuda/common/kernels/Collective.cuh>
#include <ATen/native/cuda/common/kernels/Tma.cuh>

// Attention of one query for each head, on Hopper. With a short cache the time is that of one
// warp's instructions and its trips to memory, so the warps of a cluster take turns at the tiles,
// and ask for all that they need at once. With kAppends it first does as AppendToCache.cuh does.
namespace at::inline sconce::native::cuda {

template <class Format, class T, int kSize, bool kAppends>
class DecodeBlock {
 public:
  struct Shared {
    // The queries, and then the new key and value. Rows start half a line apart in the banks.
    uint4 heads[10][kSize / 8 + 4];
    unsigned long long delivered;
    int position;
  };

  __device__ DecodeBlock(const DecodeArgs& args, Shared& shared, float4* rows)
      : args_(args),
        a_(args.attention),
        shared_(shared),
        rows_(rows),
        key_head_(blockIdx.y / args.octets),
        first_head_(key_head_ * a_.key_group + blockIdx.y % args.octets * 8),
        heads_(min((key_head_ + 1) * a_.key_group - first_head_, 8)),
        keys_(a_.key.row<const T>(blockIdx.z, key_head_)),
        values_(a_.value.row<const T>(blockIdx.z, key_head_)) {}

  __device__ __forceinline__ void run(const c10::cuda::LaunchContext& context) {
    const DecodeMerge<Format, kSize> merge(rows_, heads_, {shared_address(&shared_.delivered)});
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
    const int spacing = kDecodeWarps * gridDim.x;
    const int own = warp * gridDim.x + blockIdx.x;
    // Memory is idle while the kernel before this runs, and the L2 is never stale.
    prefetch_tile(own);
    if (kAppends && threadIdx.x < kSize / 16) {
      const void* const weights[] = {args_.append.query_weight, args_.append.key_weight};
      for (const void* weight : weights) {
        if (weight != nullptr) prefetch(static_cast<const T*>(weight) + 16 * threadIdx.x);
      }
    }
    context.begin();
    context.release_dependents();

    load(own);
    const int surveyed = threadIdx.x % 32 * spacing;
    const Flags flags = flags_of(own + surveyed);
    prepare_heads(context, warp);
    __syncthreads();
    unsigned shown = shown_in(own + surveyed, flags);

    DecodeSoftmax<Format, kSize> softmax;
    const uint4* const query = shared_.heads[min(Tile::eighth(), heads_ - 1)];
    for (int first = own;;) {
      for (unsigned lanes = __ballot_sync(~0U, shown != 0); lanes != 0; lanes &= lanes - 1) {
        const int lane = __ffs(lanes) - 1;
        const int tile = first + lane * spacing;
        if (tile != own) load(tile);
        if (kAppends && shared_.position / kDecodeKeys == tile) put_new_entry(tile);
        softmax.add(tile_, query, __shfl_sync(~0U, shown, lane), args_.exponent);
      }
      first += 32 * spacing;
      if (kDecodeKeys * first >= a_.keys) break;
      shown = shown_in(first + surveyed, flags_of(first + surveyed));
    }
    softmax.store(merge.rows_of(warp), heads_);
    merge.finish(a_, first_head_);
  }

 private:
  using Tile = DecodeTile<kSize>;
  static constexpr int kLaneWidth = kSize / 64;
  using Part = HeadPart<T, kLaneWidth>;
  using Flags = Straddling<unsigned char>;
  static constexpr int kNewKey = 8, kNewValue = 9;

  __device__ __forceinline__ void prefetch_tile(int tile) const {
    const int keys = min(a_.keys - kDecodeKeys * tile, kDecodeKeys);
    if (threadIdx.x % 32 != 0 || keys <= 0 || a_.key.row_stride != kSize ||
        a_.value.row_stride != kSize)
      return;
    const int64_t first = int64_t{kDecodeKeys * kSize} * tile;
    tma::prefetch(keys_ + first, keys * kSize * sizeof(T), Keep::Briefly);
    tma::prefetch(values_ + first, keys * kSize * sizeof(T), Keep::Briefly);
  }

  __device__ __forceinline__ void load(int tile) {
    const auto from = [](const T* rows, int64_t stride) {
      return [=](uint4& vector, int key, int place) {
        vector = load_once(reinterpret_cast<const uint4*>(rows + key * stride) + place);
      };
    };
    tile_.for_each(tile, a_.keys, from(keys_, a_.key.row_stride),
                   from(values_, a_.value.row_stride));
  }

  // The cache may not have it yet.
  __device__ __forceinline__ void put_new_entry(int tile) {
    const auto from = [&](int head) {
      return [&, head](uint4& vector, int key, int place) {
        if (key == shared_.position) vector = shared_.heads[head][place];
      };
    };
    tile_.for_each(tile, a_.keys, from(kNewKey), from(kNewValue));
  }

  // With no branch, so that the thread goes on to its other loads.
  __device__ __forceinline__ Flags flags_of(int tile) const {
    const bool exists = a_.mask.data != nullptr && kDecodeKeys * tile < a_.keys;
    const auto* const mask = a_.mask.row<const unsigned char>(blockIdx.z, first_head_);
    return Flags(exists ? mask + kDecodeKeys * tile : reinterpret_cast<const unsigned char*>(keys_),
                 exists ? min(a_.keys - kDecodeKeys * tile, kDecodeKeys) : 1);
  }

  // A bit for each key of the tile that the mask lets through.
  __device__ __forceinline__ unsigned shown_in(int tile, const Flags& loaded) const {
    const int count = max(min(a_.keys - kDecodeKeys * tile, kDecodeKeys), 0);
    if (a_.mask.data == nullptr) return (1U << count) - 1;
    const Loaded<unsigned char, kDecodeKeys> flags = Vector<unsigned char, kDecodeKeys>(loaded);
    unsigned bits = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      // The top bit of each byte that is not 0, and then those four side by side.
      const unsigned tops =
          ((flags.words[i] & 0x7f7f7f7f) + 0x7f7f7f7f | flags.words[i]) & 0x80808080;
      bits |= tops * 0x00204081 >> 28 << 4 * i;
    }
    return bits & (1U << count) - 1;
  }

  // Each warp takes a query, and the last two the new key and value.
  __device__ __forceinline__ void prepare_heads(const c10::cuda::LaunchContext& context, int warp) {
    if (warp < heads_) {
      const T* const query = a_.query.row<const T>(blockIdx.z, first_head_ + warp);
      const Part part = kAppends ? rotated(query, args_.append.query_weight) : part_of(query);
      store_part(part, shared_.heads[warp]);
    }
    if (!kAppends || warp < kDecodeWarps - 2) return;
    const math::CacheAppend& append = args_.append;
    const bool is_key = warp == kDecodeWarps - 1;
    const int64_t position = append.positions.at(blockIdx.z, 0, append.wraps);
    const bool is_withheld = is_withheld_alone(context);
    const Part part = is_key ? rotated(append.key.row<T>(blockIdx.z, key_head_), append.key_weight)
                             : part_of(append.value.row<T>(blockIdx.z, key_head_));
    store_part(part, shared_.heads[is_key ? kNewKey : kNewValue]);
    if (is_key && threadIdx.x % 32 == 0)
      shared_.position = position >= 0 && position < a_.keys ? position : -kDecodeKeys;
    if (blockIdx.x == gridDim.x - 1 && first_head_ == key_head_ * a_.key_group && !is_withheld &&
        check_place(context, append, blockIdx.z, position))
      store_part(part,
                 (is_key ? a_.key : a_.value).template row<T>(blockIdx.z, key_head_, position));
  }

  // As LaunchContext::is_withheld(), whose barrier would make a second trip to memory of it.
  static __device__ bool is_withheld_alone(const c10::cuda::LaunchContext& context) {
    const volatile c10::cuda::detail::Word* const word = context.guard.word;
    return word != nullptr && *word == context.guard.value;
  }

  static __device__ Part part_of(const void* head) {
    return Part(static_cast<const T*>(head) + threadIdx.x % 32 * kLaneWidth, kSize / 2);
  }

  static __device__ void store_part(const Part& part, void* head) {
    part.store(static_cast<T*>(head) + threadIdx.x % 32 * kLaneWidth, kSize / 2);
  }

  __device__ __forceinline__ Part rotated(const T* head, const void* norm_weight) const {
    const math::CacheAppend& append = args_.append;
    Part part = part_of(head);
    const Part cos = part_of(append.cos.row<T>(blockIdx.z, 0));
    const Part sin = part_of(append.sin.row<T>(blockIdx.z, 0));
    const Part weights = part_of(norm_weight != nullptr ? norm_weight : head);
    if (norm_weight != nullptr) {
      const float squares = merge_warp<math::Sum<float>>(part.squares());
      part.scale(rsqrtf(squares / kSize + append.epsilon), weights);
    }
    part.rotate(cos, sin);
    return part;
  }

  const DecodeArgs& args_;
  const math::Attention& a_;
  Shared& shared_;
  float4* rows_;
  int key_head_, first_head_, heads_;
  const T *keys_, *values_;
  Tile tile_;
};

template <class Format, class T, int kSize, bool kAppends>
__global__ void __launch_bounds__(32 * kDecodeWarps, decode_blocks(kSize))
    decode_attention(const c10::cuda::LaunchContext context,
                     const __grid_constant__ DecodeArgs args) {
  using Block = DecodeBlock<Format, T, kSize, kAppends>;
  __shared__ typename Block::Shared shared;
  extern __shared__ float4 rows[];
  Block(args, shared, rows).run(context);
}

}  // namespace at::inline sconce::native::cuda
