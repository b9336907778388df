#include <ATen/ATen.h>

#include <harness/Harness.h>

namespace {

at::Tensor random_values(at::IntArrayRef sizes, at::ScalarType dtype) {
  return at::randn(sizes, at::device(at::kCUDA).dtype(dtype));
}

at::Tensor random_indices(int64_t limit, at::IntArrayRef sizes) {
  return at::randint(limit, sizes, at::device(at::kCUDA).dtype(at::kLong));
}

BENCH_ROW("index/embedding_16384_of_50257x4096") {
  const at::Tensor table = random_values({50257, 4096}, at::kBFloat16);
  const at::Tensor tokens = random_indices(50257, {8, 2048});
  bench::set_bytes(state, 2 * tokens.numel() * 4096 * table.element_size());
  bench::time_device(state, [&] { return at::embedding(table, tokens); });
}

BENCH_ROW("index/gather_along_rows_8192x4096") {
  const at::Tensor x = random_values({8192, 4096}, at::kFloat);
  const at::Tensor index = random_indices(4096, x.sizes());
  bench::set_bytes(state, static_cast<int64_t>(2 * x.nbytes() + index.nbytes()));
  bench::time_device(state, [&] { return x.gather(1, index); });
}

BENCH_ROW("index/index_add_65536_rows_of_512") {
  at::Tensor total = random_values({8192, 512}, at::kFloat);
  const at::Tensor rows = random_values({65536, 512}, at::kFloat);
  const at::Tensor index = random_indices(8192, {65536});
  bench::time_device(state, [&] { return total.index_add_(0, index, rows); });
}

BENCH_ROW("index/embedding_bag_16384_bags_of_32x128") {
  const at::Tensor table = random_values({1 << 21, 128}, at::kFloat);
  const at::Tensor index = random_indices(table.size(0), {16384 * 32});
  const at::Tensor offsets = at::arange(16384, index.options()) * 32;
  bench::set_bytes(state, (index.numel() + offsets.numel()) * 128 * table.element_size());
  bench::time_device(state, [&] { return std::get<0>(at::embedding_bag(table, index, offsets)); });
}

BENCH_ROW("index/index_copy_2048_steps_into_16x8x4096x128") {
  at::Tensor cache = random_values({16, 8, 4096, 128}, at::kBFloat16);
  const at::Tensor keys = random_values({16, 8, 2048, 128}, at::kBFloat16);
  const at::Tensor steps = at::arange(2048, cache.options().dtype(at::kLong));
  bench::set_bytes(state, static_cast<int64_t>(2 * keys.nbytes()));
  bench::time_device(state, [&] { return cache.index_copy_(2, steps, keys); });
}

BENCH_ROW("index/bucketize_16M_into_256") {
  const at::Tensor x = random_values({1 << 24}, at::kFloat);
  const at::Tensor boundaries = at::linspace(-3, 3, 255, x.options());
  bench::time_device(state, [&] { return at::bucketize(x, boundaries); });
}

BENCH_ROW("index/cross_entropy_8192x32000") {
  const at::Tensor logits = random_values({8192, 32000}, at::kBFloat16);
  const at::Tensor labels = random_indices(32000, {8192});
  bench::time_device(state, [&] { return at::cross_entropy_loss(logits, labels); });
}

BENCH_ROW("index/masked_select_16M") {
  const at::Tensor x = random_values({1 << 24}, at::kFloat);
  const at::Tensor mask = x > 0;
  bench::time_latency(state, [&] { return x.masked_select(mask); });
}

BENCH_ROW("host/index_select") {
  const at::Tensor x = random_values({32, 32}, at::kFloat);
  const at::Tensor index = random_indices(32, {32});
  bench::time_launch(state, [&] { return x.index_select(0, index); });
}

}  // namespace
