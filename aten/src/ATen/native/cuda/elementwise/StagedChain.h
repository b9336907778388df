#pragma once

#include <ATen/cuda/jit/Compiler.h>
#include <ATen/native/cuda/common/EndTypes.h>
#include <ATen/native/cuda/elementwise/kernels/ElementwiseLayout.h>
#include <ATen/native/elementwise/Chain.h>

namespace at::inline sconce::native::cuda {

/// An operand of a prologue or an epilogue.
struct StageSlot {
  enum class Kind : uint8_t { Result, Memory, HostTensor, Number };

  Kind kind;
  bool in_epilogue;
  ScalarType dtype;  ///< As the kernel gets it.
  size_t index;      ///< Among the callable's results, or its stage's sources or numbers.

  bool operator==(const StageSlot&) const = default;
};

/// What the stages' source is, whatever the layouts.
struct StageText {
  std::vector<StageSlot> slots;
  std::array<std::string, 2> names, bodies;
  std::array<ScalarType, 2> elements;  ///< The dtypes of the anchor's input and of its result.
  uint32_t id = 0;
};

/// What the layouts decide.
struct StageVariant {
  static constexpr size_t kMostInputs = 10;
  static constexpr uint8_t kLinear = 0x80;

  std::array<uint8_t, 4> text{};  ///< Its id, in bytes so that any variant may follow unpadded.
  uint8_t rank = 0;
  bool ragged = false;
  std::array<uint8_t, kMostInputs> inputs{};  ///< Of those in memory: an Access, and kLinear.
};

/// A recording, with what holds for every call of its signature.
class StagedChain {
 public:
  AnchoredChain recorded;
  std::shared_ptr<const StageText> text;
  Geometry geometry;  ///< Simplified, with an operand for each slot.
  int64_t numel = 0;
  /// Estimates for one element, in instructions: of its steps, and of loading its further inputs.
  int64_t arithmetic = 0, loading = 0;

  const Chain& stage_of(const StageSlot& slot) const {
    return slot.in_epilogue ? recorded.epilogue : recorded.prologue;
  }
};

inline constexpr EndTypes kStageTypes{"at::native::cuda::Prologue", "at::native::cuda::Epilogue"};

/// Twice its size if it may straddle two vectors.
inline int64_t loaded_bytes(ScalarType dtype, Access access, bool ragged) {
  const int64_t copies = access == Access::Shifted ? 2 : access != Access::Splat || ragged ? 1 : 0;
  return copies * static_cast<int64_t>(elementSize(dtype));
}

StageText text_of_stages(const AnchoredChain& chain, std::vector<StageSlot> slots);

/// Defines the types that `kernel` names, and gives it their arguments as a last parameter.
at::cuda::jit::KernelSource with_stages(at::cuda::jit::KernelSource kernel, const StageText& text,
                                        const StageVariant& variant);

}  // namespace at::inline sconce::native::cuda
