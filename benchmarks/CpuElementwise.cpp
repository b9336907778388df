#include <ATen/ATen.h>

#include <harness/Harness.h>

namespace {

using at::Tensor;
using Op = Tensor (*)(const Tensor& x, const Tensor& y);

BENCH_ROW("host/view") {
  bench::time_host(state, [x = at::randn({32, 32})] { return x.view({16, 64}); });
}

BENCH_ROW("host/add_4_floats_cpu") {
  bench::time_host(state, [a = at::randn(4), b = at::randn(4)] { return a + b; });
}

const std::pair<std::string, Op> kOps[] = {
    {"add", [](const Tensor& x, const Tensor& y) { return x + y; }},
    {"add_row", [](const Tensor& x, const Tensor& y) { return x + y[0]; }},
    {"mul_number", [](const Tensor& x, const Tensor&) { return x * 0.3; }},
    {"exp", [](const Tensor& x, const Tensor&) { return x.exp(); }},
    {"tanh", [](const Tensor& x, const Tensor&) { return x.tanh(); }},
    {"gelu", [](const Tensor& x, const Tensor&) { return at::gelu(x); }},
    {"sigmoid", [](const Tensor& x, const Tensor&) { return x.sigmoid(); }},
    {"transpose", [](const Tensor& x, const Tensor&) { return x.t().contiguous(); }},
};

// Results this small come from the heap's free list, so that page faults do not hide the loops.
void add_row(const std::string& name, Op op, at::ScalarType dtype) {
  bench::add_row("cpu/" + name, [=](bench::State& state) {
    const Tensor x = at::randn({2000, 2000}, dtype);
    const Tensor y = x.clone();
    bench::time_threads(state, [&] { return op(x, y); });
  });
}

[[maybe_unused]] const bool kAdded = [] {
  for (const auto& [name, op] : kOps) {
    add_row(name + "_f32", op, at::kFloat);
    add_row(name + "_bf16", op, at::kBFloat16);
  }
  return true;
}();

}  // namespace
