// Graph replays and plain calls draw from one generator.

#include <ATen/cuda/CUDAGeneratorImpl.h>
#include <ATen/cuda/CUDAGraph.h>
#include <ATen/native/cuda/random/Random.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>

#include <support/Differential.h>
#include <support/Throws.h>
#include <support/numeric/Policies.h>

#include <set>
#include <thread>

namespace sconce_test {
namespace {

using at::Tensor;

Tensor draw() { return at::randn(100, at::kCUDA); }

std::vector<Tensor> first_draws_of(uint64_t seed) {
  at::manual_seed(seed);
  return {draw().cpu(), draw().cpu(), draw().cpu(), draw().cpu()};
}

TEST(Generator, ReplaysContinueItsSequenceAndFollowALaterSeed) {
  SCONCE_NEEDS_GPU();
  const std::vector<Tensor> of_six = first_draws_of(6);
  const std::vector<Tensor> of_five = first_draws_of(5);
  Tensor first;
  Tensor second;
  at::cuda::CUDAGraph graph;
  const auto expect_the_rest_of = [&](const std::vector<Tensor>& expected) {
    graph.replay();
    EXPECT_TRUE(same(draw(), expected[3]));
    EXPECT_TRUE(same(first, expected[1]));
    EXPECT_TRUE(same(second, expected[2]));
  };

  at::manual_seed(5);
  draw();
  graph.capture([&] {
    first = draw();
    second = draw();
  });
  expect_the_rest_of(of_five);

  {
    const c10::cuda::CUDAStreamGuard elsewhere(c10::cuda::getStreamFromPool());
    for (int i = 0; i < 200; ++i) graph.replay();
  }
  at::manual_seed(6);
  EXPECT_TRUE(same(draw(), of_six[0]));
  expect_the_rest_of(of_six);

  graph.reset();
  EXPECT_TRUE(same(first_draws_of(5)[3], of_five[3]));
}

TEST(Generator, SeedingLeavesAnotherThreadsFailureAlone) {
  SCONCE_NEEDS_GPU();
  Tensor drawn;
  at::cuda::CUDAGraph graph;
  graph.capture([&] { drawn = draw(); });
  const Tensor expected = first_draws_of(1)[0];
  std::thread([] {
    at::embedding(at::ones({4, 4}, at::kCUDA), at::tensor({9}, at::kCUDA));
  }).join();
  EXPECT_NO_THROW(at::manual_seed(1));
  EXPECT_TRUE(same(draw(), expected));
  EXPECT_THROW(c10::cuda::device_synchronize(), c10::Error);
}

TEST(Generator, AGraphSamplesAnewFromOneThatItOutlives) {
  SCONCE_NEEDS_GPU();
  const Tensor weights = at::rand({4, 50}, at::kCUDA);
  const auto sample = [&](const at::Generator& from) {
    return at::cat({weights.multinomial(1, false, from), weights.multinomial(3, true, from)}, 1);
  };
  at::Generator generator = at::cuda::detail::createCUDAGenerator();
  const at::Generator twin = generator.clone();
  Tensor tokens;
  at::cuda::CUDAGraph graph;
  graph.register_generator_state(generator);
  graph.capture([&] { tokens = sample(generator); });
  graph.replay();
  EXPECT_TRUE(same(tokens, sample(twin)));
  EXPECT_EQ(generator.get_offset(), twin.get_offset());
  generator = {};
  graph.replay();
  EXPECT_TRUE(same(tokens, sample(twin)));

  weights[1][2] = -3;
  graph.replay();
  EXPECT_ERROR(c10::Error, tokens.cpu(), "weight -3", "[1, 2]");
  weights[1][2] = 1;
  graph.replay();
  EXPECT_NO_THROW(tokens.cpu());
}

TEST(Generator, RefusesASeedThatReplaysWouldNotRepeat) {
  SCONCE_NEEDS_GPU();
  at::Generator generator = at::cuda::detail::createCUDAGenerator();
  generator.set_current_seed(1);
  const auto draw_then_seed = [&] {
    at::rand({4}, generator, at::kCUDA);
    generator.set_current_seed(2);
  };
  at::cuda::CUDAGraph graph;
  EXPECT_ERROR(c10::Error, graph.capture(draw_then_seed), "seed it before each replay");
  EXPECT_ERROR(c10::Error, graph.capture([] { at::manual_seed(2); }), "seed it before each replay");
  EXPECT_EQ(generator.current_seed(), 1);
  EXPECT_EQ(generator.get_offset(), 0);
}

TEST(Generator, ThreadsAndTheirGraphsNeverShareADraw) {
  SCONCE_NEEDS_GPU();
  const at::Generator generator = at::cuda::detail::createCUDAGenerator();
  const auto one = [&] {
    return at::rand({1}, generator, at::device(at::kCUDA).dtype(at::kDouble));
  };
  constexpr int kThreads = 4;
  constexpr int kRounds = 5;
  std::vector<double> drawn(size_t{kThreads} * kRounds * 2);
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (size_t first = 0; first < kThreads; ++first) {
    threads.emplace_back([&, first] {
      const c10::cuda::CUDAStreamGuard own(c10::cuda::getStreamFromPool());
      for (size_t i = first; 2 * i < drawn.size(); i += kThreads) {
        drawn[2 * i] = one().item<double>();
        Tensor replayed;
        at::cuda::CUDAGraph graph;
        graph.capture([&] { replayed = one(); });
        graph.replay();
        drawn[2 * i + 1] = replayed.item<double>();
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(std::set(drawn.begin(), drawn.end()).size(), drawn.size());
  EXPECT_EQ(generator.get_offset(), drawn.size());
}

TEST(Generator, ServesOnlyItsOwnKindOfDevice) {
  SCONCE_NEEDS_GPU();
  EXPECT_ERROR(c10::Error, at::rand({1}, at::detail::createCPUGenerator(), at::kCUDA), "for cuda",
               "for cpu");
  EXPECT_ERROR(c10::Error, at::rand({1}, at::make_generator<at::CUDAGeneratorImpl>()), "for cuda",
               "for cpu");
}

TEST(SamplingKernels, Compile) {
  using namespace at::native::cuda;
  numeric_test::expect_compiles<CheckChancesVariant>(
      {{at::kBFloat16, at::math::Chances::Weights},
       {at::kDouble, at::math::Chances::Probabilities}});
  numeric_test::expect_compiles<PickVariant>({{}});
}

}  // namespace
}  // namespace sconce_test
