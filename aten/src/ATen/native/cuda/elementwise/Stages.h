#pragma once

// The host's side of a prologue and an epilogue, for the kernels of norms and reductions.

#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/elementwise/StagedChain.h>

namespace at::inline sconce::native::cuda {

/// One call of a StagedChain. A family plans its kernel as for dense, aligned operands; asks
/// whether that suits the stages and is ready; and launches it.
class Stages {
 public:
  Stages(const StagedChain& chain, ArrayRef<const Tensor*> arguments,
         std::atomic<bool>& has_run_parts)
      : chain_(chain), arguments_(arguments), has_run_parts_(has_run_parts) {}

  const void* weight() const { return address_of(chain_.recorded.weight); }
  const void* bias() const { return address_of(chain_.recorded.bias); }
  /// The anchor's input, if that is in memory as its kernel walks it, with no prologue.
  const Tensor* plain_input() const;

  /// Whether their arithmetic takes as long as memory would. Fusing then saves little, and edges of
  /// rows or the waits of a cluster lose it: by 3 to 18% on an H200, from tanh(x / 30) * 30 up.
  bool is_heavy() const { return chain_.arithmetic >= 24; }

  /// For a kernel that moves `width` elements at a time. False if the parts would be quicker.
  bool plan(int64_t width, const LaunchConfig& config);
  /// After plan(): what a thread holds in registers for each vector that it has begun.
  int64_t prologue_bytes() const { return loaded_bytes_[0]; }
  int64_t epilogue_bytes() const { return loaded_bytes_[1]; }

  /// `variant`'s family declares `KernelSource kernel_source(const Variant&, EndTypes)`.
  template <class Variant>
  bool is_ready(const Variant& variant) const {
    const Key<Variant> key{variant_, variant};
    return (at::cuda::jit::recent_kernel(device.index, key) != nullptr ||
            compile({device.index, key, source_of(variant)})) &&
           !needs_parts_first();
  }

  /// Gives the address of a reduction's result.
  void* allocate_results();

  template <class Variant, class Args>
  void launch(const Variant& variant, const LaunchConfig& config, Args args) const {
    SmallVector<uint64_t, 64> words = stage_args();
    void* parameters[] = {nullptr, &args, words.data()};
    c10::cuda::launch_with_parameters(
        at::cuda::jit::get_kernel(device.index, Key<Variant>{variant_, variant},
                                  source_of(variant)),
        config, parameters, 0);
  }

  at::detail::FusedResults results() && { return std::move(results_); }

  const CurrentDevice device;

 private:
  template <class Variant>
  struct Key {
    StageVariant stages;
    Variant anchor;
  };

  template <class Variant>
  auto source_of(const Variant& variant) const {
    return [this, &variant] {
      return with_stages(kernel_source(variant, kStageTypes), *chain_.text, variant_);
    };
  }

  static bool compile(const at::cuda::jit::Wanted& wanted);
  bool needs_parts_first() const;
  const void* address_of(std::optional<size_t> argument) const;
  const Tensor& tensor_of(const StageSlot& slot) const;
  Access access_of(size_t slot, int64_t width) const;
  SmallVector<uint64_t, 64> stage_args() const;

  const StagedChain& chain_;
  ArrayRef<const Tensor*> arguments_;
  std::atomic<bool>& has_run_parts_;
  StageVariant variant_;
  std::array<int64_t, 2> loaded_bytes_{};
  at::detail::FusedResults results_;
};

}  // namespace at::inline sconce::native::cuda
