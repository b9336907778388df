#pragma once

// The types of PyTorch's stable C ABI, and how its functions report a failure.

#include <ATen/core/Tensor.h>

#include <memory>

#define SCONCE_ABI extern "C" C10_API

using AOTITorchError = int32_t;
using StableIValue = uint64_t;

// An extension holds pointers to these, and gives each back to be deleted.
struct AtenTensorOpaque {
  at::Tensor tensor;
};
struct StableListOpaque {
  std::vector<StableIValue> items;
};
struct StringOpaque {
  std::string text;
};
using AtenTensorHandle = AtenTensorOpaque*;

namespace torch::inline sconce::stable_abi {

/// Keeps the exception in flight as this thread's last failure.
void keep_failure() noexcept;
const char* last_failure_text() noexcept;

/// The body of a C function.
template <class Body>
AOTITorchError status_of(const Body& body) noexcept {
  try {
    body();
    return 0;
  } catch (...) {
    keep_failure();
    return 1;
  }
}

void forget_failure() noexcept;
void rethrow_cause_of(const std::exception& report);

/// Runs an extension's code. That turns a bad status into an exception of its own, which is turned
/// back here into Sconce's, with its class and its rows.
template <class Body>
void call_extension(const Body& body) {
  forget_failure();
  try {
    body();
  } catch (const std::exception& report) {
    rethrow_cause_of(report);
    throw;
  }
}

inline AtenTensorHandle handle_of(at::Tensor tensor) {
  return new AtenTensorOpaque{std::move(tensor)};
}

inline const at::Tensor& tensor_of(AtenTensorHandle handle) {
  TORCH_CHECK(handle != nullptr, "a tensor's handle is null");
  return handle->tensor;
}

inline at::IntArrayRef list_of(const int64_t* items, int64_t count) {
  TORCH_CHECK(count == 0 || (count > 0 && items != nullptr), "a list of ", count, " integers at ",
              items, " cannot be read");
  return {items, static_cast<size_t>(count)};
}

// Each throws for a number that Sconce has no use for.
at::ScalarType dtype_of(int32_t number);
at::Device device_of(int32_t type, int32_t index);
void check_layout(int32_t number);

}  // namespace torch::inline sconce::stable_abi
