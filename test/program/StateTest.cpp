#include <program/Programs.h>

#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDAGuard.h>
#endif

#include <thread>

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(ProgramState);

at::Tensor step(const at::Program& program, int64_t token) {
  return program({at::full({1}, token, at::dtype(at::kLong).device(program.device()))})[0];
}

std::string buffers(const at::Program& program,
                    std::initializer_list<const char*> names = {"steps", "last", "rows"}) {
  std::string all;
  for (const char* name : names) all += c10::str(values_of(program.buffer(name)));
  return all;
}

TEST_P(ProgramState, IsReadClonedAndReset) {
  for (const char* name : {"cache", "cache+core", "cache-writer"}) {
    const at::Program cache = load_program(name, device());
    EXPECT_EQ(c10::str(cache.state()), "[begun, last, rows, steps]");
    step(cache, 3);
    const at::Program clone = cache.clone();
    step(cache, 5);
    step(clone, 7);
    EXPECT_EQ(buffers(cache), "[2][5][3, 5, 0, 0]");
    cache.reset();
    EXPECT_EQ(buffers(cache), "[0][-1][0, 0, 0, 0]");
    EXPECT_EQ(buffers(clone), "[2][7][3, 7, 0, 0]");
    EXPECT_ERROR(c10::ValueError, cache.buffer("row"), "'row'", "rows");
  }
}

TEST_P(ProgramState, IsNotWhatACallReturns) {
  const at::Program controls = load_program("controls", device());
  const at::Tensor calls = controls({at::ones({2, 4}, on())}).back();
  controls({at::ones({2, 4}, on())}).back().zero_();
  EXPECT_EQ(calls.item<double>(), 11);
  EXPECT_EQ(controls.buffer("calls").item<double>(), 12);
}

TEST_P(ProgramState, TakesNoWriteAfterAFailure) {
  for (const char* name : {"cache", "cache+core", "cache-writer"}) {
    const at::Program cache = load_program(name, device());
    step(cache, 3);
    // The result does not derive from the lookup, and fails all the same.
    EXPECT_ERROR(c10::IndexError, step(cache, 10).cpu(), "index 10", "word = self.words(token)");
    EXPECT_EQ(buffers(cache), "[1][3][3, 0, 0, 0]") << name;
    for (const int64_t token : {4, 5, 6}) step(cache, token);
    EXPECT_ERROR(c10::IndexError, step(cache, 7).cpu(), "index 4", "index_copy_");
    EXPECT_EQ(buffers(cache), "[4][6][3, 4, 5, 6]") << name;
    // A decomposed program writes only at its end.
    EXPECT_EQ(cache.buffer("begun").item<double>(), std::string(name) == "cache+core" ? 4 : 6);
  }
}

TEST_P(ProgramState, IsNotReadByARequestWhoseCallLostAWrite) {
  const at::Program reader = load_program("cache-reader", device());
  const at::Program writer = at::Program::load(
      program_path("cache-writer"), {.device = device(), .share = &reader, .replay = true});
  const auto request = [&](int64_t token) {
    writer.reset();
    const at::Tensor unread = step(writer, token);
    return step(reader, 0).sum().item<double>();
  };
  for (int round = 0; round < 3; ++round) {
    EXPECT_ERROR(c10::IndexError, request(10), "index 10");
    EXPECT_EQ(request(3), 300);
  }
}

TEST_P(ProgramState, MayBeTheCallersOwn) {
  const at::Program program = load_program("stateless", device());
  const at::Tensor steps = at::zeros({1}, on());
  const auto call = [&](int64_t token) {
    program({at::ones({4, 2}, on()), at::full({1}, token, on().dtype(at::kLong)), steps})[0].cpu();
  };
  EXPECT_ERROR(c10::IndexError, call(4), "index 4");
  call(3);
  EXPECT_EQ(steps.item<double>(), 1);
}

TEST(ProgramStateNames, LeaveOutWeightsThatAreOnlyRead) {
  EXPECT_EQ(c10::str(load_program("shift").state()), "[current, gapped, previous]");
}

TEST_P(ProgramState, ServesOthersBeforeAFailureIsRead) {
  const at::Program cache = load_program("cache", device());
  const auto fail_around_another = [&] {
    const at::Tensor unread = step(cache, 10);
    std::jthread([&] { EXPECT_EQ(step(cache, 2).item<int64_t>(), 1); }).join();
    unread.cpu();
  };
  EXPECT_THROW(fail_around_another(), c10::IndexError);
  EXPECT_EQ(buffers(cache), device().is_cuda() ? "[1][2][2, 0, 0, 0]" : "[0][-1][0, 0, 0, 0]");
}

