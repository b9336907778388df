// Continues many prompts at once. See docs/generate.md.

#include <ATen/Context.h>

#include <CLI/CLI.hpp>

#include <iostream>

#include "JsonLines.h"

int main(int argc, char** argv) try {
  CLI::App app(
      "Continues prompts, given as a line of JSON each, with a model that export_decoder.py "
      "saves.");
  std::string model;
  std::string device = at::hasCUDA() ? "cuda" : "cpu";
  int64_t slots = 16;
  int64_t context = 1024;
  int64_t chunk = 256;
  bool deterministic = true;
  std::string quantize = "no";
  const std::map<std::string, at::Quantize> formats{
      {"no", at::Quantize::No}, {"int8", at::Quantize::Int8}, {"int4", at::Quantize::Int4}};
  app.option_defaults()->always_capture_default();
  app.add_option("MODEL", model, "Such as smollm.pt2")->required();
  app.add_option("--device", device);
  app.add_option("--slots", slots, "The requests that run at once")->check(CLI::Range(1, 4096));
  app.add_option("--context", context, "The positions in a slot")->check(CLI::Range(1, 1 << 24));
  app.add_option("--chunk", chunk, "The most tokens of a prompt in one call")
      ->check(CLI::Range(1, 1 << 24));
  app.add_option("--quantize", quantize, "What to round the weights to")
      ->check(CLI::IsMember(formats));
  app.add_flag("!--no-deterministic", deterministic,
               "Do not wait for kernels to compile, though rounding may then change a token");
  CLI11_PARSE(app, argc, argv);

  at::globalContext().setDeterministicAlgorithms(deterministic);
  const at::ProgramOptions options{.device = at::Device(device), .quantize = formats.at(quantize)};
  generate::Batcher batcher({at::Program::load(model, options), slots, context}, chunk);
  std::ios::sync_with_stdio(false);  // Or std::cin cannot tell whether a line is waiting.
  generate::serve_lines(batcher, std::cin, std::cout);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
