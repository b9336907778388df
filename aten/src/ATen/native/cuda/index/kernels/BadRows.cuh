#pragma once

#include <ATen/math/BatchRows.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// Fails the launch if any thread has `found` a bad index; call it from whole warps. The first such
/// warp alone looks at every position, so the list of rows is complete when the host sees the
/// failure. Then one thread calls `report(record, position)` for the first bad one.
template <class Position, class IsBad, class Report>
__device__ __forceinline__ void fail_with_rows(const c10::cuda::LaunchContext& context, bool found,
                                               const math::BatchRows& rows, IsBad is_bad,
                                               Report report) {
  using c10::cuda::detail::AssertionRecord;
  using c10::cuda::detail::kRowsPerWord;
  constexpr unsigned kWarp = ~0U;
  if (__builtin_expect(__any_sync(kWarp, found) == 0, 1)) return;
  const unsigned lane = threadIdx.x % 32;
  const auto won = reinterpret_cast<uint64_t>(lane == 0 ? context.win_record() : nullptr);
  auto* const record = reinterpret_cast<AssertionRecord*>(__shfl_sync(kWarp, won, 0));
  if (record == nullptr) return;

  // Rows that share their indices are searched as one.
  const bool are_shared = rows.step == 0;
  const auto positions = static_cast<Position>(rows.positions);
  const auto count = static_cast<Position>(are_shared ? 1 : rows.count);
  const auto step = are_shared ? positions : static_cast<Position>(rows.step);
  unsigned* const words = static_cast<volatile AssertionRecord*>(record)->rows;
  Position first_bad = positions - 1;
#pragma unroll 1
  for (Position row = 0; row < rows.count; row += kRowsPerWord) {
    const Position length = row < count ? min(count - row, Position{kRowsPerWord}) * step : 0;
    unsigned bits = are_shared ? kWarp : 0;
#pragma unroll 1
    for (Position i = lane; i < positions / (count * step) * length; i += 32) {
      const Position position = (i / length * count + row) * step + i % length;
      if (!is_bad(position)) continue;
      bits |= 1U << i % length / step;
      first_bad = min(first_bad, position);
    }
#pragma unroll 1
    for (int distance = 16; distance != 0; distance /= 2) {
      bits |= __shfl_xor_sync(kWarp, bits, distance);
      first_bad = min(first_bad, __shfl_xor_sync(kWarp, first_bad, distance));
    }
    if (lane == 0) words[row / kRowsPerWord] = bits;
  }
  if (lane != 0) return;
  record->row_count = rows.count;
  report(record, first_bad);
}

}  // namespace at::inline sconce::native::cuda
