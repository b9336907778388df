// The operator that the program "custom" calls. This file is also a library for `sconce --load`.

#include <torch/library.h>

TORCH_LIBRARY_FRAGMENT(sconce_test, library) {
  library.def("bump(Tensor(a!) x, float by) -> ()",
              [](const at::Tensor& x, double by) { x.add_(by); });
}
