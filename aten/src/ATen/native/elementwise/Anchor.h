#pragma once

// An anchor is a norm, a softmax or a reduction whose kernel may also run the elementwise ops
// before it, as a prologue, and those after it, as an epilogue.

#include <ATen/core/Tensor.h>

#include <functional>

namespace at::inline sconce::native {

namespace cuda {
class Stages;
}

/// Whether the op of this name, such as "mean", asks `anchor_recorder` before it reads anything.
bool is_anchor(std::string_view name);

struct Anchor {
  /// False, with nothing launched, if the kernel does not take these stages or is still compiling.
  using Launch = std::function<bool(cuda::Stages&)>;

  DimVector strides;  ///< The dense layout in which the kernel walks its input.
  ScalarType result_type;
  Launch launch = nullptr;                   ///< Null if it never would.
  std::optional<DimVector> reduced_sizes{};  ///< With none, the result is laid out as the input.
};

/// `problem` holds no addresses. Its header declares cuda::run(problem, stages).
template <class Problem>
Anchor::Launch launch_of([[maybe_unused]] const Problem& problem) {
#if SCONCE_WITH_CUDA
  return [problem](cuda::Stages& stages) { return run(problem, stages); };
#else
  return nullptr;
#endif
}

/// While one is set, an anchor goes to it instead of running.
struct AnchorRecorder {
  /// Gives a stand-in for the result.
  virtual Tensor record(Anchor anchor, const Tensor& input, const Tensor* weight,
                        const Tensor* bias) = 0;

 protected:
  ~AnchorRecorder() = default;
};
extern SCONCE_THREAD_LOCAL AnchorRecorder* anchor_recorder;

}  // namespace at::inline sconce::native
