#include <ATen/program/graph/Formula.h>
#include <ATen/program/graph/Origin.h>
#include <ATen/program/graph/Refuse.h>

#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::program::Formula;
using at::program::Malformed;

// Every variable is 7.
std::string value_of(const std::string& text) {
  const Formula formula(text, [](const at::program::Reference&) { return size_t{0}; });
  const at::Scalar value = formula([](size_t) { return at::Scalar(7); });
  return c10::str(value.type(), ' ', value.toDouble());
}

TEST(Formulas, FollowPython) {
  for (const auto& [text, value] : std::initializer_list<std::pair<const char*, const char*>>{
           {"1 + 2*L['x'].size()[0] - 3 - 1", "Long 11"},
           {"(-7) // 2", "Long -4"},
           {"-7 % 3", "Long 2"},
           {"7 % -3", "Long -2"},
           {"-2**2", "Long -4"},
           {"2**3**2", "Long 512"},
           {"2**-1", "Double 0.5"},
           {"7 / 2", "Double 3.5"},
           {"1 << 4 | 1", "Long 17"},
           {"math.trunc(-7 / 2) + math.ceil(0.5) + round(2.5)", "Long 0"},
           {"max(1, L['a'][0].b.size()[1], 3) <= math.inf", "Bool 1"},
           {"not 1 == 2 and 3 != 3", "Bool 0"},
           {"1 == 1 or 1 // 0", "Bool 1"},
           {"1 // 0 if L['n'] < 0 else 5", "Long 5"},
           {"Add(Mul(Integer(2), Symbol('s0', positive=True, integer=True)), Integer(-1))",
            "Long 13"},
           {"FloorDiv(Symbol('s0'), Integer(2))", "Long 3"},
           {"TruncToInt(Mul(Float('1.5', precision=53), ToFloat(Symbol('s0'))))", "Long 10"},
       }) {
    EXPECT_EQ(value_of(text), value) << text;
  }
}

TEST(Formulas, NeverOverflow) {
  for (const char* text : {"9223372036854775807 + 1", "2**63", "1 << 9999",
                           "(-9223372036854775807 - 1) // -1", "math.floor(1e300)"}) {
    EXPECT_ERROR(c10::ValueError, value_of(text), "fit");
  }
  EXPECT_ERROR(c10::ValueError, value_of("1 % 0"), "division by zero");
}

TEST(Formulas, RefuseAnythingElse) {
  for (const char* text :
       {"", "1 +", "(1", "1 2", "open('x')", "max()", "abs(1, 2)", "L['x'].cuda()", "L['x", "x"}) {
    EXPECT_THROW(value_of(text), Malformed) << text;
  }
  EXPECT_ERROR(Malformed, value_of(std::string(999, '(') + '1'), "nests more than 200");
  std::string chain = "1";
  for (int i = 0; i < 999; ++i) chain += "+1";
  EXPECT_ERROR(Malformed, value_of(chain), "nests more than 200");
  EXPECT_ERROR(Malformed, value_of(std::string(70'000, '1')), "longer than 65536");
}

TEST(Origins, NameTheInnermostLineOfTheModelsOwn) {
  const char* const trace =
      "  File \"/a/run.py\", line 3, in forward\n    return self.m(x)\n"
      "  File \"/b/site-packages/lib/model.py\", line 104, in forward\n    y = self.e(x\x1b)\n     "
      "   ^^^^\n"
      "  File \"/b/site-packages/torch/nn/modules/sparse.py\", line 9, in forward\n    return "
      "F.embedding(";
  EXPECT_EQ(at::program::module_path("L__self__,,Top;L__self__m.e,m.e,Embedding"), "m.e");
  EXPECT_EQ(at::program::module_path("L__self__,,Top"), "");
  EXPECT_STREQ(at::program::origin_of(trace, "m.e"), "in m.e, at model.py:104: y = self.e(x?)");
  EXPECT_STREQ(at::program::origin_of("File \"<eval_with_key>.3\", line 5, in f\n a = b", "m"),
               "in m");
  EXPECT_STREQ(at::program::origin_of("File \"<stdin>\", line 2, in f", ""), "at <stdin>:2");
  EXPECT_EQ(at::program::origin_of("", ""), nullptr);
  const std::string hook = "_empty_nn_module_stack_from_metadata_hook";
  EXPECT_EQ(at::program::module_path(hook + ',' + hook + ',' + hook), "");
  EXPECT_EQ(at::program::origin_of("File \"torch/fx/passes/runtime_assert.py\", line 24", ""),
            nullptr);
}

}  // namespace
}  // namespace sconce_test
