#pragma once

#include <ATen/io/internal/File.h>

namespace at::inline sconce::io {

void refuse_json(const InputFile& file);

/// Names what the file is if that is one of the things that people get in place of a checkpoint.
/// JSON passes. `remedy` is for another kind of model file.
void refuse_other_formats(const InputFile& file,
                          std::string_view remedy = "convert the checkpoint to safetensors");

}  // namespace at::inline sconce::io
