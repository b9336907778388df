// Prints the five likeliest ImageNet classes of each photograph.

#include <ATen/ATen.h>
#include <ATen/io/Safetensors.h>

#include <CLI/CLI.hpp>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "Batcher.h"
#include "ClassNames.h"
#include "Image.h"
#include "Preprocess.h"
#include "ResNet.h"

namespace classify {
namespace {

struct Options {
  std::string weights;
  std::vector<std::string> photos;
  std::string device, dtype, save;
  size_t batch = 64;
  bool plain = false;
  bool tune = false;
};

void show_progress(int64_t done, int64_t total) {
  if (isatty(STDERR_FILENO) == 0 && done < total) return;
  std::fprintf(stderr, "loading weights: %.0f of %.0f MB%c", done / 1e6, total / 1e6,
               done < total ? '\r' : '\n');
}

ResNet load_model(const Options& options, at::Device device, at::ScalarType dtype) {
  const Weights weights =
      at::io::load_safetensors(options.weights, device, {.progress = show_progress});
  try {
    return {weights, dtype, options.plain ? Form::Plain : Form::Fused};
  } catch (c10::Error& error) {
    TORCH_RETHROW(error, "while reading the model in ", options.weights);
  }
}

void print_top_five(const std::string& photo, const at::Tensor& logits) {
  TORCH_CHECK(logits.numel() == static_cast<int64_t>(kClassNames.size()), "the model has ",
              logits.numel(), " classes, not ImageNet's 1000");
  TORCH_CHECK(logits.isfinite().all().item<bool>(), "the logits for ", photo,
              " are not finite: the weights are damaged, or overflow this dtype");
  const auto [probabilities, classes] = logits.softmax(0).topk(5);
  std::printf("%s\n", photo.c_str());
  for (int64_t i = 0; i < 5; ++i) {
    std::printf("  %5.1f%%  %s\n", 100 * probabilities[i].item<double>(),
                kClassNames.at(classes[i].item<int64_t>()));
  }
}

// Whether every photograph could be read.
bool classify_all(const Options& options) {
  const at::Device device(options.device.empty() ? (at::hasCUDA() ? "cuda" : "cpu")
                                                 : options.device);
  const bool half = options.dtype.empty() ? device.is_cuda() : options.dtype == "f16";
  const at::ScalarType dtype =
      half ? at::kHalf : (options.dtype == "bf16" ? at::kBFloat16 : at::kFloat);
  at::globalContext().setBenchmarkCuDNN(options.tune);
  at::globalContext().setBenchmarkCuBLAS(options.tune);
  const ResNet model = load_model(options, device, dtype);
  std::fprintf(stderr, "running on %s in %s\n", device.str().c_str(), toString(dtype));
  const size_t capacity = std::min(options.batch, options.photos.size());
  Batcher batcher(model, static_cast<int64_t>(capacity),
                  at::TensorOptions().device(device).dtype(dtype));

  bool all_read = true;
  std::vector<at::Tensor> saved_images;
  std::vector<at::Tensor> saved_logits;
  for (auto photo = options.photos.begin(); photo != options.photos.end();) {
    std::vector<std::string> names;
    std::vector<at::Tensor> images;
    for (; photo != options.photos.end() && names.size() < capacity; ++photo) {
      try {
        images.push_back(preprocess(read_image(*photo)));
        names.push_back(*photo);
      } catch (const c10::Error& error) {
        std::fprintf(stderr, "classify: %s\n", error.msg().c_str());
        all_read = false;
      }
    }
    if (names.empty()) break;
    const at::Tensor batch = at::stack(images);
    const at::Tensor logits = batcher(batch);
    for (size_t i = 0; i < names.size(); ++i)
      print_top_five(names[i], logits[static_cast<int64_t>(i)]);
    if (options.save.empty()) continue;
    saved_images.push_back(batch);
    saved_logits.push_back(logits);
  }
  if (!saved_images.empty()) {
    at::io::save_safetensors(
        options.save, {{"images", at::cat(saved_images)}, {"logits", at::cat(saved_logits)}});
  }
  return all_read;
}

}  // namespace
}  // namespace classify

int main(int argc, char** argv) {
  classify::Options options;
  CLI::App app("Classifies photographs with a ResNet from timm or torchvision");
  app.add_option("weights", options.weights, "The model's safetensors file")->required();
  app.add_option("photos", options.photos, "PNG or JPEG files")->required();
  app.add_option("--device", options.device,
                 "cpu, cuda or cuda:N (default: a GPU if there is one)");
  app.add_option("--dtype", options.dtype, "Default: f16 on a GPU, f32 on the CPU")
      ->check(CLI::IsMember({"f16", "bf16", "f32"}));
  app.add_option("--batch", options.batch, "Photographs per batch")
      ->check(CLI::Range(1, 4096))
      ->capture_default_str();
  app.add_flag("--plain", options.plain, "Fold and fuse nothing");
  app.add_flag("--tune", options.tune,
               "Time the candidates for each layer, and keep the choice on disk");
  app.add_option("--save", options.save,
                 "Write the model's input and logits to this safetensors file");
  CLI11_PARSE(app, argc, argv);
  try {
    return classify::classify_all(options) ? 0 : 1;
  } catch (const c10::Error& error) {
    std::fprintf(stderr, "classify: %s\n", error.what());
    return 1;
  }
}
