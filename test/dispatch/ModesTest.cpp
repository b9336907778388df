#include <ATen/Modes.h>

#include <support/ChildProcess.h>
#include <support/Differential.h>
#include <support/Throws.h>

#include <sstream>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(Modes);

std::string line(int number) { return c10::str("ModesTest.cpp:", number); }

TEST_P(Modes, TheTraceHasALineForEachOfTheUsersOps) {
  const Tensor x = at::ones({2, 3}, on());
  std::ostringstream trace;
  const int first = __LINE__ + 3;
  {
    const at::TraceGuard guard(&trace);
    const Tensor y = x + x;
    at::cat({x, y});
  }
  x.neg();
  EXPECT_TRUE(mentions(trace.str(), {"aten::add.Tensor(", "[2, 3]", line(first), "aten::cat(",
                                     "[4, 3]", line(first + 1)}));
  EXPECT_EQ(std::ranges::count(trace.str(), '\n'), 2);
}

TEST_P(Modes, TheFirstOpToMakeANanOrAnInfinityIsNamed) {
  const Tensor x = at::tensor({-1.F, 0.F}, on());
  const at::CheckFiniteGuard guard;
  EXPECT_ERROR(c10::ValueError, (x * 2).sqrt().exp(), "sqrt", "a NaN", line(__LINE__));
  EXPECT_ERROR(c10::ValueError, x.clone().reciprocal_(), "reciprocal_", "an infinity");
  EXPECT_ERROR(c10::ValueError, (x * 1e9).to(at::kHalf), "an infinity");
}

TEST_P(Modes, AnInfinityThatWasAskedForIsNoFinding) {
  const at::CheckFiniteGuard guard;
  const Tensor scores =
      at::zeros(2, on()).masked_fill(at::tensor({true, false}, on(at::kBool)), -INFINITY);
  EXPECT_EQ(values_of(scores.softmax(0)), (std::vector<double>{0, 1}));
}

TEST_P(Modes, StackWithoutChangingAnAnswer) {
  std::ostringstream trace;
  const at::NVTXGuard ranges;
  const at::CheckFiniteGuard finite;
  const at::TraceGuard guard(&trace);
  EXPECT_EQ(std::get<1>(at::tensor({1.F, 5.F}, on()).max(0)).item<int64_t>(), 1);
  EXPECT_TRUE(mentions(trace.str(), {"aten::max.dim"}));
  EXPECT_EQ(trace.str().find("isfinite"), std::string::npos);
}

TEST(ModeVariables, SwitchModesOnForTheProcess) {
  const ProcessResult child =
      run_in_child([] { EXPECT_ERROR(c10::ValueError, at::zeros(1).log(), "log"); },
                   {"SCONCE_TRACE=1", "SCONCE_CHECK_FINITE=1", "SCONCE_NVTX=1"});
  EXPECT_EQ(child.exit_code, 0) << child.out;
  EXPECT_TRUE(mentions(child.err, {"aten::zeros(", "aten::log(", "threw"}));
}

TEST(CallSites, ReachOperatorsMethodsAndFunctions) {
  Tensor a = at::ones(2);
  const Tensor b = at::ones(3);
  EXPECT_ERROR(c10::Error, a * b, line(__LINE__));
  EXPECT_ERROR(c10::Error, a -= b, line(__LINE__));
  EXPECT_ERROR(c10::Error, a < b, line(__LINE__));
  EXPECT_ERROR(c10::Error, 1 & a, line(__LINE__));
  EXPECT_ERROR(c10::Error, ~a, line(__LINE__));
  EXPECT_ERROR(c10::IndexError, a[2], line(__LINE__));
  EXPECT_ERROR(c10::Error, a.item<float>(), line(__LINE__));
  EXPECT_ERROR(c10::Error, a.reshape(5), "reshape", line(__LINE__));
  EXPECT_ERROR(c10::Error, at::stack({a, b}), "stack", line(__LINE__));
}

}  // namespace
}  // namespace sconce_test
