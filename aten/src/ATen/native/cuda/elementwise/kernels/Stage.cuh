#pragma once

// A prologue or an epilogue. To the kernel of a norm or a reduction it is a pointer into a dense
// tensor, which is never in memory. Each vector starts at a multiple of its width.

#include <ATen/native/cuda/common/kernels/Ends.cuh>
#include <ATen/native/cuda/elementwise/kernels/Elementwise.cuh>

namespace at::inline sconce::native::cuda {

/// `Body` takes the dense tensor's element by reference, and then one of each operand.
template <class Body, bool kRagged, class Args, class... Operands>
struct Stage {
  using Element = typename Body::Element;

  template <int kWidth>
  struct Fragments : Fragment<Operands, kWidth, 1>... {};

  const Args& args;
  uint32_t index = 0;  ///< Unsigned, as a loop may step far past the end.

  __device__ __forceinline__ Stage operator+(int64_t count) const {
    return {args, index + static_cast<uint32_t>(count)};
  }
  __device__ __forceinline__ void operator+=(int64_t count) {
    index += static_cast<uint32_t>(count);
  }

  /// Writes nothing, so any thread may ask.
  __device__ __forceinline__ Element operator[](int64_t position) const {
    const Stage there = *this + position;
    return there.template apply<false>(there.template load<1>(), {})[0];
  }

  template <int kWidth>
  __device__ __forceinline__ Fragments<kWidth> load() const {
    Fragments<kWidth> all;
    const auto load_one = [&]<class F>(F& fragment) {
      if constexpr (!F::kOutput) {
        fragment.loaded[0] = load_at < kWidth, kRagged && (kWidth > 1), F > (args, int(index));
      }
    };
    (load_one(static_cast<Fragment<Operands, kWidth, 1>&>(all)), ...);
    return all;
  }

  template <bool kStores, int kWidth>
  __device__ __forceinline__ Vector<Element, kWidth> apply(Fragments<kWidth> all,
                                                           Vector<Element, kWidth> elements) const {
    int lane = 0;
    auto body = [&](auto&... operands) { Body()(elements[lane++], operands...); };
    apply_lanes<kWidth>(body, 0, static_cast<Fragment<Operands, kWidth, 1>&>(all)...);
    const auto store = [&]<class F>(F& fragment) {
      if constexpr (kStores && F::kOutput) F::store(args, int(index), fragment.current);
    };
    (store(static_cast<Fragment<Operands, kWidth, 1>&>(all)), ...);
    return elements;
  }
};

template <class Body, bool kRagged, class Args, class... Operands>
struct End<Stage<Body, kRagged, Args, Operands...>> {
  using Pointer = Stage<Body, kRagged, Args, Operands...>;
  using Element = typename Body::Element;
  template <int kWidth>
  using Pending = typename Pointer::template Fragments<kWidth>;
  static constexpr int kLoadedBytes = Body::kLoadedBytes;

  static __device__ __forceinline__ Pointer at(const void* /*address*/, const Args& args) {
    return {args};
  }
  static __device__ __forceinline__ unsigned number(Pointer source) { return source.index; }

  template <int kWidth, Keep = Keep::Normally>
  static __device__ __forceinline__ Pending<kWidth> begin_read(Pointer source) {
    return source.template load<kWidth>();
  }
  template <int kWidth>
  static __device__ __forceinline__ Loaded<Element, kWidth> end_read(Pointer source,
                                                                     const Pending<kWidth>& pending,
                                                                     bool was_begun = true) {
    if (!was_begun) return {};
    return source.template apply<true, kWidth>(pending, {});
  }

  template <int kWidth>
  static __device__ __forceinline__ Pending<kWidth> begin_write(Pointer target) {
    return target.template load<kWidth>();
  }
  template <class Value, int kWidth>
  static __device__ __forceinline__ void end_write(Pointer target, const Pending<kWidth>& pending,
                                                   const Vector<Value, kWidth>& values) {
    target.template apply<true, kWidth>(pending, cast_vector<Element>(values));
  }
};

}  // namespace at::inline sconce::native::cuda
