#include <ATen/native/elementwise/AnchoredChains.h>

#include <ATen/core/internal/Registry.h>
#include <ATen/native/common/OnGpu.h>
#include <ATen/native/common/RunAsOp.h>

namespace at::inline sconce::native {

using at::detail::FusedChains;
using at::detail::FusedResults;

#if SCONCE_WITH_CUDA

AnchoredChains::Entry AnchoredChains::recording_for(ArrayRef<const Tensor*> tensors,
                                                    FusedChains::Replay replay, const void* call) {
  ChainSignature signature = signature_of(tensors, {});
  Entry earlier;
  {
    const std::scoped_lock lock(mutex_);
    if (const Entry* const found = entries_.find(signature)) return *found;
    earlier = latest_;
  }
  Entry entry;
  try {
    if (std::optional<AnchoredChain> chain = record_anchored_chain(tensors, replay, call))
      entry = cuda::staged(std::move(*chain), tensors, earlier.get());
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the ops themselves will throw it
  }
  const std::scoped_lock lock(mutex_);
  if (entry != nullptr) latest_ = entry;
  if (entries_.find(signature) == nullptr) entries_.add(std::move(signature), entry);
  return entry;
}

FusedResults AnchoredChains::run(ArrayRef<const Tensor*> tensors, FusedChains::Replay replay,
                                 const void* call, CallSite site) {
  const auto is_on_gpu = [](const Tensor* tensor) { return is_for_gpu(tensor->device()); };
  // A mode or a user's kernel must see each op; so must the recording of an enclosing chain.
  if (std::ranges::none_of(tensors, is_on_gpu) ||
      !c10::detail::OperatorEntry::with_modes({}).empty() ||
      c10::detail::Registry::instance().has_overrides())
    return {};
  const Entry chain = recording_for(tensors, replay, call);
  if (chain == nullptr) return {};
  return run_as_op("fuse", site, tensors,
                   [&] { return cuda::run_staged(*chain, tensors, has_run_parts_); });
}

#else

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
FusedResults AnchoredChains::run(ArrayRef<const Tensor*> /*tensors*/,
                                 FusedChains::Replay /*replay*/, const void* /*call*/,
                                 CallSite /*site*/) {
  return {};
}

#endif

}  // namespace at::inline sconce::native
