#include <ATen/native/cpu/FunctorLoops.h>

#include <ATen/math/Functors.h>
#include <ATen/native/cpu/Clones.h>

namespace at::inline sconce::native::cpu {
namespace {

// GCC does not vectorise loads of bool.
template <class T>
using Stored = math::choose_t<math::is_same<T, bool>, uint8_t, T>;

template <auto kApply, class Result, class... Inputs>
struct Loop {
  template <size_t... kIndex>
  static C10_ALWAYS_INLINE void sweep(std::index_sequence<kIndex...> /*indices*/, void* out,
                                      const void* const* inputs, int64_t count) {
    const void* const sources[] = {inputs[kIndex]...};
    auto* results = static_cast<Stored<Result>*>(out);
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) {
      results[i] = kApply(static_cast<const Stored<Inputs>*>(sources[kIndex])[i]...);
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

template <class Functor, class T, unsigned kCategory>
constexpr FunctorLoop loop_if_allowed() {
  if constexpr ((Functor::kRules & kCategory) != 0) {
    constexpr auto kApply = &Functor::template apply<T>;
    return describe<kApply>(kApply);
  } else {
    return {};
  }
}

struct Loops {
  FunctorLoop of_bool, of_int, of_long, of_float, of_double;
};

template <class F>
constexpr Loops loops_of() {
  return {
      loop_if_allowed<F, bool, math::kOnBools>(), loop_if_allowed<F, int32_t, math::kOnIntegers>(),
      loop_if_allowed<F, int64_t, math::kOnIntegers>(),
      loop_if_allowed<F, float, math::kOnFloats>(), loop_if_allowed<F, double, math::kOnFloats>()};
}

#define SCONCE_FUNCTOR_LOOPS(Name) loops_of<math::Name>(),
constexpr Loops kLoops[] = {SCONCE_FOR_EACH_FUNCTOR(SCONCE_FUNCTOR_LOOPS)};

}  // namespace

const FunctorLoop& functor_loop(FunctorId functor, ScalarType compute) {
  const Loops& loops = kLoops[static_cast<size_t>(functor)];
  if (compute == kFloat) return loops.of_float;
  if (compute == kDouble) return loops.of_double;
  if (compute == kLong) return loops.of_long;
  return compute == kInt ? loops.of_int : loops.of_bool;
}

}  // namespace at::inline sconce::native::cpu
