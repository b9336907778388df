#pragma once

#include <c10/macros/Macros.h>
#include <c10/util/CallSite.h>
#include <c10/util/StringUtil.h>
#include <c10/util/Warning.h>

#include <exception>
#include <string>
#include <vector>

namespace c10::inline sconce {

class C10_API Error : public std::exception {
 public:
  /// what() names the op in progress and the user's line or, outside an op, `location`.
  Error(SourceLocation location, std::string message);
  /// what() is `message` as it stands.
  explicit Error(std::string message);

  const char* what() const noexcept override { return what_.c_str(); }
  const char* what_without_backtrace() const noexcept { return what(); }
  const std::string& msg() const noexcept { return message_; }
  const std::vector<std::string>& context() const noexcept { return context_; }

  /// Appends a line to what().
  void add_context(std::string line);

 private:
  std::string message_;
  std::vector<std::string> context_;
  std::string what_;
};

class C10_API IndexError : public Error {
 public:
  using Error::Error;
  IndexError(Error error, std::vector<int64_t> rows)
      : Error(std::move(error)), rows_(std::move(rows)) {}

 private:
  friend std::vector<int64_t> failed_rows(const std::exception& error);

  std::vector<int64_t> rows_;
};

/// Every position along the indices' first dimension that held a bad value, in order. Empty for an
/// error that no index tensor caused.
inline std::vector<int64_t> failed_rows(const std::exception& error) {
  const auto* const index_error = dynamic_cast<const IndexError*>(&error);
  return index_error != nullptr ? index_error->rows_ : std::vector<int64_t>();
}

class C10_API ValueError : public Error {
  using Error::Error;
};
class C10_API TypeError : public Error {
  using Error::Error;
};
class C10_API NotImplementedError : public Error {
  using Error::Error;
};
class C10_API OutOfMemoryError : public Error {
  using Error::Error;
};

class C10_API DistError : public Error {
  using Error::Error;
};
class C10_API DistBackendError : public DistError {
  using DistError::DistError;
};
class C10_API DistStoreError : public DistError {
  using DistError::DistError;
};

class C10_API AcceleratorError : public Error {
 public:
  AcceleratorError(SourceLocation location, int32_t code, std::string message)
      : Error(location, std::move(message)), code_(code) {}
  AcceleratorError(int32_t code, std::string message) : Error(std::move(message)), code_(code) {}

  int32_t get_error_code() const noexcept { return code_; }

 private:
  int32_t code_;
};

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

template <class Exception, class... Parts>
[[noreturn]] SCONCE_COLD void fail(SourceLocation location, const char* fallback,
                                   const Parts&... parts) {
  throw Exception(location, sizeof...(Parts) == 0 ? fallback : str(parts...));
}

}  // namespace c10::detail::inline sconce

#define C10_THROW_ERROR(Type, message) ::c10::detail::fail<::c10::Type>(SCONCE_HERE, "", message)

// An `if` with braces, as in PyTorch, whose users sometimes leave out the semicolon.
#define TORCH_CHECK_WITH(Type, condition, ...)                                         \
  if (C10_UNLIKELY(!(condition))) {                                                    \
    ::c10::detail::fail<::c10::Type>(                                                  \
        SCONCE_HERE, "expected " #condition " to be true" __VA_OPT__(, ) __VA_ARGS__); \
  }

#define TORCH_CHECK(...) TORCH_CHECK_WITH(Error, __VA_ARGS__)
#define TORCH_CHECK_INDEX(...) TORCH_CHECK_WITH(IndexError, __VA_ARGS__)
#define TORCH_CHECK_VALUE(...) TORCH_CHECK_WITH(ValueError, __VA_ARGS__)
#define TORCH_CHECK_TYPE(...) TORCH_CHECK_WITH(TypeError, __VA_ARGS__)
#define TORCH_CHECK_NOT_IMPLEMENTED(...) TORCH_CHECK_WITH(NotImplementedError, __VA_ARGS__)

#define TORCH_INTERNAL_ASSERT(condition, ...)                                    \
  TORCH_CHECK(condition, "internal assertion " #condition " failed at " __FILE__ \
                         ":" C10_STRINGIZE(__LINE__) __VA_OPT__(": ", ) __VA_ARGS__)

#ifdef NDEBUG
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) \
  while (false) TORCH_INTERNAL_ASSERT(__VA_ARGS__)
#else
#define TORCH_INTERNAL_ASSERT_DEBUG_ONLY(...) TORCH_INTERNAL_ASSERT(__VA_ARGS__)
#endif

#define AT_ERROR(...) ::c10::detail::fail<::c10::Error>(SCONCE_HERE, "", __VA_ARGS__)
#define AT_ASSERT(...)                  \
  do {                                  \
    TORCH_INTERNAL_ASSERT(__VA_ARGS__); \
  } while (false)
#define AT_ASSERTM(...) AT_ASSERT(__VA_ARGS__)

#define TORCH_RETHROW(error, ...)                 \
  do {                                            \
    (error).add_context(::c10::str(__VA_ARGS__)); \
    throw;                                        \
  } while (false)
