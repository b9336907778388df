#pragma once

// The checks as functions. They take the status of any library whose header is included.

#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/detail/CUDACheck.h>
#include <c10/cuda/detail/CUDARuntimeCheck.h>
#include <c10/util/CallSite.h>
#include <c10/util/ScopeGuard.h>

#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace c10::cuda::inline sconce {
namespace detail {

// The name of the function F, given the __PRETTY_FUNCTION__ of a template with that parameter.
C10_API std::string name_of_called(const char* pretty_function);

inline CheckSite site_of(const char* expression, CallSite site) noexcept {
  return {expression, site.file(), site.function(), site.line()};
}

template <auto F>
std::string name_of() {
  if constexpr (std::is_null_pointer_v<decltype(F)>) {
    return {};
  } else {
    return name_of_called(__PRETTY_FUNCTION__);
  }
}

template <auto F, class Status>
[[noreturn]] C10_DETAIL_COLD_LOCAL void fail_call(Status status, CallSite site) {
  Diagnosis diagnosis = StatusTraits<Status>::diagnose(status);
  raise(std::move(diagnosis), site_of(name_of<F>().c_str(), site));
}

template <auto F>
C10_DETAIL_COLD_LOCAL void fail_call_or_deliver(cudaError_t status, CallSite site) {
  fail_or_deliver(status, site_of(name_of<F>().c_str(), site));
}

template <class Status>
[[noreturn]] C10_DETAIL_COLD_LOCAL void abort_call(Status status, CallSite site) noexcept {
  raise_as_abort(StatusTraits<Status>::diagnose(status), site_of("", site));
}

template <auto F, class Status>
C10_ALWAYS_INLINE void check_call(Status status, CallSite site) {
  if constexpr (std::is_same_v<Status, cudaError_t>) {
    if (C10_UNLIKELY(needs_attention(status))) fail_call_or_deliver<F>(status, site);
  } else {
    if (C10_UNLIKELY(failed(status))) fail_call<F>(status, site);
  }
}

// F is a function, or a pointer to an entry of a table.
template <class Result, class... Params>
constexpr auto callee(Result (*function)(Params...)) {
  return function;
}

template <class Table, class Signature>
constexpr const Entry<Signature>& callee(Entry<Signature> Table::* entry) {
  return Table::table.*entry;
}

template <class Result, class... Params>
std::tuple<Params...> parameters_of(Result (*)(Params...));
template <class Result, class... Params>
std::tuple<Params...> parameters_of(const Entry<Result(Params...)>&);

// The type of a parameter; void past either end.
template <auto F, size_t kIndex>
constexpr auto parameter() {
  using Parameters = decltype(parameters_of(callee(F)));
  if constexpr (kIndex < std::tuple_size_v<Parameters>) {
    return std::type_identity<std::tuple_element_t<kIndex, Parameters>>();
  } else {
    return std::type_identity<void>();
  }
}

template <auto F, size_t kIndex>
using Parameter = typename decltype(parameter<F, kIndex>())::type;

// Handles point to incomplete types, and char* to a buffer of unknown size: neither is an output.
template <class Pointer, class Value = std::remove_pointer_t<Pointer>>
concept OutputPointer =
    std::is_pointer_v<Pointer> && std::is_object_v<Value> && !std::is_const_v<Value> &&
    !std::is_same_v<Value, char> && requires { sizeof(Value); };

template <auto F, class... Args>
C10_ALWAYS_INLINE auto try_call(CallSite site, Args&... args) {
  using Callee = decltype(callee(F));
  using First = Parameter<F, 0>;
  using Last = Parameter<F, sizeof...(Args)>;
  constexpr bool kComplete = std::is_invocable_v<Callee, Args&...>;
  constexpr bool kOutputFirst =
      OutputPointer<First> && std::is_invocable_v<Callee, First, Args&...>;
  constexpr bool kOutputLast =
      sizeof...(Args) > 0 && OutputPointer<Last> && std::is_invocable_v<Callee, Args&..., Last>;
  static_assert(
      kComplete || kOutputFirst || kOutputLast,
      "cuda_try<F>: the arguments do not fit F, with or without an output parameter "
      "first or last (write a null pointer as nullptr, and give defaulted arguments too)");
  static_assert(!(kOutputFirst && kOutputLast),
                "cuda_try<F>: ambiguous call, since F's output could be its first or its last "
                "parameter: pass both");

  if constexpr (kComplete) {
    check_call<F>(callee(F)(args...), site);
  } else if constexpr (kOutputFirst != kOutputLast) {
    std::remove_pointer_t<std::conditional_t<kOutputFirst, First, Last>> output{};
    const auto call = [&]() __attribute__((always_inline)) {
      if constexpr (kOutputFirst) {
        return callee(F)(&output, args...);
      } else {
        return callee(F)(args..., &output);
      }
    };
    // No device assertion is delivered here: the output may be a handle, which would leak.
    if (auto status = call(); C10_UNLIKELY(failed(status))) {
      if (worth_retrying(status)) status = call();
      if (failed(status)) fail_call<F>(status, site);
    }
    return output;
  }
}

// Fills the places of cuda_try<F> that the caller left empty. A parameter pack could not be
// followed by the defaulted call site.
struct Absent {};

template <auto F, class... Slots, size_t... kGiven>
C10_ALWAYS_INLINE auto try_given(CallSite site, [[maybe_unused]] std::tuple<Slots&...> slots,
                                 std::index_sequence<kGiven...> /*given*/) {
  return try_call<F>(site, std::get<kGiven>(slots)...);
}

template <auto F, class... Slots>
C10_ALWAYS_INLINE auto try_slots(CallSite site, Slots&... slots) {
  constexpr size_t kGiven = (size_t{!std::is_same_v<Slots, Absent>} + ...);
  return try_given<F>(site, std::tie(slots...), std::make_index_sequence<kGiven>());
}

}  // namespace detail

