#pragma once

#include <ATen/core/Tensor.h>

namespace at::inline sconce {

/// When at::fuse runs its callable, to learn which ops it calls.
enum class Record {
  EveryCall,
  /// Once for each set of devices, dtypes, sizes, strides and number arguments. This is quicker,
  /// but whatever else the callable reads, captured or global, stays as it was then.
  OncePerSignature
};

}  // namespace at::inline sconce

namespace at::detail::inline sconce {

using FusedResults = SmallVector<Tensor, 1>;

/// The recordings of one callable.
class TORCH_API FusedChains {
 public:
  /// Calls the callable with these tensors in place of its tensor arguments.
  using Replay = FusedResults (*)(const void* call, TensorList tensors);

  explicit FusedChains(Record when);

  FusedResults run(ArrayRef<const Tensor*> tensors, ArrayRef<Scalar> numbers, Replay replay,
                   const void* call, CallSite site) const;

 private:
  struct Cache;
  std::shared_ptr<Cache> cache_;
};

template <class Callable>
class Fused {
 public:
  Fused(Callable callable, Record when) : callable_(std::move(callable)), chains_(when) {}

  template <class... Rest>
  auto operator()(TensorAtSite first, const Rest&... rest) const {
    using Result = decltype(callable_(first.tensor, rest...));
    SmallVector<const Tensor*, 6> tensors{&first.tensor};
    SmallVector<Scalar, 4> numbers;
    (sort_argument(rest, tensors, numbers), ...);
    const auto call = [&](TensorList stand_ins) {
      const Tensor* next = stand_ins.begin();
      // Braces fix the order of evaluation.
      const std::tuple<const Tensor&, const Rest&...> arguments{*next++, substitute(rest, next)...};
      return flatten(std::apply(callable_, arguments));
    };
    const auto replay = [](const void* erased, TensorList stand_ins) {
      return (*static_cast<decltype(&call)>(erased))(stand_ins);
    };
    FusedResults results = chains_.run(tensors, numbers, replay, &call, first.site);
    if constexpr (std::is_convertible_v<Result, Tensor>) {
      return Tensor(std::move(results[0]));
    } else {
      Result tuple;
      std::apply(
          [next = results.begin()](auto&... each) mutable { ((each = std::move(*next++)), ...); },
          tuple);
      return tuple;
    }
  }

 private:
  template <class T, class Tensors, class Numbers>
  static void sort_argument(const T& argument, Tensors& tensors, Numbers& numbers) {
    if constexpr (std::is_same_v<T, Tensor>) {
      tensors.push_back(&argument);
    } else {
      static_assert(std::is_convertible_v<T, Scalar>, "a fused call takes tensors and numbers");
      numbers.emplace_back(argument);
    }
  }

  template <class T>
  static const T& substitute(const T& argument, const Tensor*& next) {
    if constexpr (std::is_same_v<T, Tensor>) return *next++;
    return argument;  // NOLINT(bugprone-return-const-ref-from-parameter)
  }

  static FusedResults flatten(const Tensor& result) { return {result}; }
  template <class... Tensors>
  static FusedResults flatten(const std::tuple<Tensors...>& results) {
    return std::apply([](const auto&... each) { return FusedResults{each...}; }, results);
  }

  Callable callable_;
  FusedChains chains_;
};

}  // namespace at::detail::inline sconce

namespace at::inline sconce {

/// Turns a chain of elementwise ops into a callable that runs it as one kernel on CUDA, and op by
/// op elsewhere. `callable` takes a tensor, then any tensors and numbers, and returns a tensor or a
/// tuple of tensors. See docs/jit.md.
template <class Callable>
detail::Fused<Callable> fuse(Callable callable, Record when = Record::EveryCall) {
  return detail::Fused<Callable>(std::move(callable), when);
}

}  // namespace at::inline sconce
