// Attention in bf16. Under libtorch the row is its cuDNN back end, and "@flash" its other one.

#include <ATen/ATen.h>

#include <harness/Harness.h>

#include <chrono>
#include <string>

namespace {

struct Case {
  int64_t batches, heads, key_heads, queries, keys, head_size;
  bool causal = false;
  int64_t visible = 0;  ///< The keys that a mask leaves, or 0 for no mask.

  std::string name() const {
    return c10::str("attention/", batches, "x", heads, "over", key_heads, "_", queries, "x", keys,
                    "_d", head_size, causal ? "_causal" : "",
                    visible > 0 ? c10::str("_sees", visible) : "");
  }
};

struct Operands {
  explicit Operands(const Case& c) : causal(c.causal) {
    const auto options = at::device(at::kCUDA).dtype(at::kBFloat16);
    query = at::randn({c.batches, c.heads, c.queries, c.head_size}, options);
    key = at::randn({c.batches, c.key_heads, c.keys, c.head_size}, options);
    value = at::randn_like(key);
    if (c.visible > 0)
      mask = (at::arange(c.keys, at::kCUDA) < c.visible).repeat({c.batches, 1, 1, 1});
  }

  at::Tensor attend() const {
    return at::scaled_dot_product_attention(query, key, value, mask, 0, causal, std::nullopt,
                                            query.size(1) != key.size(1));
  }

  at::Tensor query, key, value;
  std::optional<at::Tensor> mask;
  bool causal;
};

template <class Body>
void add_for_each_back_end(const std::string& name, bool masked, Body body) {
  for (const bool flash : {false, true}) {
    if (flash && (masked || !BENCH_LIBTORCH)) continue;  // It takes no mask.
    bench::add_row(flash ? name + "@flash" : name, [=](bench::State& state) {
#if BENCH_LIBTORCH
      at::globalContext().setSDPUseCuDNN(!flash);
      at::globalContext().setSDPUseFlash(flash);
      at::globalContext().setSDPUseMemEfficient(false);
      at::globalContext().setSDPUseMath(false);
#endif
      body(state);
    });
  }
}

void add_case(const Case& c) {
  add_for_each_back_end(c.name(), c.visible > 0, [c](bench::State& state) {
    const Operands operands(c);
    bench::set_flops(state, (c.causal ? 2.0 : 4.0) * operands.query.numel() * c.keys);
    bench::time_device(state, [&] { return operands.attend(); });
  });
}

void time_new_lengths(bench::State& state) {
  std::vector<double> seconds;
  for (int64_t length = 101; length < 400; length += 37) {
    const Operands operands({1, 32, 8, length, length, 64, true});
    bench::detail::synchronize();
    const auto start = std::chrono::steady_clock::now();
    operands.attend();
    bench::detail::synchronize();
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  bench::report_seconds(state, bench::median(seconds));
}

[[maybe_unused]] const bool kAttentionAdded = [] {
  for (const Case& c : std::initializer_list<Case>{
           {4, 32, 8, 4096, 4096, 128, true},
           {1, 32, 8, 2048, 2048, 64, true},
           {32, 12, 12, 128, 128, 64},
           {32, 12, 12, 128, 128, 64, false, 100},
           {1, 12, 12, 128, 128, 64},
           {1, 12, 12, 384, 384, 64},
           {64, 12, 12, 197, 197, 64},
           {2, 16, 16, 1500, 1500, 80},
           {1, 8, 4, 3000, 3000, 256, true},
           {1, 32, 8, 1, 1024, 64},
           {16, 32, 8, 1, 8192, 128},
           {16, 32, 8, 1, 8192, 128, false, 1024},
           {4, 28, 4, 5, 20000, 128},
       }) {
    add_case(c);
  }
  add_for_each_back_end("attention/new_length", false, time_new_lengths);
  return true;
}();

}  // namespace