// Throws what the library's macro would.
template <VendorStatus Status>
C10_ALWAYS_INLINE void cuda_try(Status status, CallSite site = {}) {
  detail::check_call<nullptr>(status, site);
}

// Calls F and checks its status. If one argument is missing, first or last, and is a pointer to
// something writable, supplies it and returns its value: `int d = cuda_try<cudaGetDevice>()`.
// Such a call is tried again, after emptying the cache, if memory runs out.
template <auto F, class A0 = detail::Absent, class A1 = detail::Absent, class A2 = detail::Absent,
          class A3 = detail::Absent, class A4 = detail::Absent, class A5 = detail::Absent,
          class A6 = detail::Absent, class A7 = detail::Absent, class A8 = detail::Absent,
          class A9 = detail::Absent, class A10 = detail::Absent, class A11 = detail::Absent,
          class A12 = detail::Absent, class A13 = detail::Absent, class A14 = detail::Absent,
          class A15 = detail::Absent>
C10_ALWAYS_INLINE auto cuda_try(A0&& a0 = {}, A1&& a1 = {}, A2&& a2 = {}, A3&& a3 = {},
                                A4&& a4 = {}, A5&& a5 = {}, A6&& a6 = {}, A7&& a7 = {},
                                A8&& a8 = {}, A9&& a9 = {}, A10&& a10 = {}, A11&& a11 = {},
                                A12&& a12 = {}, A13&& a13 = {}, A14&& a14 = {}, A15&& a15 = {},
                                CallSite site = {}) {
  return detail::try_slots<F>(site, a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14,
                              a15);
}

// Prints the report and aborts, for where an exception cannot be thrown.
template <VendorStatus Status>
C10_ALWAYS_INLINE void cuda_safe_call(Status status, CallSite site = {}) noexcept {
  if (C10_UNLIKELY(detail::failed(status))) detail::abort_call(status, site);
}

}  // namespace c10::cuda::inline sconce
