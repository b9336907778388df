#pragma once

#include <ATen/core/function_schema.h>

namespace at::inline sconce::native {

/// Whether a built-in op only views, makes, copies or casts elements. The dispatcher keeps the
/// storage-only dtypes from every other op, so no kernel needs a check of its own.
bool only_moves_data(const FunctionSchema& schema);

}  // namespace at::inline sconce::native
