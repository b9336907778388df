#include <ATen/Modes.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/library.h>

#include <program/cuda/Replays.h>

#include <sstream>
#include <thread>

namespace sconce_test {
namespace {

TEST_F(ProgramReplay, BeginsWithAShapesSecondCall) {
  const at::Program encoder = load_program("encoder", at::kCUDA);
  const auto captures = count_captures();
  const auto replays = count_replays();
  for (int round = 0; round < 3; ++round) {
    for (int call = 0; call < 3; ++call) EXPECT_TRUE(encodes(encoder, call));
    EXPECT_EQ(captures.count(), round == 0 ? 0 : 3);
    EXPECT_EQ(replays.count(), 3 * round);
  }
}

class ReplayedProgram : public ProgramReplay, public testing::WithParamInterface<std::string> {
 protected:
  // The outputs of four calls with changing data, and then the first input.
  static std::vector<at::Tensor> history(const std::string& suffix, at::ScalarType dtype,
                                         bool replay) {
    const at::Program program = at::Program::load(
        program_path(GetParam() + suffix), {.device = at::kCUDA, .dtype = dtype, .replay = replay});
    const std::vector<at::Tensor> inputs = recorded(GetParam(), 0, "in", at::kCUDA);
    std::vector<at::Tensor> all;
    for (int call = 0; call < 4; ++call) {
      inputs[0].copy_(inputs[0].roll(1));
      std::ranges::copy(program(inputs), std::back_inserter(all));
    }
    all.push_back(inputs[0]);
    return all;
  }
};
INSTANTIATE_TEST_SUITE_P(, ReplayedProgram,
                         testing::Values("encoder", "strided", "spellings", "cache", "rewrites",
                                         "casts", "sundries", "layers", "squeezes"),
                         [](const auto& test) { return test.param; });

TEST_P(ReplayedProgram, GivesWhatItWouldWithoutAndKeepsEarlierResults) {
  for (const char* suffix : {"", "+core"}) {
    for (const at::ScalarType dtype : {at::kFloat, at::kHalf}) {
      if (dtype == at::kHalf && GetParam() != "encoder" && GetParam() != "casts") continue;
      const std::vector<at::Tensor> want = history(suffix, dtype, false);
      const std::vector<at::Tensor> got = history(suffix, dtype, true);
      for (size_t i = 0; i < want.size(); ++i) {
        EXPECT_TRUE(same(got[i], want[i].cpu())) << suffix << ", " << i;
        EXPECT_EQ(got[i].strides(), want[i].strides()) << suffix << ", " << i;
      }
    }
  }
}

TEST_F(ProgramReplay, TakesAnyLayoutAndKeepsViewsTogether) {
  Sketch sketch;
  const Term x = sketch.input(at::randn({4, 6}));
  const Term row = sketch("select.int", {x, 0, 2});
  const Term y = flipped(sketch, x);
  for (const Term& output : {y, sketch("select.int", {y, 0, 1}), row}) sketch.output(output);
  const Built built = on_gpu(sketch);
  for (const Layout layout :
       {Layout::Offset, Layout::Transposed, Layout::Gapped, Layout::Broadcast}) {
    const auto replays = count_replays();
    for (int call = 0; call < 3; ++call) {
      const Placed input(at::randn({4, 6}), layout, at::kCUDA);
      const std::vector<at::Tensor> got = built({input.tensor()});
      EXPECT_TRUE(same(got[0], input.tensor().cpu()));
      EXPECT_TRUE(got[1].is_alias_of(got[0]) && same(got[1], got[0][1].cpu()));
      EXPECT_TRUE(got[2].is_alias_of(input.tensor()) && same(got[2], got[0][2].cpu()));
    }
    EXPECT_GE(replays.count(), 2);
  }
}

TEST_F(ProgramReplay, TellsNumbersApart) {
  const at::Program limits = load_program("limits", at::kCUDA);
  for (const int count : {3, 3, 3, 4, 4, 3}) {
    const std::vector<at::Tensor> got =
        limits({at::ones({9}, gpu()), at::ones({4}, gpu()), at::ones({5, 2}, gpu()), count});
    EXPECT_EQ(got[1].numel(), 4 * count);
    EXPECT_EQ(got[2].item<int64_t>(), count + 1);
  }
}

TEST_F(ProgramReplay, DrawsWhatCallsWithoutItWould) {
  Sketch sketch;
  sketch.output(flipped(sketch, sketch("rand_like", {sketch.input(at::ones({8}))})));
  const auto draws = [](const Built& built) {
    at::manual_seed(7);
    std::vector<at::Tensor> all(4);
    for (at::Tensor& each : all) each = built({at::ones({8}, gpu())})[0];
    return at::stack(all).cpu();
  };
  const at::Tensor want = draws(sketch.build({at::kCUDA}, false));
  const auto replays = count_replays();
  EXPECT_TRUE(same(draws(on_gpu(sketch)), want));
  EXPECT_EQ(replays.count(), 3);
}

TEST_F(ProgramReplay, FailsAsAFirstCallDoesAndNamesEachCaller) {
  const at::Program encoder = load_program("encoder", at::kCUDA);
  const std::vector<at::Tensor> bad = encoder_inputs();
  bad[0][2][4].fill_(50300);
  const auto fail = [&] { return thrown<c10::IndexError>([&] { encoder(bad)[1].cpu(); }); };
  const c10::IndexError first = fail();
  const auto replays = count_replays();
  for (int call = 0; call < 2; ++call) {
    EXPECT_TRUE(encodes(encoder));
    const c10::IndexError replayed = fail();
    EXPECT_STREQ(replayed.what(), first.what());
    EXPECT_EQ(c10::failed_rows(replayed), std::vector<int64_t>{2});
  }
  const std::vector<at::Tensor> unread = encoder(bad);
  std::jthread([&] { EXPECT_TRUE(encodes(encoder)); }).join();
  for (const at::Tensor& result : unread) EXPECT_THROW(result.cpu(), c10::IndexError);
  EXPECT_EQ(replays.count(), 6);
}

TEST_F(ProgramReplay, WritesNoStateAfterAFailedInput) {
  const at::Program cache = load_program("cache", at::kCUDA);
  const at::Tensor token = at::ones({1}, gpu(at::kLong));
  const auto replays = count_replays();
  for (int call = 0; call < 2; ++call) cache({token});
  EXPECT_ERROR(c10::IndexError, cache({token.index_select(0, token * 5)})[0].cpu(), "index 5");
  EXPECT_EQ(cache.buffer("begun").item<double>(), 2);
  EXPECT_EQ(cache({token})[0].item<int64_t>(), 3);
  cache.reset();
  EXPECT_EQ(cache({token})[0].item<int64_t>(), 1);
  EXPECT_EQ(replays.count(), 4);
}

TEST_F(ProgramReplay, WritesToWhicheverTensorItIsGiven) {
  Sketch sketch;
  const Term total = sketch.input(at::zeros({4}));
  const Term index = sketch.input(at::arange(4));
  sketch(
      "add_.Tensor",
      {total, flipped(sketch, sketch("index_select", {sketch.weight(at::ones({4})), 0, index}))});
  sketch.output(sketch("sum", {total}));
  const Built built = on_gpu(sketch);
  const at::Tensor good = at::arange(4, gpu(at::kLong));
  const at::Tensor totals = at::zeros({2, 4}, gpu());
  const auto replays = count_replays();
  for (int call = 0; call < 5; ++call) built({totals[call % 2], good});
  EXPECT_ERROR(c10::IndexError, built({totals[0], good + 1})[0].cpu(), "index 4");
  EXPECT_TRUE(same(totals.sum(1), at::tensor({12.0, 8.0})));
  EXPECT_EQ(replays.count(), 4);
}

TEST_F(ProgramReplay, ServesThreadsOnSharedAndOwnStreams) {
  const at::Program encoder = load_program("encoder", at::kCUDA);
  const auto replays = count_replays();
  std::vector<std::jthread> threads(6);
  for (int i = 0; std::jthread & thread : threads) {
    thread = std::jthread([&, i] {
      const c10::cuda::CUDAStreamGuard stream(i < 3 ? c10::cuda::getStreamFromPool()
                                                    : c10::cuda::getDefaultCUDAStream());
      for (int call = 0; call < 30; ++call) {
        EXPECT_TRUE(encodes(encoder, (i + call) % 3));
        if (call == i) c10::cuda::device_synchronize();
        if (call == 10 + i) c10::cuda::CUDACachingAllocator::emptyCache();
      }
    });
    ++i;
  }
  threads.clear();
  EXPECT_GT(replays.count(), 0);
}

TEST_F(ProgramReplay, LeavesACallToTheCallersCapture) {
  const at::Program encoder = load_program("encoder", at::kCUDA);
  const std::vector<at::Tensor> inputs = encoder_inputs();
  for (int call = 0; call < 2; ++call) encoder(inputs);
  at::Tensor logits;
  at::cuda::CUDAGraph graph;
  graph.capture([&] {
    for (int call = 0; call < 3; ++call) logits = encoder(inputs)[1];
  });
  graph.replay();
  EXPECT_TRUE(close(logits, recorded("encoder", 0, "out")[1], 5));
}

TEST_F(ProgramReplay, LeavesTheStateFitAfterAFailureInTheCallersGraph) {
  const at::Program cache = load_program("cache", at::kCUDA);
  const at::Tensor token = at::full({1}, 10, gpu(at::kLong));
  at::Tensor steps;
  at::cuda::CUDAGraph graph;
  graph.capture([&] { steps = cache({token})[0]; });
  graph.replay();
  EXPECT_THROW(steps.cpu(), c10::IndexError);
  token.fill_(3);
  graph.replay();
  EXPECT_EQ(steps.item<int64_t>(), 1);
}

TEST_F(ProgramReplay, GivesWayToModesSwitchesAndUsersKernels) {
  const at::Program encoder = load_program("encoder", at::kCUDA);
  for (int call = 0; call < 2; ++call) EXPECT_TRUE(encodes(encoder));
  const auto replays = count_replays();
  {
    std::ostringstream trace;
    const at::TraceGuard guard(&trace);
    encoder(encoder_inputs());
  }
  at::globalContext().setDeterministicAlgorithms(true);
  EXPECT_TRUE(encodes(encoder));
  at::globalContext().setDeterministicAlgorithms(false);
  {
    torch::Library library = MAKE_TORCH_LIBRARY_IMPL(aten, CUDA);
    library.impl("cosh", [](const at::Tensor& x) { return x.clone(); });
    EXPECT_TRUE(encodes(encoder));
  }
  EXPECT_EQ(replays.count(), 0);
  EXPECT_TRUE(encodes(encoder));
  EXPECT_EQ(replays.count(), 1);
}

TEST_F(ProgramReplay, IsNotTriedWhereTheHostHasAPart) {
  const auto captures = count_captures();
  for (const char* name : {"controls", "custom", "shift"}) {
    const at::Program program = load_program(name, at::kCUDA);
    const std::vector<at::Tensor> inputs = recorded(name, 0, "in", at::kCUDA);
    for (int call = 0; call < 3; ++call) program(inputs);
  }
  EXPECT_EQ(captures.count(), 0);
}

TEST_F(ProgramReplay, IsGivenUpIfItsCaptureKeepsFailing) {
  Sketch sketch;
  const Term x = sketch.input(at::ones({4}));
  sketch.output(flipped(sketch, sketch("nonzero", {flipped(sketch, x)})));
  const Built built = on_gpu(sketch);
  const auto captures = count_captures();
  for (int64_t call = 0; call < 6; ++call)
    EXPECT_EQ(built({at::arange(4, gpu()).lt(call).to(at::kFloat)})[0].size(0), std::min(call, 4L));
  EXPECT_EQ(captures.count(), 3);
}

}  // namespace
}  // namespace sconce_test
