#pragma once

// Nothing records gradients, so the guards that switch that off have nothing to do.
namespace c10::inline sconce {

struct [[maybe_unused]] InferenceMode {
  explicit InferenceMode(bool /*enabled*/ = true) {}
};

struct [[maybe_unused]] NoGradGuard {};

}  // namespace c10::inline sconce
