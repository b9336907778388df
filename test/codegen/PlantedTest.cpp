// The code generated for planted.schema, with its kernels, called directly and through a stack.

#include <ATen/ATen.h>
#include <ATen/Modes.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <gtest/gtest.h>

#include <Planted.inc>
#include <sstream>

namespace at::inline sconce::native {

namespace {
std::string received;
}

int64_t planted_count(const Tensor& x) { return x.numel(); }
void planted_clear(Tensor& x) { x.zero_(); }
int64_t planted_nothing() { return 7; }

std::tuple<Tensor&, Tensor&> planted_swap(Tensor& x, Tensor& y) {
  const Tensor old = x.clone();
  x.copy_(y);
  y.copy_(old);
  return {y, x};
}

std::tuple<Tensor, int64_t, double> planted_mixed(const Tensor& x) {
  return {x * 2, x.numel(), 0.5};
}

double planted_scale(const Tensor& /*x*/, std::optional<ArrayRef<double>> factors) {
  return factors ? factors->back() : -1;
}

void planted_defaults(const Tensor& /*x*/, IntArrayRef dims, IntArrayRef twice,
                      OptionalIntArrayRef empty, std::optional<ArrayRef<double>> factors,
                      std::array<bool, 2> mask, std::string_view text, int64_t reduction) {
  received = c10::detail::describe_arguments({dims, twice, empty, factors, mask, text, reduction});
}

std::tuple<Tensor, Tensor> planted_signs(const Tensor& x) { return {x.clone(), -x}; }

}  // namespace at::inline sconce::native

namespace {

using at::Tensor;

/// Under a mode every call is boxed, and unboxed again.
class Planted : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam()) mode_.emplace(&trace_);
  }
  void TearDown() override {
    EXPECT_EQ(trace_.str().find("planted_") != std::string::npos, GetParam());
  }

 private:
  std::ostringstream trace_;
  std::optional<at::TraceGuard> mode_;
};
INSTANTIATE_TEST_SUITE_P(, Planted, testing::Bool(),
                         [](const auto& test) { return test.param ? "Boxed" : "Direct"; });

TEST_P(Planted, ResultsNeedNotBeTensors) {
  static_assert(std::is_same_v<at::_ops::planted_count::schema, int64_t(const Tensor&)>);
  static_assert(std::is_same_v<at::_ops::planted_clear::schema, void(Tensor&)>);
  Tensor x = at::ones(3);
  EXPECT_EQ(at::planted_count(x), 3);
  EXPECT_EQ(at::planted_nothing(), 7);
  const auto [doubled, count, half] = at::planted_mixed(x);
  EXPECT_TRUE(doubled.equal(x * 2));
  EXPECT_EQ(count, 3);
  EXPECT_EQ(half, 0.5);
  at::planted_clear(x);
  EXPECT_FALSE(x.any().item<bool>());
}

TEST_P(Planted, EveryWrittenArgumentIsMutableAndIsReturnedItself) {
  Tensor x = at::ones(1);
  Tensor y = at::zeros(1);
  const auto [first, second] = at::planted_swap(x, y);
  EXPECT_EQ(&first, &y);
  EXPECT_EQ(&second, &x);
  EXPECT_EQ(y.item<float>(), 1);
  EXPECT_EQ(&std::get<1>(at::planted_signs_out(x, y, at::full(1, 4.0))), &y);
  EXPECT_EQ(y.item<float>(), -4);
}

TEST_P(Planted, AListOfFloatsMayBeAbsent) {
  EXPECT_EQ(at::planted_scale(at::ones(1)), -1);
  EXPECT_EQ(at::planted_scale(at::ones(1), std::vector{1.0, 2.5}), 2.5);
}

TEST_P(Planted, TheFunctionAndTheSchemaHaveTheSameDefaults) {
  at::planted_defaults(at::ones(1));
  const std::string from_function = std::exchange(at::native::received, "");
  EXPECT_TRUE(from_function.starts_with("[0, 1], [3, 3], [], [0.5, 2], ")) << from_function;
  EXPECT_TRUE(from_function.ends_with("\"a, b\", 1")) << from_function;

  const auto op = c10::Dispatcher::singleton().findSchemaOrThrow("aten::planted_defaults", "");
  c10::Stack stack;
  for (const c10::Argument& argument : op.schema().arguments()) {
    stack.push_back(argument.default_value().value_or(at::ones(1)));
  }
  op.callBoxed(stack);
  EXPECT_TRUE(stack.empty());
  EXPECT_EQ(at::native::received, from_function);
}

}  // namespace
