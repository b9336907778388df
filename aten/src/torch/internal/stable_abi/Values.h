#pragma once

// Arguments and results cross the ABI as 64-bit words, which own what they point to. Only the
// schema says what a word holds.

#include <ATen/core/function_schema.h>
#include <torch/internal/stable_abi/Abi.h>

namespace torch::inline sconce::stable_abi {

/// Fills a word for each value, or throws and leaves none to free.
void pack(c10::ArrayRef<c10::Argument> types, c10::ArrayRef<c10::IValue> values,
          StableIValue* words);

/// Appends a value for each word. Frees all the words, even if it throws.
void unpack(c10::ArrayRef<c10::Argument> types, const StableIValue* words, c10::Stack& values);

}  // namespace torch::inline sconce::stable_abi
