// A user's own back end, in host memory: two factories, a copy, and a fallback for all the rest.

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <torch/library.h>

#include <support/Throws.h>

namespace {

using at::Tensor;
constexpr at::Device kMine(at::kPrivateUse1, 0);

struct MyAllocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    void* data = std::malloc(bytes);
    return {data, data, std::free, kMine};
  }
} allocator;

Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides,
                     std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
                     std::optional<at::Device>, std::optional<bool>) {
  return at::detail::empty_strided_generic(sizes, strides, &allocator,
                                           c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                           dtype.value_or(at::kFloat));
}

Tensor on_host(const Tensor& x) {
  return at::from_blob(x.data_ptr(), x.sizes(), x.strides(), x.dtype());
}

Tensor copy_from(const Tensor& from, const Tensor& to, bool /*non_blocking*/) {
  on_host(to).copy_(on_host(from));
  return to;
}

void run_on_cpu(const c10::OperatorHandle& op, c10::Stack* stack) {
  for (c10::IValue& value : *stack) {
    if (value.isTensor()) value = value.toTensor().cpu();
  }
  op.callBoxed(stack);
  stack->back() = stack->back().toTensor().to(kMine);
}

class Backend : public testing::Test {
 protected:
  void SetUp() override {
    kernels_.impl("empty_strided", &empty_strided);
    kernels_.impl("_copy_from", &copy_from);
  }

 private:
  torch::Library kernels_ = MAKE_TORCH_LIBRARY_IMPL(aten, PrivateUse1);
};

TEST_F(Backend, GetsCopiesAndViewsFromTwoKernels) {
  const Tensor values = at::arange(6).view({2, 3});
  const Tensor mine = values.to(kMine);
  EXPECT_EQ(mine.device(), kMine);
  EXPECT_TRUE(mine.t().contiguous()[1].cpu().equal(values.select(1, 1)));
}

TEST_F(Backend, AMissingKernelIsNamedUntilAFallbackServesIt) {
  const Tensor x = at::full({2, 2}, 3.0).to(kMine);
  EXPECT_ERROR(c10::NotImplementedError, x.mm(x), "aten::mm", "PrivateUse1", "CPU");
  torch::Library fallback = MAKE_TORCH_LIBRARY_IMPL(_, PrivateUse1);
  fallback.fallback(torch::CppFunction::makeFromBoxedFunction<&run_on_cpu>());
  const Tensor result = x.mm(x) + x;
  EXPECT_EQ(result.device(), kMine);
  EXPECT_TRUE(result.cpu().equal(at::full({2, 2}, 21.0)));
}

}  // namespace
