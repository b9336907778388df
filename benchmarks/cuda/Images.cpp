#include <ATen/ATen.h>

#include <harness/Harness.h>

namespace {

using at::Tensor;
using Sizes = std::vector<int64_t>;

Tensor random(const Sizes& sizes, bool channels_last) {
  Tensor x = at::randn(sizes, at::device(at::kCUDA).dtype(at::kHalf));
  if (!channels_last) return x;
  return x.contiguous(x.dim() == 4 ? at::MemoryFormat::ChannelsLast
                                   : at::MemoryFormat::ChannelsLast3d);
}

template <class Op>
void time_against_copy(bench::State& state, size_t bytes_read, const Op& op) {
  bench::set_bytes(state, static_cast<int64_t>(bytes_read + op().nbytes()));
  bench::set_floor(state, "memory/copy");
  bench::time_device(state, op);
}

void add_image_rows(bool channels_last) {
  const std::string suffix = channels_last ? "_channels_last" : "";
  const auto add = [&](const std::string& name, const Sizes& sizes, Tensor (*op)(const Tensor&)) {
    bench::add_row("image/" + name + suffix, [=](bench::State& state) {
      const Tensor x = random(sizes, channels_last);
      time_against_copy(state, x.nbytes(), [&] { return op(x); });
    });
  };
  const Sizes maps{32, 256, 64, 64};
  const Sizes volumes{8, 64, 32, 64, 64};
  add("nearest", maps, [](const Tensor& x) { return at::upsample_nearest2d(x, {128, 128}); });
  add("bilinear", maps,
      [](const Tensor& x) { return at::upsample_bilinear2d(x, {128, 128}, false); });
  add("bilinear_odd", maps,
      [](const Tensor& x) { return at::upsample_bilinear2d(x, {127, 127}, true); });
  add("bicubic", maps,
      [](const Tensor& x) { return at::upsample_bicubic2d(x, {128, 128}, false); });
  add("trilinear", {4, 64, 16, 64, 64},
      [](const Tensor& x) { return at::upsample_trilinear3d(x, {32, 128, 128}, false); });
  add("antialias", {16, 3, 1080, 1920},
      [](const Tensor& x) { return at::_upsample_bilinear2d_aa(x, {224, 224}, false); });
  add("max_pool3d", volumes, [](const Tensor& x) { return at::max_pool3d(x, 2); });
  add("avg_pool3d", volumes, [](const Tensor& x) { return at::avg_pool3d(x, 2); });

  bench::add_row("image/grid_sampler" + suffix, [=](bench::State& state) {
    const Tensor x = random({32, 128, 128, 128}, channels_last);
    const Tensor theta = at::tensor({1., 0.05, 0., -0.05, 1., 0.}).to(x.options()).view({1, 2, 3});
    const Tensor grid = at::affine_grid_generator(theta.expand({32, 2, 3}), x.sizes(), false);
    time_against_copy(state, x.nbytes() + grid.nbytes(),
                      [&] { return at::grid_sampler(x, grid, 0, 0, false); });
  });
}

[[maybe_unused]] const bool kAdded = (add_image_rows(false), add_image_rows(true), true);

}  // namespace
