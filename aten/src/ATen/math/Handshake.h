#pragma once

// What the ranks tell each other on the device, around each collective:
//
//   Open     each signs what it is about to do, and whether its data has failed
//            (NCCL gathers the signatures)
//   Compare  a disagreement goes to the host at once, since the collective may never end
//            (NCCL runs the collective)
//   Seal     each vouches that it was not aborted: NCCL's kernels then end, and pass on garbage
//            (NCCL gathers the seals)
//   Judge    fails the launch, and so the results, unless all was well
//
// Recount comes between collectives, once the host has dropped a request.

#include <c10/macros/Macros.h>

namespace at::inline sconce::math {

struct Signature {
  static constexpr int kAny = -1;

  int64_t sequence;  ///< Among this rank's calls with the same peers, from 1.
  int64_t count;     ///< Of elements, or kAny.
  uint64_t balance;  ///< All ranks' add up to 0 if each expects what the others send it.
  int op, peers_op;  ///< As c10d::OpType. They differ between a send and a receive.
  int dtype;
  int detail;  ///< The reduction, or the root.
  int skips;   ///< How many requests it has dropped that may have had such calls.
  int has_failed;
};

/// In mapped host memory, where a group's watchdog follows its device.
struct Progress {
  enum Trouble : int { kNone, kMismatch, kDesertion };

  struct Call {
    Signature signature;
    int64_t timeout_ms;
    int peer;  ///< -1 for the whole group.
  };

  Call call;  ///< The latest to have begun.
  int64_t begun, ended;
  Trouble trouble;
  int other_rank;  ///< These three are set with `trouble`.
  Signature ours, theirs;
  int is_aborted;  ///< Set by the host before it aborts.
};

struct Handshake {
  enum class Stage : int { Open, Compare, Seal, Judge, Recount };

  struct Verdict {
    enum : int { kClean, kBroken, kFailedData } kind;
    int64_t sequence;
    int first_failed_rank = 0, failed_ranks = 0;
  };

  Stage stage{};
  Progress::Call call{};
  int rank = 0;
  int parties = 0;                  ///< The whole group, or two in the order of their ranks.
  int own = 0;                      ///< This rank's place among them.
  Signature* signatures = nullptr;  ///< For each party, as are the seals.
  uint64_t* seals = nullptr;
  int64_t* counters =
      nullptr;  ///< Of all calls, of the whole group's, and of those with each peer.
  int64_t* skips =
      nullptr;  ///< Of the last two kinds. They are here for a graph, whose arguments are fixed.
  Progress* progress = nullptr;

  /// One thread runs it.
  SCONCE_INLINE Verdict run(bool data_has_failed) const {
    if (stage == Stage::Open) open(data_has_failed);
    if (stage == Stage::Compare) compare();
    if (stage == Stage::Seal) seals[own] = is_broken() ? 0 : seal_of(own);
    if (stage == Stage::Recount) skips[1 + call.peer] = call.signature.skips;
    return stage == Stage::Judge ? judge() : Verdict{Verdict::kClean, 0};
  }

 private:
  template <class T>
  static SCONCE_INLINE void publish(T& word, T value) {
#ifdef __CUDA_ARCH__
    __threadfence_system();
#else
    __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
    *static_cast<volatile T*>(&word) = value;
  }

  // It reads across the bus, so while all is well only Seal asks, for both words at once.
  SCONCE_INLINE bool is_broken() const {
    const volatile Progress& now = *progress;
    return (now.is_aborted | now.trouble) != 0;
  }
  SCONCE_INLINE int rank_of(int party) const {
    return call.peer < 0 ? party : party == own ? rank : call.peer;
  }
  // No stale seal or other party's equals it, and a piece of the data is not likely to.
  SCONCE_INLINE uint64_t seal_of(int party) const {
    return static_cast<uint64_t>(signatures[own].sequence * parties + party) * 0x9e3779b97f4a7c15;
  }

  SCONCE_INLINE void open(bool data_has_failed) const {
    for (int party = 0; party < parties; ++party) {
      signatures[party] = {};
      seals[party] = 0;
    }
    Progress::Call numbered = call;
    numbered.signature.sequence = ++counters[2 + call.peer];
    numbered.signature.skips =
        static_cast<int>(skips[0] + (call.peer < 0 ? 0 : skips[1 + call.peer]));
    numbered.signature.has_failed = data_has_failed ? 1 : 0;
    signatures[own] = numbered.signature;
    progress->call = numbered;
    publish(progress->begun, ++counters[0]);
  }

  SCONCE_INLINE void report(Progress::Trouble trouble, int party) const {
    if (is_broken()) return;
    progress->other_rank = rank_of(party);
    progress->ours = signatures[own];
    progress->theirs = signatures[party];
    publish(progress->trouble, trouble);
  }

  SCONCE_INLINE void compare() const {
    const Signature ours = signatures[own];
    uint64_t balance = ours.balance;
    for (int party = 0; party < parties; ++party) {
      if (party == own) continue;
      const Signature theirs = signatures[party];
      if (theirs.sequence != ours.sequence) return report(Progress::kDesertion, party);
      const bool counts_fit = theirs.count == ours.count || theirs.count == Signature::kAny ||
                              ours.count == Signature::kAny;
      if (theirs.op != ours.peers_op || theirs.dtype != ours.dtype ||
          theirs.detail != ours.detail || !counts_fit || theirs.skips != ours.skips) {
        return report(Progress::kMismatch, party);
      }
      balance += theirs.balance;
    }
    if (balance != 0) report(Progress::kMismatch, own);
  }

  SCONCE_INLINE Verdict judge() const {
    Verdict verdict{Verdict::kClean, signatures[own].sequence};
    for (int party = 0; party < parties && verdict.kind != Verdict::kBroken; ++party) {
      if (seals[party] != seal_of(party)) {
        report(Progress::kDesertion, party);
        verdict.kind = Verdict::kBroken;
      } else if (signatures[party].has_failed != 0 && verdict.failed_ranks++ == 0) {
        verdict.kind = Verdict::kFailedData;
        verdict.first_failed_rank = rank_of(party);
      }
    }
    static_cast<volatile Progress*>(progress)->ended = counters[0];
    return verdict;
  }
};

}  // namespace at::inline sconce::math
