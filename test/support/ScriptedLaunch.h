#pragma once

// What LaunchContext and the relay kernel do on a device, for kernels that tests run on the host.

#include <c10/cuda/internal/failure/RelayKernel.h>
#include <c10/util/ArrayRef.h>

#include <algorithm>
#include <utility>

namespace sconce_test {

inline void store_word(c10::cuda::detail::Word* word, c10::cuda::detail::Word value) {
  __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

inline bool is_raised(c10::cuda::detail::Signal signal) {
  return signal.word != nullptr && __atomic_load_n(signal.word, __ATOMIC_ACQUIRE) == signal.value;
}

inline void run_relay(const c10::cuda::detail::RelayArgs& args) {
  store_word(args.word, std::ranges::any_of(args.signals, is_raised) ? args.if_any : args.if_none);
}

inline void fail_launch(const c10::cuda::LaunchContext& context, c10::cuda::FailureKind kind,
                        c10::IntArrayRef values) {
  using c10::cuda::detail::AssertionRecord;
  const bool in_graph = context.record == nullptr;
  const auto before = std::exchange(*context.claim, in_graph ? 0 : context.id);
  AssertionRecord* const record =
      in_graph ? reinterpret_cast<AssertionRecord*>(before) : context.record;
  if (record == nullptr) return;
  record->launch_id = context.id;
  std::ranges::copy(values, record->values);
  record->block[0] = 4;
  record->thread[0] = 17;
  record->failed_id = in_graph ? record->replay_id : context.id;
  if (in_graph) {
    context.claim[c10::cuda::detail::kHaltWord] = 1;
    *record->replay_word = record->replay_id;
  }
  unsigned* const flag = record->owner_flag;
  __atomic_store(&record->kind, &kind, __ATOMIC_RELEASE);
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
}

}  // namespace sconce_test
