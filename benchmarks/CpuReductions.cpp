#include <ATen/ATen.h>

#include <harness/Harness.h>

namespace {

using at::Tensor;

template <class Op>
bool add_rows(const std::string& name, Op op) {
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16}) {
    const char* suffix = dtype == at::kFloat ? "_f32" : "_bf16";
    bench::add_row(c10::str("cpu/", name, suffix), [=](bench::State& state) {
      const Tensor x = at::randn({2048, 2048}, dtype);
      bench::time_threads(state, [&] { return op(x); });
    });
  }
  return true;
}

[[maybe_unused]] const bool kAdded =
    add_rows("sum_all", [](const Tensor& x) { return x.sum(); }) &&
    add_rows("sum_rows", [](const Tensor& x) { return x.sum(1); }) &&
    add_rows("sum_rows_of_64", [](const Tensor& x) { return x.view({-1, 64}).sum(1); }) &&
    add_rows("sum_columns", [](const Tensor& x) { return x.sum(0); }) &&
    add_rows("amax_rows", [](const Tensor& x) { return x.amax(1); }) &&
    add_rows("argmax_rows", [](const Tensor& x) { return x.argmax(1); }) &&
    add_rows("var_rows", [](const Tensor& x) { return x.var(at::IntArrayRef{1}); }) &&
    add_rows("softmax", [](const Tensor& x) { return x.softmax(1); }) &&
    add_rows("layer_norm", [](const Tensor& x) { return at::layer_norm(x, 2048, x[0], x[1]); });

}  // namespace
