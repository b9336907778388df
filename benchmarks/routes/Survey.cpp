// Times the routes of each convolution that layers.py lists on standard input, for fit.py. Each has
// a bias, in f16 and channels-last.

#include <ATen/ATen.h>
#include <ATen/native/conv/ConvGeometry.h>
#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/cuda/matmul/HopperTuning.h>
#include <ATen/native/matmul/Activation.h>

#include <fmt/ranges.h>

#include <iostream>
#include <sstream>

namespace {

using namespace at::native;

at::Tensor random_image(at::IntArrayRef sizes) {
  return at::randn(sizes, at::device(at::kCUDA).dtype(at::kHalf))
      .contiguous(at::MemoryFormat::ChannelsLast);
}

void report(const std::string& layer, const cuda::Cost& cost, const std::function<void()>& run) {
  fmt::print("{},{},{:.2f},{}\n", layer, static_cast<int>(cost.model),
             cuda::time_on_device(run, 1) * 1e6, fmt::join(cost.terms, ","));
}

void time_routes(const std::string& layer, const ConvProblem& p, const at::Tensor& result) {
  const int multiprocessors = c10::cuda::device_properties().multiProcessorCount;
  const auto variants = cuda::rank_hopper_variants(cuda::hopper_layout(p).value(), multiprocessors);
  for (size_t i = 0;
       const auto& candidate : cuda::hopper_candidates(p, {.timed = true, .exhaustive = true}))
    report(layer, variants[i++].cost, [&p, run = candidate.build()] { run(p); });

  ConvProblem fused = p;
  const Expression* const rest =
      is_only(p.activation, FunctorId::Relu) ? nullptr : std::exchange(fused.activation, nullptr);
  for (const auto& engine : cuda::cudnn_candidates(fused, {})) {
    const auto run = engine.build();
    if (!run) continue;
    return report(layer, cuda::library_cost(p.shape, p.activation, multiprocessors), [&] {
      run(fused);
      activate_(result, rest);
    });
  }
}

void time_layer(const std::string& layer) {
  std::string network, activation;
  int64_t batch = 0, in = 0, out = 0, side = 0, filter = 0, stride = 0;
  TORCH_CHECK(std::istringstream(layer) >> network >> activation >> batch >> in >> out >> side >>
                  filter >> stride,
              "not a layer: ", layer);
  const at::Tensor x = random_image({batch, in, side, side});
  const at::Tensor weight = random_image({out, in, filter, filter});
  const at::Tensor bias = at::randn({out}, x.options());
  const ConvGeometry geometry(x, weight, {stride, filter / 2, 1});
  const at::Tensor result = random_image(geometry.result_sizes);
  const ConvProblem problem{.dtype = at::kHalf,
                            .shape = geometry.shape,
                            .input = x.data_ptr(),
                            .weight = weight.data_ptr(),
                            .output = result.data_ptr(),
                            .bias = bias.data_ptr(),
                            .activation = parse_activation(activation, at::kHalf)};
  time_routes(layer, problem, result);
}

}  // namespace

int main() try {
  for (std::string layer; std::getline(std::cin, layer);) time_layer(layer);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
