// What a program gives an operator, where its inputs or its dtype are not the export's.

#include <torch/library.h>

#include <program/Sketch.h>

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(Operands);

TORCH_LIBRARY_FRAGMENT(sconce_test, library) {
  library.def("strides_of(Tensor x) -> Tensor",
              [](const at::Tensor& x) { return at::tensor(x.strides()).to(x.device()); });
  library.def("double_row(Tensor(a!) x) -> Tensor",
              [](const at::Tensor& x) { return x.as_strided({x.size(1)}, {1}).mul_(2).clone(); });
  library.def("echo(Tensor x, float theta, Scalar max) -> Tensor",
              [](const at::Tensor& x, double theta, const at::Scalar& max) {
                return at::tensor({theta, max.toDouble()}, at::kDouble).to(x.device());
              });
}

at::Tensor by_columns(const at::Tensor& matrix) { return matrix.t().contiguous().t(); }

// Both the plain run and the optimised one.
std::array<Outcome, 2> outcomes_of(Sketch sketch, const Term& result, const RunOptions& options) {
  sketch.output(result);
  std::array outcomes{sketch.run_plain(options), sketch.run_optimised(options)};
  for (const Outcome& outcome : outcomes) EXPECT_EQ(outcome.error, "");
  return outcomes;
}

TEST_P(Operands, OfAUsersOperatorHaveTheExportsLayout) {
  Sketch s;
  const at::Tensor example = at::randn({3, 4});
  const Term x = s.input(example);
  for (const Term& operand :
       {x, s("t", {x}), s("slice.Tensor", {x, 1, 1, 3}), s("mul.Tensor", {x, 2})}) {
    Sketch own = s;
    const Term strides = own("sconce_test::strides_of", {operand});
    for (const Outcome& outcome : outcomes_of(own, strides, {device(), {}, {by_columns(example)}}))
      EXPECT_TRUE(same(outcome.outputs.at(0).cpu(), own.example(strides)));
  }
}

TEST_P(Operands, ThatWereRearrangedAreWrittenBack) {
  Sketch s;
  const at::Tensor example = at::arange(4.).view({2, 2});
  const Term row = s("sconce_test::double_row", {s.input(example)});
  for (const Outcome& outcome : outcomes_of(s, row, {device(), {}, {by_columns(example)}}))
    EXPECT_TRUE(same(outcome.inputs.at(0).cpu(), at::tensor({0.F, 2.F, 2.F, 3.F}).view({2, 2})));
}

TEST_P(Operands, KeepTheirNumbersInSixteenBitsUnlessTheyFillOrBound) {
  Sketch s;
  const Term x = s.input(at::full({1, 1}, 0x1p-7));
  const auto expect = [&](const std::string& op, const std::vector<Term>& arguments,
                          const std::vector<double>& want) {
    Sketch own = s;
    const Term result = own(op, arguments);
    for (const Outcome& outcome : outcomes_of(own, result, {device(), at::kHalf})) {
      const at::Tensor got = outcome.outputs.at(0).to(at::kCPU, at::kDouble).flatten();
      EXPECT_TRUE(same(got, at::tensor(want, at::kDouble))) << op;
    }
  };
  const Term zero = s("zeros_like", {x});
  expect("sconce_test::echo", {x, 5e5, 1000000}, {5e5, 1e6});
  expect("addmm", {zero, x, x, 1, 0x1p20}, {64});
  expect("addcmul_", {zero, x, x, 0x1p20}, {64});
  expect("add_.Tensor", {zero, x, 0x1p20}, {8192});
  expect("add_.Tensor", {s("full_like", {x, -0x1p15}), 0x1p16}, {0x1p15});
  expect("add_.Tensor", {zero, -1e30}, {-65504});
  expect("lerp.Scalar", {zero, x, 0x1p20}, {8192});
  expect("full_like", {x, 0x1p20, at::kDouble}, {0x1p20});
  expect("full_like", {x, -1e30}, {-65504});
  expect("hardtanh", {x, -1e30, 1e30}, {0x1p-7});
}

}  // namespace
}  // namespace sconce_test
