#pragma once

#include <ATen/native/cuda/sort/kernels/RadixArgs.h>

namespace at::inline sconce::native::cuda {

template <class Key>
struct alignas(2 * sizeof(Key)) RadixEntry {
  Key key;
  uint32_t index;

  __device__ __forceinline__ bool operator<(const RadixEntry& other) const {
    return key != other.key ? key < other.key : index < other.index;
  }
};

template <class Word>
__device__ __forceinline__ uint32_t digit_of(Word word, uint32_t shift) {
  return static_cast<uint32_t>(word >> shift) & (kDigits - 1);
}

/// The sum over this lane and those before it.
__device__ __forceinline__ uint32_t warp_running_sum(uint32_t value) {
#pragma unroll
  for (unsigned distance = 1; distance < C10_WARP_SIZE; distance *= 2) {
    const uint32_t earlier = __shfl_up_sync(~0U, value, distance);
    if (threadIdx.x % C10_WARP_SIZE >= distance) value += earlier;
  }
  return value;
}

/// This block's part of its line. Keys order as math::sort_key() does, but have only as many
/// digits as T has bytes.
template <class T>
struct RadixLine {
  using Key = math::choose_t<sizeof(T) <= 4, uint32_t, uint64_t>;
  using Bits =
      math::choose_t<sizeof(T) == 1, uint8_t, math::choose_t<sizeof(T) == 2, uint16_t, Key>>;
  using Entry = RadixEntry<Key>;
  static constexpr Key kSign = Key{1} << (8 * sizeof(T) - 1);
  static constexpr Key kLargest = kSign | (kSign - 1);
  static constexpr bool kIsSigned =
      !math::is_same<T, uint8_t> && !math::is_same<T, math::StoredBool>;

  __device__ __forceinline__ explicit RadixLine(const RadixArgs& args)
      : args(args),
        number(blockIdx.x / args.parts),
        part(blockIdx.x - number * args.parts),
        begin(part * args.span),
        end(min(begin + args.span, args.source_length)),
        flip(args.descending ? kLargest : 0),
        input(static_cast<const T*>(args.input) + args.lines.start(number)),
        result_start(math::Lines{args.lines.outer, args.keep, args.lines.inner}.start(number)) {}

  static __device__ __forceinline__ Key key_of(T value) {
    const Key bits = c10::detail::reinterpret_bits<Bits>(value);
    if constexpr (math::is_floating<T>) {
      const auto wide = math::cast<math::opmath_t<T>>(value);
      return math::isnan(wide) ? kLargest : wide < 0 ? bits ^ kLargest : bits | kSign;
    } else if constexpr (math::is_same<T, math::StoredBool>) {
      return bits != 0 ? 1 : 0;
    } else {
      return kIsSigned ? bits ^ kSign : bits;
    }
  }

  /// Loads the entries at `first`, `first + step` and so on. Past the end they repeat the last.
  template <int kItems>
  __device__ __forceinline__ void load(Entry (&entries)[kItems], uint32_t first,
                                       uint32_t step) const {
    if (args.source != nullptr) {
      const Entry* const line =
          static_cast<const Entry*>(args.source) + int64_t{number} * args.source_length;
#pragma unroll
      for (int i = 0; i < kItems; ++i) entries[i] = line[min(first + i * step, end - 1)];
      return;
    }
    T values[kItems];
#pragma unroll
    for (int i = 0; i < kItems; ++i) {
      values[i] = input[min(first + i * step, end - 1) * args.lines.inner];
    }
#pragma unroll
    for (int i = 0; i < kItems; ++i) entries[i] = {key_of(values[i]) ^ flip, first + i * step};
  }

  __device__ __forceinline__ void pass_on(uint32_t position, Entry entry) const {
    static_cast<Entry*>(args.target)[int64_t{number} * args.target_length + position] = entry;
  }

  __device__ __forceinline__ void write_result(uint32_t rank, Entry entry) const {
    const Key key = entry.key ^ flip;
    const bool is_negative_float = math::is_floating<T> && (key & kSign) == 0;
    const Key bits = is_negative_float ? key ^ kLargest : kIsSigned ? key ^ kSign : key;
    T value = c10::detail::reinterpret_bits<T>(static_cast<Bits>(bits));
    // Only the key of a zero or a NaN has lost some of the value's bits.
    if (math::is_floating<T> && (key == kSign || key == kLargest)) {
      value = input[entry.index * args.lines.inner];
    }
    const int64_t offset = result_start + rank * args.lines.inner;
    static_cast<T*>(args.values)[offset] = value;
    args.indices[offset] = entry.index;
  }

  const RadixArgs& args;
  uint32_t number;
  uint32_t part;
  uint32_t begin;
  uint32_t end;
  Key flip;
  const T* input;
  int64_t result_start;
};

}  // namespace at::inline sconce::native::cuda
