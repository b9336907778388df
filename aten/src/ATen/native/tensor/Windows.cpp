// The tapers that signal processing multiplies a frame by.
#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Options.h>

#include <numbers>

namespace at::inline sconce::native {

Tensor hamming_window(int64_t window_length, bool periodic, double alpha, double beta,
                      SCONCE_FACTORY_PARAMETERS) {
  Tensor window = SCONCE_FACTORY_OPTIONS.allocate(window_length);
  check_floating(window.scalar_type());
  if (window_length <= 1) return window.fill_(1);
  const double step =
      2 * std::numbers::pi / static_cast<double>(window_length - (periodic ? 0 : 1));
  const Tensor angles = at::arange(window_length, window.options().dtype(kDouble)).mul_(step);
  return window.copy_(angles.cos_().mul_(-beta).add_(alpha));
}
Tensor hamming_window(int64_t window_length, bool periodic, double alpha,
                      SCONCE_FACTORY_PARAMETERS) {
  return native::hamming_window(window_length, periodic, alpha, 0.46, SCONCE_FACTORY_ARGUMENTS);
}
Tensor hamming_window(int64_t window_length, bool periodic, SCONCE_FACTORY_PARAMETERS) {
  return native::hamming_window(window_length, periodic, 0.54, SCONCE_FACTORY_ARGUMENTS);
}
Tensor hamming_window(int64_t window_length, SCONCE_FACTORY_PARAMETERS) {
  return native::hamming_window(window_length, true, SCONCE_FACTORY_ARGUMENTS);
}

Tensor hann_window(int64_t window_length, bool periodic, SCONCE_FACTORY_PARAMETERS) {
  return native::hamming_window(window_length, periodic, 0.5, 0.5, SCONCE_FACTORY_ARGUMENTS);
}
Tensor hann_window(int64_t window_length, SCONCE_FACTORY_PARAMETERS) {
  return native::hann_window(window_length, true, SCONCE_FACTORY_ARGUMENTS);
}

}  // namespace at::inline sconce::native
