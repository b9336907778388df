#include <ATen/native/cpu/elementwise/FunctorLoops.h>

#include <ATen/math/Functors.h>
#include <ATen/native/cpu/common/Bits.h>
#include <ATen/native/cpu/common/Clones.h>
#include <ATen/native/cpu/common/Convert.h>

#include <cstring>

namespace at::inline sconce::native::cpu {
namespace {

template <auto kApply, class Result, class... Inputs>
struct Loop {
  template <size_t... kIndex>
  static C10_ALWAYS_INLINE void sweep(std::index_sequence<kIndex...> /*indices*/, void* out,
                                      const void* const* inputs, int64_t count) {
    const void* const sources[] = {inputs[kIndex]...};
    auto* results = static_cast<Bits<Result>*>(out);
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      results[i] = kApply(static_cast<const Bits<Inputs>*>(sources[kIndex])[i]...);
    }
  }
};

template <auto kApply, class Result, class... Inputs>
SCONCE_CPU_CLONES void run_loop(void* out, const void* const* inputs, int64_t count) {
  Loop<kApply, Result, Inputs...>::sweep(std::index_sequence_for<Inputs...>(), out, inputs, count);
}

template <auto kApply, class Result, class... Inputs>
constexpr FunctorLoop describe(Result (* /*apply*/)(Inputs...)) {
  return {&run_loop<kApply, Result, Inputs...>,
          CppTypeToScalarType<Result>::value,
          sizeof...(Inputs),
          {CppTypeToScalarType<Inputs>::value...}};
}

template <class T>
using Narrow = math::choose_t<math::is_same<T, float>, BFloat16, T>;

template <auto kApply, class... Inputs>
C10_ALWAYS_INLINE uint16_t apply_narrow(Bits<Narrow<Inputs>>... inputs) {
  return cast_bits<BFloat16, float>(kApply(cast_bits<Inputs, Narrow<Inputs>>(inputs)...));
}

template <auto kApply, class Result, class... Inputs>
constexpr FunctorLoop describe_narrow(Result (* /*apply*/)(Inputs...)) {
  if constexpr (math::is_same<Result, float>) {
    return {&run_loop<&apply_narrow<kApply, Inputs...>, uint16_t, Bits<Narrow<Inputs>>...>,
            kBFloat16,
            sizeof...(Inputs),
            {CppTypeToScalarType<Narrow<Inputs>>::value...}};
  } else {
    return {};
  }
}

template <class Functor, class T, unsigned kCategory>
constexpr FunctorLoop loop_if_allowed() {
  constexpr bool kSpared = math::is_same<T, BFloat16> && (Functor::kRules & math::kSeldom) != 0;
  if constexpr ((Functor::kRules & kCategory) == 0 || kSpared) {
    return {};
  } else if constexpr (math::is_same<T, BFloat16>) {
    constexpr auto kApply = &Functor::template apply<float>;
    return describe_narrow<kApply>(kApply);
  } else {
    constexpr auto kApply = &Functor::template apply<T>;
    return describe<kApply>(kApply);
  }
}

struct Loops {
  FunctorLoop of_bool, of_int, of_long, of_float, of_double, of_bfloat16;
};

template <class F>
constexpr Loops loops_of() {
  Loops loops{loop_if_allowed<F, bool, math::kOnBools>(),
              loop_if_allowed<F, int32_t, math::kOnIntegers>(),
              loop_if_allowed<F, int64_t, math::kOnIntegers>(),
              loop_if_allowed<F, float, math::kOnFloats>(),
              loop_if_allowed<F, double, math::kOnFloats>(),
              loop_if_allowed<F, BFloat16, math::kOnFloats>()};
  for (FunctorLoop* loop : {&loops.of_float, &loops.of_double, &loops.of_bfloat16}) {
    loop->needs_whole_vectors = (F::kRules & math::kTranscendental) != 0;
  }
  return loops;
}

#define SCONCE_FUNCTOR_LOOPS(Name) loops_of<math::Name>(),
constexpr Loops kLoops[] = {SCONCE_FOR_EACH_FUNCTOR(SCONCE_FUNCTOR_LOOPS)};

}  // namespace

void FunctorLoop::run_padded(void* out, const void* const* sources, int64_t count) const {
  constexpr int64_t kLanes = kMostLanes<BFloat16>;
  const int64_t whole = count / kLanes * kLanes;
  if (whole != 0) sweep(out, sources, whole);
  if (whole == count) return;
  const int64_t rest = count - whole;
  alignas(64) std::byte vectors[kMaxFunctorInputs + 1][kLanes * sizeof(int64_t)];
  const void* padded[kMaxFunctorInputs] = {};
  for (size_t i = 0; i < arity; ++i) {
    const size_t itemsize = elementSize(inputs[i]);
    const std::byte* const first = static_cast<const std::byte*>(sources[i]) + whole * itemsize;
    // With a real element: zeros would send some routines down their slow paths.
    copy_strided(vectors[i], 1, first, 0, kLanes, itemsize);
    padded[i] = std::memcpy(vectors[i], first, rest * itemsize);
  }
  sweep(vectors[arity], padded, kLanes);
  const size_t itemsize = elementSize(result);
  std::memcpy(static_cast<std::byte*>(out) + whole * itemsize, vectors[arity], rest * itemsize);
}

const FunctorLoop& functor_loop(FunctorId functor, ScalarType compute) {
  const Loops& loops = kLoops[static_cast<size_t>(functor)];
  if (compute == kFloat) return loops.of_float;
  if (compute == kBFloat16) return loops.of_bfloat16;
  if (compute == kDouble) return loops.of_double;
  if (compute == kLong) return loops.of_long;
  if (compute == kInt) return loops.of_int;
  TORCH_INTERNAL_ASSERT(compute == kBool, "no functor computes in ", compute);
  return loops.of_bool;
}

}  // namespace at::inline sconce::native::cpu
