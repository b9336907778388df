#include <ATen/Context.h>

namespace at::inline sconce {

Context& globalContext() noexcept {
  static constinit Context context;
  return context;
}

}  // namespace at::inline sconce
