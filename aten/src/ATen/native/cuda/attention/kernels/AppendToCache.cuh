#pragma once

#include <ATen/native/cuda/attention/kernels/AppendToCacheArgs.h>
#include <ATen/native/cuda/attention/kernels/HeadPart.cuh>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

// Whether a later token goes to the same place. Each lane of the team looks at some.
inline __device__ bool is_overwritten(const AppendToCacheArgs& args, int first, int64_t slot,
                                      int64_t position) {
  bool found = false;
  for (int later = first; later < args.batches * args.tokens; later += 1 << args.team_shift) {
    int batch = later;
    const int token = args.by_tokens.peel(batch);
    found |= args.slots.at(batch, token, args.wraps) == slot &
             args.positions.at(batch, token, args.wraps) == position;
  }
  return found;
}

template <class T>
__global__ void __launch_bounds__(kAppendThreads)
    append_to_cache(const c10::cuda::LaunchContext context,
                    const __grid_constant__ AppendToCacheArgs args) {
  constexpr int kWidth = kVectorBytes / sizeof(T);
  using Part = HeadPart<T, kWidth>;
  const unsigned thread = blockIdx.x * kAppendThreads + threadIdx.x;
  const int lane = thread & ((1 << args.team_shift) - 1);
  const int half = args.head_size / 2;
  // Spare lanes follow the others, for the shuffles' sake, and store nothing.
  const bool is_spare = thread >> args.team_shift >= args.teams || lane * kWidth >= half;
  const int column = is_spare ? 0 : lane * kWidth;
  int place = min(thread >> args.team_shift, args.teams - 1);
  int head = args.by_heads.peel(place);
  int batch = place;
  const int token = args.by_tokens.peel(batch);
  const bool is_query = head < args.query_heads;
  const bool is_value = head >= args.query_heads + args.key_heads;
  head -= is_query ? 0 : args.query_heads + (is_value ? args.key_heads : 0);
  const auto own = [&](const math::Heads& heads) {
    return heads.row<T>(batch, head, token) + column;
  };
  const auto team_sum = [&](float sum) {
    for (int distance = 1; distance < 1 << args.team_shift; distance *= 2)
      sum += __shfl_xor_sync(~0U, sum, distance);
    return sum;
  };
  const auto* const weight = static_cast<const T*>(is_query ? args.query_weight : args.key_weight);

  context.begin();
  context.release_dependents();
  const T* const source = own(is_query ? args.query : is_value ? args.value : args.key);
  Part part(source, half);
  const Part cos(own(args.cos), half);
  const Part sin(own(args.sin), half);
  const Part weights(weight != nullptr ? weight + column : source, half);
  const int64_t slot = args.slots.at(batch, token, args.wraps);
  const int64_t position = args.positions.at(batch, token, args.wraps);
  const bool is_late = args.last_wins && is_overwritten(args, place + 1 + lane, slot, position);
  const bool is_withheld = context.is_withheld();

  const float squares = team_sum(is_spare ? 0 : part.squares());
  const bool is_dropped = args.last_wins && team_sum(is_late ? 1 : 0) != 0;
  if (is_spare) return;
  if (!is_value) {
    if (weight != nullptr) part.scale(rsqrtf(squares / args.head_size + args.epsilon), weights);
    part.rotate(cos, sin);
  }
  if (is_query) return part.store(own(args.out), half);
  if (is_withheld || is_dropped) return;
  if (check_place(context, args, slot, position))
    part.store((is_value ? args.values : args.keys).row<T>(slot, head, position) + column, half);
}

}  // namespace at::inline sconce::native::cuda
