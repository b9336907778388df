#include <ATen/Context.h>

namespace at::inline sconce {

void Context::alertNotDeterministic(std::string_view caller) const {
  if (!deterministicAlgorithms()) return;
  const std::string message =
      c10::str(caller, " is not deterministic, but setDeterministicAlgorithms is on");
  TORCH_CHECK(deterministicAlgorithmsWarnOnly(), message);
  TORCH_WARN(message);
}

Context& globalContext() noexcept {
  static constinit Context context;
  return context;
}

}  // namespace at::inline sconce
