// The operators that the programs "custom" and "nested" call. This file is also a library for
// `sconce --load`.

#include <ATen/Functions.h>
#include <torch/library.h>

TORCH_LIBRARY_FRAGMENT(sconce_test, library) {
  library.def("bump(Tensor(a!) x, float by) -> ()",
              [](const at::Tensor& x, double by) { x.add_(by); });
  library.def("weigh(Tensor[][] groups, str[] names, (int, int) line) -> Tensor",
              [](const std::vector<std::vector<at::Tensor>>& groups,
                 const std::vector<std::string>& names, std::tuple<int64_t, int64_t> line) {
                at::Tensor sum = groups[0][0] * std::get<0>(line) + std::get<1>(line);
                for (size_t i = 0; i < names.size(); ++i)
                  sum += at::stack(groups[i]).sum(0) * std::ssize(names[i]);
                return sum;
              });
}
