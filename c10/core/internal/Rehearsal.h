#pragma once

// A rehearsal runs ops on Meta tensors to learn which kernels the GPU will need. Each problem goes
// to the CUDA back end, which starts compiling what it would launch, and gets no further.

#include <c10/macros/Macros.h>

namespace c10::detail::inline sconce {

/// For the rest of this thread's life. It must not have launched anything, or it would find those
/// kernels at hand. Its Meta tensors get addresses, so that a back end can tell them from absent
/// ones; no memory lies there.
C10_API void begin_rehearsal() noexcept;
C10_API bool is_rehearsing() noexcept;

/// Thrown for a kernel that its caller does not wait for. It never reaches a user.
struct StillCompiling {};

}  // namespace c10::detail::inline sconce
