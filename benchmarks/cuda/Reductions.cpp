#include <ATen/ATen.h>

#include <harness/Harness.h>

namespace {

using at::Tensor;
using Sizes = std::vector<int64_t>;

constexpr int64_t kSide = 8192;

Tensor random(at::IntArrayRef sizes, at::ScalarType dtype = at::kBFloat16) {
  return at::randn(sizes, at::device(at::kCUDA).dtype(dtype));
}

Tensor channels_last(const Tensor& x) { return x.contiguous(at::MemoryFormat::ChannelsLast); }

template <class Op>
void time_against_copy(bench::State& state, const Tensor& x, const Op& op) {
  bench::set_bytes(state, static_cast<int64_t>(x.nbytes() + op(x).nbytes()));
  bench::set_floor(state, "memory/copy");
  bench::time_device(state, [&] { return op(x); });
}

/// `op` takes a matrix, and a row's worth of weights and of biases.
template <class Op>
bool add_matrix_rows(const std::string& name, Op op) {
  const auto add = [&](const std::string& row, const Sizes& sizes, at::ScalarType dtype) {
    bench::add_row(row, [=](bench::State& state) {
      const Tensor weight = random(sizes[1], dtype);
      const Tensor bias = random(sizes[1], dtype);
      time_against_copy(state, random(sizes, dtype),
                        [&](const Tensor& x) { return op(x, weight, bias); });
    });
  };
  add("memory/" + name, {kSide, kSide}, at::kBFloat16);
  add("shapes/" + name + "_f32", {kSide, kSide}, at::kFloat);
  for (const Sizes& sizes : {Sizes{671'088, 100}, {672, 100'000}, {kSide - 1, kSide + 1}}) {
    add(c10::str("shapes/", name, "_", sizes[0], "x", sizes[1]), sizes, at::kBFloat16);
  }
  return true;
}

[[maybe_unused]] const bool kAdded =
    add_matrix_rows("sum_rows", [](const Tensor& x, auto&...) { return x.sum(1); }) &&
    add_matrix_rows("sum_columns", [](const Tensor& x, auto&...) { return x.sum(0); }) &&
    add_matrix_rows("softmax", [](const Tensor& x, auto&...) { return x.softmax(1); }) &&
    add_matrix_rows("layer_norm", [](const Tensor& x, const Tensor& weight, const Tensor& bias) {
      return at::layer_norm(x, x.size(1), weight, bias);
    });

Tensor max_pool(const Tensor& x) { return at::max_pool2d(x, 3, 2, 1); }

BENCH_ROW("memory/max_pool2d") {
  time_against_copy(state, channels_last(random({64, 256, 56, 56}, at::kHalf)), max_pool);
}

BENCH_ROW("shapes/max_pool2d_64x72x111x113") {
  time_against_copy(state, channels_last(random({64, 72, 111, 113}, at::kHalf)), max_pool);
}

BENCH_ROW("shapes/max_pool2d_channels_first_f32") {
  time_against_copy(state, random({64, 256, 56, 56}, at::kFloat), max_pool);
}

BENCH_ROW("reduce/batch_norm") {
  const Tensor each = random(256, at::kHalf).abs();
  time_against_copy(state, channels_last(random({64, 256, 56, 56}, at::kHalf)), [&](auto& x) {
    return at::batch_norm(x, each, each, each, each, false, 0, 1e-5, true);
  });
}

BENCH_ROW("reduce/group_norm") {
  const Tensor each = random(256, at::kHalf);
  time_against_copy(state, random({64, 256, 56, 56}, at::kHalf),
                    [&](auto& x) { return at::group_norm(x, 32, each, each); });
}

BENCH_ROW("reduce/instance_norm") {
  const Tensor each = random(256, at::kHalf);
  time_against_copy(state, random({64, 256, 56, 56}, at::kHalf), [&](auto& x) {
    return at::instance_norm(x, each, each, {}, {}, true, 0, 1e-5, true);
  });
}

template <class Op>
void time_on_square(bench::State& state, const Op& op) {
  time_against_copy(state, random({kSide, kSide}), op);
}

BENCH_ROW("reduce/sum_all") {
  time_on_square(state, [](const Tensor& x) { return x.sum(); });
}
BENCH_ROW("reduce/var_rows") {
  time_on_square(state, [](const Tensor& x) { return x.var(at::IntArrayRef{1}); });
}
BENCH_ROW("reduce/vector_norm_rows") {
  time_on_square(state, [](const Tensor& x) { return at::linalg_vector_norm(x, 2, 1); });
}
BENCH_ROW("reduce/logsumexp_rows") {
  time_on_square(state, [](const Tensor& x) { return x.logsumexp(1); });
}
BENCH_ROW("reduce/native_layer_norm") {
  time_on_square(state, [](const Tensor& x) {
    return std::get<0>(at::native_layer_norm(x, kSide, {}, {}, 1e-5));
  });
}
BENCH_ROW("reduce/argmax_rows") {
  time_on_square(state, [](const Tensor& x) { return x.argmax(1); });
}
BENCH_ROW("reduce/softmax_columns") {
  time_on_square(state, [](const Tensor& x) { return x.softmax(0); });
}
BENCH_ROW("reduce/cumsum_rows") {
  time_on_square(state, [](const Tensor& x) { return x.cumsum(1); });
}
BENCH_ROW("reduce/top_5_of_64x1000") {
  const Tensor x = random({64, 1000}, at::kFloat);
  bench::time_device(state, [&] { return x.topk(5); });
}
BENCH_ROW("reduce/top_50_of_64x50257") {
  const Tensor x = random({64, 50'257}, at::kFloat);
  bench::time_device(state, [&] { return x.topk(50); });
}
BENCH_ROW("reduce/sort_64x50257") {
  const Tensor x = random({64, 50'257}, at::kFloat);
  bench::time_device(state, [&] { return x.sort(); });
}

}  // namespace
