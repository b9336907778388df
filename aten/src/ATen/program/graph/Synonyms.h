#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

namespace at::inline sconce::program {

/// PyTorch has second names for some operators, and an export keeps the one that the model used.
OperatorName usual_name_of(const OperatorName& name);

}  // namespace at::inline sconce::program
