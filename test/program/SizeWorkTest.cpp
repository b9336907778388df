#include <program/Programs.h>
#include <program/Sketch.h>

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(SizeWork);

std::vector<std::string> size_work_of(const Built& built) {
  std::vector<std::string> names;
  for (size_t i = 0; const at::ProgramStep& step : steps_of(*built.plan)) {
    if (built.plan->model.graph.main.nodes[i++].is_size_work) names.push_back(step.name);
  }
  return names;
}

TEST_P(SizeWork, IsKeptForEachShape) {
  const at::Program program = load_program("encoder", device());
  for (int round = 0; round < 4; ++round) {
    for (int call = 0; call < 3; ++call) {
      const at::Tensor got = program(recorded("encoder", call, "in", device()))[0];
      EXPECT_TRUE(close(got, recorded("encoder", call, "out")[0], 5)) << round << ", " << call;
    }
  }
}

TEST(SizeWorkPass, LeavesWhatMayFailIsWrittenOrIsReturned) {
  Sketch sketch;
  const Term x = sketch.input(at::randn({3, 2}));
  const Term length = sketch.size(x, 0);
  const Term positions = sketch("arange", {length});
  const Term rows = sketch("embedding", {sketch.weight(at::randn({4, 2})), positions});
  const Term total = sketch("ones", {list_of({length, 2})});
  sketch("add_.Tensor", {total, x});
  sketch.output(sketch("mul.Tensor", {total, rows}));
  sketch.output(sketch("neg", {positions}));
  sketch.output(sketch("mm", {sketch("eye", {length}), x}));
  EXPECT_EQ(c10::str(size_work_of(sketch.build())), "[sym_size, arange, eye]");
  EXPECT_TRUE(agree(sketch.run_optimised({.earlier_calls = 2}), sketch.run_plain(), 1));
}

TEST(SizeWorkPass, KeepsNoMoreThanItsLimit) {
  Sketch sketch;
  const Term x = sketch.input(at::randn({2}));
  sketch.output(sketch("dot", {x, sketch("ones", {list_of({sketch.size(x, 0)})})}));
  const Built built = sketch.build({at::kMeta});
  const at::program::BoundPlan& bound = built.runner->bound;
  at::program::Shortcuts shortcuts(bound);
  const auto is_kept = [&](int64_t length) {
    const c10::Stack inputs{at::empty({length}, at::kMeta)};
    const auto shape = at::program::Shape::of(bound, inputs);
    EXPECT_EQ(shortcuts.find(shape, inputs), nullptr);
    shortcuts.add(shape, 0);
    return !shortcuts.find(shape, inputs)->size_values.empty();
  };
  constexpr int64_t kMostFloats = at::program::Shortcuts::kMostSizeValueBytes / sizeof(float);
  EXPECT_TRUE(is_kept(kMostFloats * 3 / 4));
  EXPECT_FALSE(is_kept(kMostFloats / 2));
  for (size_t length = 1; length <= at::program::Shortcuts::kMostShapes; ++length)
    EXPECT_TRUE(is_kept(static_cast<int64_t>(length)));
  EXPECT_TRUE(is_kept(kMostFloats / 2));
}

}  // namespace
}  // namespace sconce_test
