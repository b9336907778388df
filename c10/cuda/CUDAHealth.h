#pragma once

#include <c10/cuda/CUDAErrors.h>

namespace c10::cuda::inline sconce {

class Health {
 public:
  explicit Health(const CUDAFatalError* first_error) noexcept : first_error_(first_error) {}

  bool ok() const noexcept { return first_error_ == nullptr; }
  explicit operator bool() const noexcept { return ok(); }
  // The first fatal error, which lives as long as the process; null while all is well.
  const CUDAFatalError* error() const noexcept { return first_error_; }

 private:
  const CUDAFatalError* first_error_;
};

// Whether any check has found the context lost. One load: it calls no device.
C10_API Health health() noexcept;

namespace detail {

// Forgets a fatal error if the driver says that the context is alive, as after an injected fault.
C10_API void forget_false_alarm() noexcept;

}  // namespace detail
}  // namespace c10::cuda::inline sconce