TEST_P(ProgramState, MakesCallsTakeTurns) {
  const at::Program controls = load_program("controls", device());
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int i = 0; i < 4; ++i) {
    threads.emplace_back([&] {
#if SCONCE_WITH_CUDA
      std::optional<c10::cuda::CUDAStreamGuard> stream;
      if (device().is_cuda()) stream.emplace(c10::cuda::getStreamFromPool());
#endif
      for (int call = 0; call < 10; ++call) controls({at::ones({2, 4}, on())});
    });
  }
  threads.clear();
  EXPECT_EQ(controls.buffer("calls").item<double>(), 50);
}

// Both hold the rows under a numbered name, and a different constant under another.
TEST_P(ProgramState, IsSharedBetweenProgramsOfOneModel) {
  const at::Program reader = load_program("cache-reader", device());
  const at::Program bystander = reader.clone();
  int64_t bytes = 0;
  const at::Program writer = at::Program::load(
      program_path("cache-writer"), {.device = device(),
                                     .share = &reader,
                                     .progress = [&](int64_t, int64_t total) { bytes = total; }});
  EXPECT_EQ(bytes, 4);
  step(writer, 3);
  EXPECT_TRUE(same(step(reader, 1).flatten(), at::tensor({301, 1, 1, 1})));
  EXPECT_EQ(buffers(reader, {"begun"}), "[1]");
  EXPECT_EQ(buffers(bystander, {"rows"}), "[0, 0, 0, 0]");

  const at::Program other_writer = writer.clone();
  step(other_writer, 5);
  EXPECT_TRUE(same(step(reader.sharing(other_writer), 0).flatten(), at::tensor({300, 500, 0, 0})));
  EXPECT_EQ(buffers(reader, {"rows"}), "[3, 0, 0, 0]");
  EXPECT_ERROR(c10::ValueError, writer.sharing(bystander), "the other program has no");
}

TEST(ProgramSharing, KeepsViewsOfOneBufferTogether) {
  const at::Program writer = load_program("window-writer");
  const at::Program reader = at::Program::load(program_path("window-reader"), {.share = &writer});
  writer({at::full({1}, 2.0)});
  EXPECT_TRUE(same(reader({at::full({1}, 3.0)})[0], at::tensor({6, 6})));
}

TEST(ProgramSharing, LetsTheFirstProgramServeDuringTheLoad) {
  const at::Program reader = at::Program::load(program_path("cache-reader"));
  at::Tensor answer;
  const auto serve = [&](int64_t, int64_t) { answer = step(reader, 2); };
  at::Program::load(program_path("cache-writer"), {.share = &reader, .progress = serve});
  EXPECT_TRUE(same(answer.flatten(), at::tensor({2, 2, 2, 2})));
}

TEST(ProgramSharing, RefusesAProgramWithNothingInCommon) {
  const at::Program cache = at::Program::load(program_path("cache"));
  EXPECT_ERROR(c10::ValueError, at::Program::load(program_path("layers"), {.share = &cache}),
               "no weight or buffer in common");
}

TEST(ProgramSharing, RefusesADifferentTensorOrDtype) {
  const at::Program cache = load_program("cache");
  EditedProgram shorter("cache");
  shorter.weights["config"]["words.weight"]["tensor_meta"]["sizes"][0]["as_int"] = 9;
  EXPECT_ERROR(c10::Error, shorter.load(),
               "is Float[9, 1], but the graph was exported for Float[10, 1]");
  shorter.model["graph_module"]["graph"]["tensor_values"]["p_words_weight"]["sizes"][0]["as_int"] =
      9;
  EXPECT_ERROR(c10::Error, at::Program::load(shorter.save(), {.share = &cache}), "'words.weight'",
               "[9, 1]", "shares with has Float[10, 1]");
  EXPECT_ERROR(c10::ValueError,
               at::Program::load(program_path("cache"), {.dtype = at::kHalf, .share = &cache}),
               "same dtype");
  EXPECT_EQ(step(cache, 1).item<int64_t>(), 1);
}

}  // namespace
}  // namespace sconce_test
