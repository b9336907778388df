#pragma once

#include <ATen/core/function_schema.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native {

/// Whether a built-in op only views, makes, copies or casts elements, or is the product of 8-bit
/// floats. The dispatcher keeps the storage-only dtypes from every other op, so no kernel needs a
/// check of its own.
bool takes_stored_dtypes(const FunctionSchema& schema);

/// `dtype` itself or, if it is only stored, the signed integer of its width.
ScalarType movable_as(ScalarType dtype);

}  // namespace at::inline sconce::native
