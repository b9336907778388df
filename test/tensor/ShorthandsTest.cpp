// Spellings that compile against libtorch, and must mean the same here.

#include <torch/torch.h>

#include <support/Throws.h>

#include <unordered_set>

namespace {

TEST(Shorthands, TorchTensorNestsAndTakesPythonsDtypes) {
  const at::Tensor matrix = torch::tensor({{1, 2, 3}, {4, 5, 6}});
  EXPECT_TRUE(matrix.equal(at::arange(1, 7).view({2, 3})));
  EXPECT_EQ(matrix.scalar_type(), at::kLong);
  EXPECT_EQ(torch::tensor(0.5).dim(), 0);
  EXPECT_EQ(torch::tensor({0.5}).sizes(), at::IntArrayRef{1});
  EXPECT_EQ(torch::tensor(std::vector<double>{1, 2}).scalar_type(), at::kFloat);
  EXPECT_EQ(torch::tensor({0.1}, at::kDouble).item<double>(), 0.1);
  EXPECT_EQ(torch::tensor({true, false}).scalar_type(), at::kBool);
  EXPECT_EQ(torch::tensor({}).numel(), 0);
  EXPECT_THROW(torch::tensor({{1, 2}, {3}}), c10::Error);
}

TEST(Shorthands, AnIntIsADimensionAndZeroIsNoDeviceName) {
  const torch::NoGradGuard no_grad;
  const c10::InferenceMode inference;
  EXPECT_EQ(at::var(at::ones({2, 3}), 1).sizes(), at::IntArrayRef{2});
  EXPECT_EQ(at::std(at::ones({2, 3}), 0).sizes(), at::IntArrayRef{3});
  EXPECT_EQ(at::arange(-5, 0).numel(), 5);
}

TEST(Shorthands, ComparingChecksPrintBothSides) {
  const at::Tensor x = at::ones({2, 3});
  const auto needs_rank = [&](int64_t rank) { TORCH_CHECK_EQ(x.dim(), rank); };
  EXPECT_NO_THROW(needs_rank(2));
  EXPECT_ERROR(c10::Error, needs_rank(4), "x.dim() == rank", "2 and 4");
}

TEST(Shorthands, IndexTypesNestWithScalarTypes) {
  const size_t bytes = AT_DISPATCH_FLOATING_TYPES(at::kDouble, "outer", [&] {
    return AT_DISPATCH_INDEX_TYPES(at::kInt, "inner",
                                   [&] { return sizeof(scalar_t) + sizeof(index_t); });
  });
  EXPECT_EQ(bytes, 12);
}

TEST(Shorthands, DevicesHashAndAbsentTensorsHaveNone) {
  const std::unordered_set<at::Device> devices{at::kCPU, {at::kCUDA, 0}, {at::kCUDA, 0}};
  EXPECT_EQ(devices.size(), 2);
  EXPECT_FALSE(at::device_of(std::optional<at::Tensor>()));
}

TEST(Shorthands, AMaskTakesOneValueOfAnyDtype) {
  at::Tensor x = at::arange(3, at::kFloat);
  x.index_put_({x > 0}, torch::tensor(7));
  EXPECT_TRUE(x.equal(torch::tensor({0., 7., 7.})));
  EXPECT_TRUE(x.argsort(true, 0, true).equal(torch::tensor({1, 2, 0})));
}

TEST(Shorthands, AHugeMaskValueIsInfiniteInHalf) {
  at::Tensor x = at::zeros(1, at::kHalf);
  EXPECT_EQ(at::where(x > 0, x, -1e9).item<float>(), -INFINITY);
  EXPECT_EQ(x.index_put_({x == 0}, -1e9).item<float>(), -INFINITY);
  EXPECT_ERROR(c10::Error, x.repeat(2).fill_(-1e9), "overflow");
}

TEST(Shorthands, AnExtensionCanOwnUpToBeingNondeterministic) {
  at::Context& context = at::globalContext();
  EXPECT_NO_THROW(context.alertNotDeterministic("blur"));
  context.setDeterministicAlgorithms(true);
  EXPECT_ERROR(c10::Error, context.alertNotDeterministic("blur"), "blur is not deterministic");
  context.setDeterministicAlgorithms(false);
}

}  // namespace
