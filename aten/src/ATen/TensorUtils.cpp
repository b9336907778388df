#include <ATen/TensorUtils.h>

namespace at::inline sconce {
namespace {

std::string label(CheckedFrom function, const TensorArg& argument) {
  return str("argument #", argument.pos, " '", argument.name, "' of ", function);
}

template <class Property>
void check_all_same(CheckedFrom function, ArrayRef<TensorArg> arguments, Property property) {
  const TensorArg* first = nullptr;
  for (const TensorArg& argument : arguments) {
    if (!argument->defined()) continue;
    if (first == nullptr) first = &argument;
    TORCH_CHECK(property(*argument) == property(**first), label(function, argument), " is ",
                property(*argument), ", but '", first->name, "' is ", property(**first));
  }
}

}  // namespace

void checkAllSameType(CheckedFrom function, ArrayRef<TensorArg> arguments) {
  check_all_same(function, arguments, [](const Tensor& tensor) { return tensor.type(); });
}

void checkAllSameGPU(CheckedFrom function, ArrayRef<TensorArg> arguments) {
  for (const TensorArg& argument : arguments) {
    TORCH_CHECK(!argument->is_cpu(), label(function, argument), " is on the CPU, not on a GPU");
  }
  check_all_same(function, arguments, [](const Tensor& tensor) { return tensor.device(); });
}

void checkContiguous(CheckedFrom function, const TensorArg& argument) {
  TORCH_CHECK(argument->is_contiguous(), label(function, argument), " is not contiguous: sizes ",
              argument->sizes(), ", strides ", argument->strides());
}

void checkDim(CheckedFrom function, const TensorArg& argument, int64_t rank) {
  TORCH_CHECK(argument->dim() == rank, label(function, argument), " must have ", rank,
              " dimensions, but its sizes are ", argument->sizes());
}

void checkScalarType(CheckedFrom function, const TensorArg& argument, ScalarType dtype) {
  TORCH_CHECK(argument->scalar_type() == dtype, label(function, argument), " must be ", dtype,
              ", not ", argument->scalar_type());
}

}  // namespace at::inline sconce
