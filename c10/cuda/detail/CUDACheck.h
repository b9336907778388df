#pragma once

// What every library's check is made of: one inline test, and one cold path behind it. The macros
// at the end take the status of any library whose header is included.

#include <c10/cuda/detail/StatusTable.h>
#include <c10/macros/Macros.h>
#include <c10/util/Exception.h>

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <type_traits>

// Static, because a copy from another shared object would reach that object's CUDA runtime.
#define C10_DETAIL_COLD_LOCAL [[gnu::cold, gnu::noinline]] static

namespace c10::cuda::inline sconce::detail {

struct CheckSite {
  const char* expression;
  const char* file;
  const char* function;
  uint32_t line;
};

// The cold path.
[[noreturn]] C10_API void raise(Diagnosis diagnosis, const CheckSite& site,
                                std::string_view context = {});
C10_API void raise_as_warning(Diagnosis diagnosis, const CheckSite& site,
                              std::string_view context) noexcept;
[[noreturn]] C10_API void raise_as_abort(Diagnosis diagnosis, const CheckSite& site) noexcept;
C10_API void dismiss(const Diagnosis& diagnosis, const CheckSite& site) noexcept;
// Hands cached device memory back to the driver, as far as that is safe at the moment.
C10_API void release_cached_memory() noexcept;

struct NoContext {
  std::string_view operator()() const noexcept { return {}; }
};

// In these the diagnosis comes first: building the context may overwrite errno.
template <class Status, class Context = NoContext>
[[noreturn]] C10_DETAIL_COLD_LOCAL void fail(Status status, const CheckSite& site,
                                             Context context = {}) {
  Diagnosis diagnosis = StatusTraits<Status>::diagnose(status);
  raise(std::move(diagnosis), site, context());
}

template <class ErrorType, class Status, class Context = NoContext>
[[noreturn]] C10_DETAIL_COLD_LOCAL void fail_with(Status status, const CheckSite& site,
                                                  Context context = {}) {
  try {
    fail(status, site, context);
  } catch (const CUDAFatalError&) {
    throw;
  } catch (const Error& error) {
    if constexpr (std::is_constructible_v<ErrorType, std::string, CUDAErrorReport>) {
      throw ErrorType(error.what(), report_of(error));
    } else if constexpr (std::is_constructible_v<ErrorType, std::string>) {
      std::throw_with_nested(ErrorType(std::string(error.what())));
    } else {
      std::throw_with_nested(ErrorType());
    }
  }
}

template <class Status, class Context = NoContext>
C10_DETAIL_COLD_LOCAL void warn(Status status, const CheckSite& site, Context context = {}) {
  Diagnosis diagnosis = StatusTraits<Status>::diagnose(status);
  raise_as_warning(std::move(diagnosis), site, context());
}

template <class Status>
C10_DETAIL_COLD_LOCAL void ignore(Status status, const CheckSite& site) {
  dismiss(StatusTraits<Status>::diagnose(status), site);
}

template <class Status>
C10_ALWAYS_INLINE bool failed([[maybe_unused]] const Status& status) noexcept {
#ifdef SCONCE_UNCHECKED
  return false;
#else
  return StatusTraits<Status>::failed(status);
#endif
}

template <class Status>
C10_ALWAYS_INLINE Status handled(Status status, const char* expression, const char* file,
                                 const char* function, uint32_t line) {
  if (C10_UNLIKELY(failed(status))) ignore(status, {expression, file, function, line});
  return status;
}

template <class Status>
C10_DETAIL_COLD_LOCAL bool worth_retrying(Status status) {
  if (!StatusTraits<Status>::is_out_of_memory(status)) return false;
  StatusTraits<Status>::diagnose(status);  // so that a successful retry leaves no last error
  release_cached_memory();
  return true;
}

template <class Call>
C10_ALWAYS_INLINE auto retry_if_out_of_memory(Call&& call) {
  auto status = call();
  if (C10_UNLIKELY(failed(status)) && worth_retrying(status)) status = call();
  return status;
}

}  // namespace c10::cuda::inline sconce::detail

#define C10_DETAIL_CHECK_AS(NAME, TEST, TYPE, ACTION, EXPR, TEXT, ...)                   \
  do {                                                                                   \
    const TYPE NAME = (EXPR);                                                            \
    if (C10_UNLIKELY(::c10::cuda::detail::TEST(NAME))) {                                 \
      ::c10::cuda::detail::ACTION(NAME, {TEXT, __FILE__, __func__, __LINE__} __VA_OPT__( \
                                            , [&] { return ::c10::str(__VA_ARGS__); })); \
    }                                                                                    \
  } while (false)

// The status gets a name of its own at each use, so that checks nest and shadow nothing.
#define C10_DETAIL_CHECK_IF(...) \
  C10_DETAIL_CHECK_AS(C10_CONCATENATE(c10_checked_status_, __COUNTER__), __VA_ARGS__)
#define C10_DETAIL_CHECK(...) C10_DETAIL_CHECK_IF(failed, __VA_ARGS__)

// Throws ERROR_TYPE, with the usual exception nested in it. A lost context stays a CUDAFatalError.
#define C10_CUDA_CHECK_WITH(ERROR_TYPE, EXPR, ...) \
  C10_DETAIL_CHECK(auto, fail_with<ERROR_TYPE>, EXPR, #EXPR __VA_OPT__(, ) __VA_ARGS__)

// Reports to the warning handler and goes on. Made for destructors: it is silent while the process
// exits, in a forked child, and about a lost context that has been reported already.
#define C10_CUDA_CHECK_WARN(EXPR, ...) \
  C10_DETAIL_CHECK(auto, warn, EXPR, #EXPR __VA_OPT__(, ) __VA_ARGS__)

// Drops a failure, so that no later check gets the blame for it.
#define C10_CUDA_IGNORE_ERROR(EXPR) C10_DETAIL_CHECK(auto, ignore, EXPR, #EXPR)

// The same, as an expression that yields the status for the caller to deal with.
#define C10_CUDA_ERROR_HANDLED(EXPR) \
  ::c10::cuda::detail::handled((EXPR), #EXPR, __FILE__, __func__, __LINE__)

// Yields the status of EXPR. If memory ran out, empties the caches and evaluates it once more.
#define C10_CUDA_RETRY_OOM(EXPR) ::c10::cuda::detail::retry_if_out_of_memory([&] { return (EXPR); })
