#include <program/Programs.h>

namespace sconce_test {
namespace {

using c10::TypeError;
using c10::ValueError;

std::vector<std::string> names(const std::vector<at::ProgramPort>& ports) {
  std::vector<std::string> all;
  all.reserve(ports.size());
  for (const at::ProgramPort& port : ports) all.push_back(port.name);
  return all;
}

TEST(ProgramInputs, AndOutputsAreFlattenedAndNamed) {
  const at::Program limits = load_program("limits");
  EXPECT_EQ(c10::str(names(limits.inputs())),
            "[sized_odd, sized_plain, sized_free, count, scale, unused]");
  EXPECT_EQ(c10::str(names(limits.outputs())), "[0.0, 0.1.repeated, 1, 2]");
  EXPECT_TRUE(mentions(limits.inputs()[0].description, {"Float[", "7 <= ", " <= 41"}));
  EXPECT_EQ(limits.inputs()[2].sizes, (std::vector<int64_t>{-1, 2}));
  EXPECT_EQ(limits.inputs()[3].kind, at::ProgramPort::Kind::Number);
  EXPECT_EQ(c10::str(names(load_program("encoder").outputs())), "[hidden, logits]");
}

TEST(ProgramInputs, ComeByPositionOrByName) {
  const at::Program limits = load_program("limits");
  const at::Tensor odd = at::ones({11});
  const at::Tensor plain = at::ones({5});
  const at::Tensor free = at::ones({1, 2});
  for (const std::vector<at::Tensor>& outputs : {
           limits({odd, plain, free, 2}),
           limits({odd, plain, free, 2, 2.5, std::nullopt}),
           limits({odd, plain, std::optional(free), at::Scalar(2), 2.5, at::Tensor()}),
           limits({odd, {"count", 2}, {"sized_free", free}, {"sized_plain", plain}}),
           limits(std::map<std::string, c10::IValue>{
               {"sized_odd", odd}, {"sized_plain", plain}, {"sized_free", free}, {"count", 2}}),
       }) {
    ASSERT_EQ(outputs.size(), 4);
    EXPECT_EQ(outputs[0].item<double>(), 27.5);
    EXPECT_EQ(outputs[1].numel(), 10);
    EXPECT_EQ(outputs[2].item<int64_t>(), 3);
    EXPECT_FALSE(outputs[3].defined());
  }
  EXPECT_ERROR(TypeError, limits({odd, plain}), "'sized_free' is missing",
               "called at InputsTest.cpp");
  EXPECT_ERROR(TypeError, limits({odd, plain, free, 2, 2.5, std::nullopt, 1}), "takes 6 inputs",
               "got 7");
  EXPECT_ERROR(TypeError, limits({odd, {"sized_odd", odd}}), "'sized_odd' is given twice");
  EXPECT_ERROR(TypeError, limits({{"ids", odd}}), "no input 'ids'", "sized_odd, sized_plain");
}

TEST(ProgramInputs, AreCheckedAgainstEveryLimit) {
  const at::Program limits = load_program("limits");
  const auto call = [&](int64_t odd, int64_t plain, at::IntArrayRef free) {
    limits({at::ones({odd}), at::ones({plain}), at::ones(free), 2});
  };
  EXPECT_ERROR(ValueError, call(5, 2, {2, 2}), "sized_plain.size(0) must be at least 3, but is 2");
  EXPECT_ERROR(ValueError, call(43, 21, {2, 2}),
               "sized_plain.size(0) must be at most 20, but is 21");
  EXPECT_ERROR(ValueError, call(10, 5, {2, 2}),
               "sized_odd.size(0) must be 11, to match sized_plain.size(0), but is 10");
  EXPECT_ERROR(ValueError, call(11, 5, {2, 3}), "sized_free.size(1) must be 2, but is 3");
  EXPECT_ERROR(ValueError, call(11, 5, {2}), "'sized_free' must have 2 dimensions");
  EXPECT_ERROR(ValueError, call(11, 5, {10, 2}),
               "(sized_free.size(0) % 7) != 3, but sized_free.size(0) is 10");

  const at::Tensor odd = at::ones({7});
  const at::Tensor plain = at::ones({3});
  const at::Tensor free = at::ones({2, 2});
  EXPECT_ERROR(TypeError, limits({odd.to(at::kDouble), plain, free, 2}),
               "'sized_odd' must be Float, but is Double");
  EXPECT_ERROR(ValueError, limits({odd.to(at::kMeta), plain, free, 2}),
               "must be on cpu, but is on meta");
  EXPECT_ERROR(TypeError, limits({at::Tensor(), plain, free, 2}), "'sized_odd' must be a tensor");
  EXPECT_ERROR(TypeError, limits({odd, plain, free, 2.5}),
               "'count' must be a number of the type Long");
  EXPECT_ERROR(ValueError, limits({odd, plain, free, -1}), "count must be at least 0, but is -1");
  EXPECT_ERROR(ValueError, limits({odd, plain, free, 2, {"scale", 3.0}}),
               "'scale' was fixed at 2.5");
}

TEST(ProgramInputs, AreFoundByTheirGuardsWhateverTheirKeys) {
  const at::Program keys = load_program("keys");
  const std::string last = keys.inputs().back().name;
  const auto call = [&](int64_t a, int64_t other, int64_t plain) {
    return keys({at::ones({a}), at::ones({other}), "sum", {last, at::ones({plain})}})[0];
  };
  EXPECT_EQ(call(9, 5, 3).item<double>(), 17);
  EXPECT_ERROR(ValueError, call(3, 5, 9), "the export holds only where");
  EXPECT_ERROR(ValueError, call(9, 6, 3), "!= 6");
}

TEST(ProgramInputs, KeepTheLeastSizeThatTheUserGave) {
  const at::Program longer = load_program("longer");
  EXPECT_EQ(longer({at::ones({4})})[0].numel(), 4);
  EXPECT_ERROR(ValueError, longer({at::ones({3})}), "at least 4, but is 3");
}

TEST(ProgramInputs, OfADerivedSizeAreSolvedFor) {
  EditedProgram edited("limits");
  edited.model["graph_module"]["graph"]["tensor_values"]["sized_plain"]["sizes"][0] = {
      {"as_int", 4}};
  edited.model["guards_code"].clear();
  const at::Program limits = edited.load();
  const auto call = [&](int64_t odd) {
    return limits({at::ones({odd}), at::ones({4}), at::ones({2, 2}), 2});
  };
  EXPECT_EQ(call(41)[0].item<double>(), 102.5);
  EXPECT_ERROR(ValueError, call(12), "must be of the form (2 * s", "+ 1, but is 12");
  EXPECT_ERROR(ValueError, call(43), "at most 41");
}

}  // namespace
}  // namespace sconce_test
