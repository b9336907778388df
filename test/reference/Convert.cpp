// What the scripts in this folder ask of Sconce. Each command reads IN and writes OUT.

#include <ATen/ATen.h>
#include <ATen/io/Safetensors.h>

#include <cstdio>

#include "Preprocess.h"

int main(int argc, char** argv) try {
  TORCH_CHECK(argc == 4, "usage: convert copy|shard|double|photo IN OUT");
  const std::string command = argv[1];
  const std::string in = argv[2];
  const std::string out = argv[3];
  if (command == "photo") {
    at::io::save_safetensors(out, {{"photo", classify::preprocess(classify::read_image(in))}});
    return 0;
  }
  at::io::TensorMap tensors = at::io::load_safetensors(in);
  const at::io::Metadata metadata = at::io::load_safetensors_metadata(in);
  if (command == "double") {
    for (auto& [name, tensor] : tensors) tensor = tensor.to(at::kDouble);
  }
  if (command == "shard") {
    at::io::save_sharded_safetensors(out, tensors, 100, metadata);
  } else {
    at::io::save_safetensors(out, tensors, metadata);
  }
} catch (const c10::Error& error) {
  std::puts(error.what());
  return 1;
}
