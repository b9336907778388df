// An operator that knows only PyTorch's stable headers, so that one binary serves both libraries.

#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

namespace {

using torch::stable::Tensor;

// Along each row: out[i] = x[i] + decay * out[i - 1].
Tensor running_sum(const Tensor& x, std::optional<double> decay) {
  STD_TORCH_CHECK(x.dim() == 2, "x needs 2 dimensions, but has ", x.dim());
  const Tensor out = torch::stable::clone(torch::stable::contiguous(x));
  float* const data = out.mutable_data_ptr<float>();
  const int64_t length = x.size(1);
  const auto factor = static_cast<float>(decay.value_or(1));
  torch::stable::parallel_for(0, x.size(0), 1, [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) {
      float* const line = data + row * length;
      for (int64_t i = 1; i < length; ++i) line[i] += factor * line[i - 1];
    }
  });
  return out;
}

}  // namespace

STABLE_TORCH_LIBRARY(example, m) { m.def("running_sum(Tensor x, float? decay=None) -> Tensor"); }
STABLE_TORCH_LIBRARY_IMPL(example, CPU, m) { m.impl("running_sum", TORCH_BOX(&running_sum)); }
