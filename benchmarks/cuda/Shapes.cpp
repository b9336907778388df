#include <ATen/ATen.h>

#include <harness/Harness.h>

namespace {

at::Tensor halves(at::IntArrayRef sizes) {
  return at::randn(sizes, at::device(at::kCUDA).dtype(at::kHalf));
}

void time_padding(bench::State& state, const char* mode, at::MemoryFormat format) {
  const at::Tensor x = halves({32, 64, 224, 224}).contiguous(format);
  const auto pad = [&] { return at::pad(x, {1, 1, 1, 1}, mode); };
  bench::set_bytes(state, static_cast<int64_t>(x.nbytes() + pad().nbytes()));
  bench::set_floor(state, "memory/copy");
  bench::time_device(state, pad);
}

const bool registered = [] {
  for (const char* mode : {"constant", "reflect", "replicate", "circular"}) {
    bench::add_row(std::string("shapes/pad_") + mode, [mode](bench::State& state) {
      time_padding(state, mode, at::MemoryFormat::Contiguous);
    });
  }
  for (const int64_t count : {16, 128, 10'000}) {
    bench::add_row("shapes/cat_" + std::to_string(count) + "_rows", [count](bench::State& state) {
      const std::vector<at::Tensor> rows = halves({count, 768}).split(1);
      bench::time_latency(state, [&] { return at::cat(rows); });
    });
  }
  return true;
}();

BENCH_ROW("shapes/pad_reflect_channels_last") {
  time_padding(state, "reflect", at::MemoryFormat::ChannelsLast);
}

BENCH_ROW("shapes/cat_a_token_onto_a_cache") {
  const at::Tensor cache = halves({16, 8, 8192, 128});
  const at::Tensor token = halves({16, 1, 8, 128}).transpose(1, 2);
  bench::set_bytes(state, static_cast<int64_t>(2 * cache.nbytes()));
  bench::set_floor(state, "memory/copy");
  bench::time_device(state, [&] { return at::cat({cache, token}, 2); });
}

BENCH_ROW("shapes/multinomial_64x50257") {
  const at::Tensor weights = halves({64, 50257}).softmax(1, at::kFloat);
  bench::time_device(state, [&] { return weights.multinomial(1); });
}

}  // namespace
