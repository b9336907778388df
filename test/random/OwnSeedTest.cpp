#include <ATen/core/dispatch/Dispatcher.h>

#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(OwnSeed);

at::Generator seeded(at::Device device, uint64_t seed) {
  at::Generator generator = at::globalContext().defaultGenerator(device).clone();
  generator.set_current_seed(seed);
  return generator;
}

Tensor every_draw(at::Device device, const std::optional<at::Generator>& generator) {
  const Tensor halves = at::full({9}, 0.5, device);
  return at::cat({at::rand({9}, generator, device), at::randn({9}, generator, device),
                  at::randint(99, {9}, generator, device),
                  at::randint(5, 99, {9}, generator, device), at::rand_like(halves, generator),
                  at::randn_like(halves, generator), at::randint_like(halves, 99, generator),
                  at::randint_like(halves, 5, 99, generator), at::randperm(9, generator, device),
                  at::bernoulli(halves, generator), at::bernoulli(halves, 0.5, generator),
                  halves.multinomial(5, false, generator), halves.multinomial(5, true, generator),
                  halves.clone().exponential_(1, generator)});
}

TEST_P(OwnSeed, GivesWhatTheDefaultGeneratorWouldAndLeavesThatAlone) {
  const Tensor own = every_draw(device(), seeded(device(), 1));
  EXPECT_EQ(at::globalContext().defaultGenerator(device()).get_offset(), 0);
  EXPECT_TRUE(same(own, every_draw(device(), std::nullopt)));
  EXPECT_TRUE(close(own, every_draw(at::kCPU, at::detail::createCPUGenerator(1))));
  EXPECT_FALSE(same(own, every_draw(device(), seeded(device(), 2))));
}

TEST_P(OwnSeed, ASeedKeepsItsNumbersFromVersionToVersion) {
  EXPECT_EQ(values_of(at::randint(1000, {4}, device())), (Values{796, 31, 162, 184}));
}

TEST_P(OwnSeed, ItsPlaceCanBeSavedAndCopied) {
  at::Generator generator = seeded(device(), 7);
  const auto draw = [&](const at::Generator& from) { return at::rand({9}, from, device()); };
  draw(generator);
  const Tensor state = generator.get_state();
  const at::Generator twin = generator.clone();
  const Tensor second = draw(generator);
  EXPECT_TRUE(same(draw(twin), second));
  generator.set_offset(1);
  EXPECT_TRUE(same(draw(generator), second));
  const uint64_t unpredictable = generator.seed();
  EXPECT_EQ(generator.current_seed(), unpredictable);
  EXPECT_FALSE(same(draw(generator), second));
  const std::scoped_lock lock(generator.mutex());
  generator.set_state(state);
  EXPECT_EQ(generator.current_seed(), 7);
  EXPECT_TRUE(same(draw(generator), second));
  EXPECT_ERROR(c10::Error, generator.set_state(state.slice(0, 1)), "16 bytes, not 15");
  EXPECT_ERROR(c10::Error, at::Generator().current_seed(), "undefined");
}

TEST_P(OwnSeed, PassesThroughABoxedCall) {
  c10::Stack stack{at::empty(9, on()), 0.0, 1.0, seeded(device(), 7)};
  EXPECT_TRUE(mentions(c10::str(stack.back()), {"Generator on"}));
  c10::Dispatcher::singleton().findSchemaOrThrow("aten::uniform_", "").callBoxed(stack);
  EXPECT_TRUE(same(stack[0].toTensor(), at::rand({9}, seeded(device(), 7), device())));
}

}  // namespace
}  // namespace sconce_test
