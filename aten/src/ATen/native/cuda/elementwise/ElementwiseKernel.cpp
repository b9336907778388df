#include <ATen/cuda/ElementwiseKernel.h>

#include <ATen/cuda/jit/DiskHeaders.h>
#include <ATen/native/common/RunAsOp.h>
#include <ATen/native/cuda/elementwise/Elementwise.h>
#include <ATen/native/elementwise/Elementwise.h>
#include <c10/util/internal/Checksum.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <mutex>

namespace at::cuda::inline sconce {
namespace {

using native::cuda::CustomElementwise;

bool is_identifier(std::string_view name) {
  const auto is_letter = [](unsigned char c) {
    return c == '_' || (c < 0x80 && std::isalnum(c) != 0);
  };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, is_letter);
}

}  // namespace

struct ElementwiseKernel::State {
  std::string source;
  std::string name;
  std::optional<int> outputs_by_reference;
  std::mutex mutex = {};
  std::map<std::pair<size_t, size_t>, CustomElementwise> by_arity = {};

  size_t outputs() const { return outputs_by_reference.value_or(1); }

  const CustomElementwise& kernel(size_t inputs, size_t scalars) {
    const std::scoped_lock lock(mutex);
    const auto found = by_arity.find({inputs, scalars});
    if (found != by_arity.end()) return found->second;
    return by_arity.try_emplace({inputs, scalars}, body(inputs, scalars)).first->second;
  }

  native::cuda::ElementwiseBody body(size_t inputs, size_t scalars) const {
    std::vector<std::string> arguments;
    for (size_t i = 0; i < inputs + scalars; ++i) {
      const size_t slot = outputs() + i;
      arguments.push_back(i < inputs ? fmt::format("math::cast<T>(math::cast<X0>(x{}))", slot)
                                     : fmt::format("x{}", slot));
    }
    std::string statements = "using T = math::opmath_t<X0>;\n";
    std::string stores;
    for (size_t i = 0; i < outputs(); ++i) {
      stores += native::cuda::store_statement(i, fmt::format("y{}", i));
      if (!outputs_by_reference) continue;
      statements += fmt::format("T y{}{{}};\n", i);
      arguments.push_back(fmt::format("y{}", i));
    }
    statements +=
        fmt::format("{}::{}<T>({});\n", outputs_by_reference ? "" : "const auto y0 = ", name,
                    fmt::join(arguments, ", "));
    // Equal bodies share their kernels, so a body must change with the headers that it includes.
    const std::string headers = jit::find_disk_headers({source, name}).version;
    if (!headers.empty())
      statements += fmt::format("// headers {:x}\n", c10::detail::checksum(headers));
    const bool asserts = source.find("SCONCE_KERNEL_CHECK") != std::string::npos ||
                         source.find("CUDA_KERNEL_ASSERT2") != std::string::npos;
    return {"user_" + name, statements + stores, outputs(), asserts, {{name + ".cu", source}}};
  }
};

ElementwiseKernel::ElementwiseKernel(std::string source, const std::string& name,
                                     std::optional<int> outputs)
    : state_(new State{std::move(source), name, outputs}) {
  TORCH_CHECK_VALUE(is_identifier(name), "'", name, "' is not the name of a function");
  TORCH_CHECK_VALUE(outputs.value_or(1) > 0 && state_->outputs() < native::cuda::kDescribedOperands,
                    "a kernel has from 1 to ", native::cuda::kDescribedOperands - 1,
                    " outputs, not ", *outputs);
}

std::vector<Tensor> ElementwiseKernel::operator()(TensorList inputs, ArrayRef<Scalar> scalars,
                                                  CallSite site) const {
  SmallVector<const Tensor*, 8> tensors;
  for (const Tensor& input : inputs) tensors.push_back(&input);
  return native::run_as_op("ElementwiseKernel", site, tensors, [&] {
    TORCH_CHECK(native::elementwise_recorder == nullptr, state_->name, " cannot be fused");
    TORCH_CHECK(std::ranges::any_of(inputs, &Tensor::is_cuda), state_->name,
                " needs an input on CUDA");
    SmallVector<native::Operand, 8> operands(inputs.begin(), inputs.end());
    const ScalarType dtype = native::promoted_type(operands);
    for (const Scalar& scalar : scalars) {
      operands.push_back(native::parameter(native::narrowed_for(dtype, scalar)));
    }
    const SmallVector<ScalarType> dtypes(state_->outputs(), dtype);
    return TensorList(state_->kernel(inputs.size(), scalars.size())(operands, dtypes)).vec();
  });
}

}  // namespace at::cuda::inline sconce
