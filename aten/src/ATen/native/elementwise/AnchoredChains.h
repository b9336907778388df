#pragma once

#include <ATen/native/elementwise/Chain.h>
#include <c10/util/internal/BoundedCache.h>

#include <atomic>
#include <mutex>

namespace at::inline sconce::native {

namespace cuda {
class StagedChain;
}

/// The recordings of a callable that runs one anchor among elementwise ops, by the signature of
/// its tensors.
class AnchoredChains {
 public:
  /// Runs the callable's ops in the anchor's kernel. If that gives no results, the caller is to
  /// run them as they are, which also reports whatever is wrong with them.
  at::detail::FusedResults run(ArrayRef<const Tensor*> tensors,
                               at::detail::FusedChains::Replay replay, const void* call,
                               CallSite site);

 private:
  using Entry = std::shared_ptr<const cuda::StagedChain>;  // Null where no kernel takes it.

  Entry recording_for(ArrayRef<const Tensor*> tensors, at::detail::FusedChains::Replay replay,
                      const void* call);

  std::mutex mutex_;
  c10::detail::BoundedCache<ChainSignature, Entry, kMaxSignatures, ChainSignatureHash> entries_;
  Entry latest_;
  std::atomic<bool> has_run_parts_ = false;
};

namespace cuda {

/// Null if no kernel takes it. It shares the source of `earlier` if that is the same.
std::shared_ptr<const StagedChain> staged(AnchoredChain chain, ArrayRef<const Tensor*> arguments,
                                          const StagedChain* earlier);

/// Gives no results if the parts are to run instead.
at::detail::FusedResults run_staged(const StagedChain& chain, ArrayRef<const Tensor*> arguments,
                                    std::atomic<bool>& has_run_parts);

}  // namespace cuda
}  // namespace at::inline sconce::native
