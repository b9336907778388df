#pragma once

#include <c10/util/CallSite.h>

namespace c10::detail::inline sconce {

/// Publishes `call` as current_op for its lifetime, unless an op is in progress already.
class OpFrame {
 public:
#ifdef SCONCE_UNCHECKED
  explicit OpFrame(const OpCall& /*call*/) noexcept : outermost_(false) {}
#else
  explicit OpFrame(const OpCall& call) noexcept : outermost_(current_op.op == nullptr) {
    if (outermost_) current_op = call;
  }
#endif
  OpFrame(const char* op, CallSite site) noexcept : OpFrame(OpCall{op, site}) {}
  OpFrame(const OpFrame&) = delete;
  OpFrame& operator=(const OpFrame&) = delete;
  ~OpFrame() {
    if (outermost_) current_op = OpCall();
  }

  bool outermost() const noexcept { return outermost_; }

 private:
  bool outermost_;
};

}  // namespace c10::detail::inline sconce
