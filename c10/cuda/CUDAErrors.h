#pragma once

// What a failed vendor call throws.

#include <c10/macros/Macros.h>
#include <c10/util/Exception.h>

#include <cstdint>
#include <memory>
#include <string>

namespace c10::inline sconce {

// All that is known about one failure. A field that does not apply is empty.
struct CUDAErrorReport {
  std::string library;  // "CUDA runtime", "CUDA driver", "NVRTC", "cuBLAS", "cuDNN", "cuFile"...
  int32_t code = 0;     // in that library's numbering
  std::string name;     // the enumerator
  std::string text;     // what the code means
  std::string reason;   // the library's account of this very failure
  std::string context;  // the check's extra arguments

  std::string expression;
  std::string file;
  uint32_t line = 0;
  std::string function;
  int device = -1;  // -1 if the thread had none

  std::string op;         // the op in progress
  std::string operands;   // their dtypes, sizes and strides
  std::string origin;     // the line of an exported model that the op stands for
  std::string called_at;  // the line that called the op
  std::string driver_log;
  std::string remedy;

  bool fatal = false;
  std::string suspects;     // fatal only: the launches that were running
  std::string first_fault;  // fatal only: the earlier error that lost the context
};

// Any vendor failure but a lack of memory.
class C10_API CUDAError : public AcceleratorError {
 public:
  CUDAError(std::string message, CUDAErrorReport report);

  const CUDAErrorReport& report() const noexcept { return *report_; }
  const std::string& library() const noexcept { return report_->library; }
  bool is_fatal() const noexcept { return report_->fatal; }

 private:
  std::shared_ptr<const CUDAErrorReport> report_;
};

// The context is lost, whichever library noticed. Only a new process can use the GPU again.
class C10_API CUDAFatalError : public CUDAError {
 public:
  using CUDAError::CUDAError;
};

class C10_API CUDADriverError : public CUDAError {
 public:
  using CUDAError::CUDAError;
};

class C10_API NVRTCError : public CUDAError {
 public:
  using CUDAError::CUDAError;
};

class C10_API CuBLASError : public CUDAError {
 public:
  using CUDAError::CUDAError;
};

class C10_API CuDNNError : public CUDAError {
 public:
  using CUDAError::CUDAError;
};

class C10_API CuFileError : public CUDAError {
 public:
  using CUDAError::CUDAError;
};

// A lack of memory in any vendor library. The context is alive.
class C10_API CUDAOutOfMemoryError : public OutOfMemoryError {
 public:
  CUDAOutOfMemoryError(std::string message, CUDAErrorReport report);

  const CUDAErrorReport& report() const noexcept { return *report_; }

 private:
  std::shared_ptr<const CUDAErrorReport> report_;
};

// PyTorch's code catches NCCL's failures as this base, so it is no CUDAError.
class C10_API NCCLError : public DistBackendError {
 public:
  NCCLError(std::string message, CUDAErrorReport report);

  const CUDAErrorReport& report() const noexcept { return *report_; }

 private:
  std::shared_ptr<const CUDAErrorReport> report_;
};

// Of any error that a check throws.
C10_API const CUDAErrorReport& report_of(const Error& error);

// An assertion failed in a user's kernel. The device is still usable.
class C10_API DeviceAssertionError : public Error {
 public:
  using Error::Error;
};

}  // namespace c10::inline sconce
