#pragma once

#include <ATen/math/Cast.h>
#include <ATen/native/cuda/common/kernels/Vector.cuh>
#include <ATen/native/cuda/elementwise/kernels/ElementwiseLayout.h>
#include <c10/cuda/detail/LaunchContext.h>

namespace at::inline sconce::native::cuda {

/// One operand of a kernel. `kLinear` says that its offset is the output's linear index.
template <int kItsSlot, class Type, Access kItsAccess, bool kIsLinear, bool kIsOutput>
struct Operand {
  using T = Type;
  static constexpr int kSlot = kItsSlot;
  static constexpr Access kAccess = kItsAccess;
  static constexpr bool kLinear = kIsLinear;
  static constexpr bool kOutput = kIsOutput;

  template <class Args>
  static __device__ __forceinline__ T* data(const Args& args) {
    T* const pointer = reinterpret_cast<T*>(args.operands[kSlot]);
    __builtin_assume(__isGlobal(pointer));
    return pointer;
  }

  template <class Index, class Args>
  static __device__ __forceinline__ Index stride(const Args& args, int dim) {
    return static_cast<Index>(args.dims[dim].strides[kSlot]);
  }

  /// The offset of element `index` of the dimensions from kFirstDim up.
  template <int kFirstDim = 0, class Index, int kRank, int kOperands>
  static __device__ __forceinline__ Index offset(const ElementwiseArgs<kRank, kOperands>& args,
                                                 Index index) {
    if constexpr (kLinear && kFirstDim == 0) return index;
    Index sum = 0;
#pragma unroll
    for (int dim = kFirstDim; dim < kRank; ++dim) {
      const Index coordinate = dim + 1 < kRank ? args.dims[dim].size.peel(index) : index;
      sum += coordinate * stride<Index>(args, dim);
    }
    return sum;
  }

  template <int kWidth>
  static constexpr bool kStraddles =
      (kAccess == Access::Shifted || kAccess == Access::TransposedShifted) &&
      sizeof(T) * kWidth == kVectorBytes;

  /// A vector as it is loaded, which converts to the vector itself.
  template <int kWidth>
  using Pending = math::choose_t<
      kStraddles<kWidth>, Straddling<T>,
      math::choose_t<(kAccess == Access::Aligned || is_transposed(kAccess)) && sizeof(T) < 4,
                     Loaded<T, kWidth>, Vector<T, kWidth>>>;

  /// kWidth elements along dimension 0.
  template <int kWidth, class Index, class Args>
  static __device__ __forceinline__ Pending<kWidth> load(const Args& args, Index offset) {
    if constexpr (kAccess == Access::Aligned) {
      return load_vector<kWidth>(data(args) + offset);
    } else if constexpr (kStraddles<kWidth>) {
      return Straddling<T>(data(args) + offset);
    } else {
      const Index step = kAccess == Access::Splat     ? 0
                         : kAccess == Access::Shifted ? 1
                                                      : stride<Index>(args, 0);
      Vector<T, kWidth> values;
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) {
        if constexpr (kAccess == Access::Number) {
          values[lane] = c10::detail::reinterpret_bits<T>(args.operands[kSlot]);
        } else if constexpr (kAccess == Access::Position) {
          values[lane] = offset + lane * step;
        } else {
          values[lane] = data(args)[offset + lane * step];
        }
      }
      return values;
    }
  }

  template <int kWidth, class Index, class Args>
  static __device__ __forceinline__ void store(const Args& args, Index offset,
                                               const Vector<T, kWidth>& values) {
    static_assert(kWidth == 1 || kAccess == Access::Aligned);
    store_vector(data(args) + offset, values);
  }
};

/// A thread's vectors of one operand.
template <class ItsOperand, int kWidth, int kCount>
struct Fragment : ItsOperand {
  typename ItsOperand::template Pending<kWidth> loaded[kCount];
  Vector<typename ItsOperand::T, kWidth> current;
};

/// Makes vector `which` of each input current, and computes the outputs' current ones.
template <int kWidth, class Body, class... Fragments>
__device__ __forceinline__ void apply_lanes(Body& body, int which, Fragments&... fragments) {
  const auto make_current = [&]<class F>(F& fragment) {
    if constexpr (!F::kOutput) fragment.current = fragment.loaded[which];
  };
  (make_current(fragments), ...);
#pragma unroll
  for (int lane = 0; lane < kWidth; ++lane) body(fragments.current[lane]...);
}

/// The base of a kernel's body, which is generated.
struct BodyBase {
  const c10::cuda::LaunchContext& context;
  bool divided_by_zero = false;
  double too_large = 0;  ///< A value that did not fit its dtype, if there was one.

  __device__ __forceinline__ void start() const {}

  __device__ __forceinline__ void finish() const {
    if (divided_by_zero) context.fail(c10::cuda::FailureKind::DivisionByZero);
    const c10::cuda::LaunchContext& sconce_launch_context = context;
    const double value = too_large;
    const bool converts_without_overflow = value == 0;
    SCONCE_KERNEL_CHECK(converts_without_overflow, value);
  }
};

}  // namespace at::inline sconce::native::cuda
