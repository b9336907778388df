// A view or a file can put any byte in a Bool tensor.

#include <support/Differential.h>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(BoolBytes);

TEST_P(BoolBytes, AllButZeroAreTrue) {
  const Tensor bytes =
      at::tensor({255, 0, 2, 1, 128, 0, 4}, on(at::kByte)).repeat(1024).view({64, 112});
  const Tensor odd = bytes.view(at::kBool);
  const Tensor plain = bytes != 0;
  const Tensor index = at::arange(64, on(at::kLong)) % 32;
  const std::function<Tensor(const Tensor&)> ops[] = {
      [](const Tensor& x) { return x.to(at::kLong); },
      [](const Tensor& x) {
        return x.t().to(at::kHalf, false, false, at::MemoryFormat::Contiguous);
      },
      [](const Tensor& x) { return x * 3; },
      [](const Tensor& x) { return x * x.flip(1); },
      [](const Tensor& x) { return ~x; },
      [](const Tensor& x) { return x.slice(1, 1) ^ x.slice(1, 0, -1); },
      [](const Tensor& x) { return x == x[0][2]; },
      [](const Tensor& x) { return x == x[0][2].cpu(); },
      [](const Tensor& x) { return at::where(x, 5, 7); },
      [](const Tensor& x) { return x.sum(); },
      [](const Tensor& x) { return x.sum(0); },
      [](const Tensor& x) { return x.flatten().slice(0, 2, 999, 2).sum(); },
      [](const Tensor& x) { return x.slice(1, 2, 5).prod(1); },
      [](const Tensor& x) { return x.slice(1, 2, 5).all(1); },
      [](const Tensor& x) { return x.mean(1, false, at::kFloat); },
      [](const Tensor& x) { return std::get<1>(x.slice(1, 1).max(1)); },
      [](const Tensor& x) { return x.cumsum(1); },
      [](const Tensor& x) { return x.argsort(); },
      [](const Tensor& x) { return x.nonzero(); },
      [](const Tensor& x) { return at::scalar_tensor(x[0][0].item<int>()); },
      [&](const Tensor& x) { return x.index_select(0, index); },
      [&](const Tensor& x) { return at::zeros_like(x).index_add_(0, index, x); },
      [&](const Tensor& x) {
        return x.scatter(0, index.unsqueeze(1).expand_as(x), x.flip(1), "multiply");
      }};
  for (const auto& op : ops) {
    EXPECT_TRUE(same(op(odd).to(at::kDouble), op(plain).to(at::kDouble))) << "op " << &op - ops;
  }
  EXPECT_EQ(odd.sum().item<int>(), 5 * 1024);
}

}  // namespace
}  // namespace sconce_test
