#pragma once

// The one kernel of c10, which has no compiler: *word = any signal is raised ? if_any : if_none.

#include <c10/cuda/detail/LaunchContext.h>

namespace c10::cuda::inline sconce::detail {

struct RelayArgs {
  static constexpr unsigned kSignals = 32;  // one for each thread of its single warp

  Word* word;
  Word if_any;
  Word if_none;
  Signal signals[kSignals] = {};
};

static_assert(sizeof(RelayArgs) == 536 && sizeof(Signal) == 16);

inline constexpr char kRelayName[] = "sconce_relay";
inline constexpr char kRelayPtx[] = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .entry sconce_relay(.param .align 8 .b8 args[536]) {
  .reg .pred %raised, %any, %first;
  .reg .b32 %lane;
  .reg .b64 %signal, %word, %value, %seen, %if_any, %if_none;

  mov.u32 %lane, %tid.x;
  mov.u64 %signal, args;
  mad.wide.u32 %signal, %lane, 16, %signal;
  ld.param.u64 %word, [%signal + 24];
  ld.param.u64 %value, [%signal + 32];
  setp.ne.u64 %raised, %word, 0;
  @%raised ld.volatile.u64 %seen, [%word];
  @%raised setp.eq.u64 %raised, %seen, %value;
  vote.sync.any.pred %any, %raised, 0xffffffff;

  ld.param.u64 %word, [args];
  ld.param.u64 %if_any, [args + 8];
  ld.param.u64 %if_none, [args + 16];
  selp.b64 %value, %if_any, %if_none, %any;
  setp.eq.u32 %first, %lane, 0;
  @%first st.volatile.u64 [%word], %value;
  ret;
}
)";

}  // namespace c10::cuda::inline sconce::detail
