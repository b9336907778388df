#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Context.h>

#include <generate/Tiny.h>
#include <nlohmann/json.hpp>
#include <support/AddressSpace.h>

#include <fstream>
#include <random>

namespace sconce_test {
namespace {

constexpr int64_t kSlots = 16;
constexpr int64_t kContext = 24;

class GenerateExample : public DeviceTest {
 protected:
  GenerateExample() { at::globalContext().setDeterministicAlgorithms(true); }
  ~GenerateExample() override { at::globalContext().setDeterministicAlgorithms(false); }
};
INSTANTIATE_TEST_SUITE_P(, GenerateExample, testing::Values(at::kCPU, at::kCUDA),
                         [](const auto& test) { return at::DeviceTypeName(test.param); });

std::vector<Request> good_requests(size_t count) {
  const generate::Sampling ways[] = {
      {.temperature = 0}, {}, {.temperature = 0.7, .top_k = 5}, {.top_p = 0.8}, {1.5, 20, 0.9}};
  std::mt19937_64 random(1);
  std::vector<Request> requests(count);
  for (Request& request : requests) {
    request.prompt.resize(1 + random() % 12);
    for (int64_t& token : request.prompt) token = static_cast<int64_t>(random() % kNaNToken);
    request.max_tokens = static_cast<int64_t>(1 + random() % 12);
    request.sampling = ways[random() % std::size(ways)];
    request.seed = random();
  }
  return requests;
}

// Its first token is `token`, which so reaches the model in a step of the whole batch.
Request request_that_draws(int64_t token, Batcher& batcher) {
  Request request{{1}, 1, {}, {.temperature = kHugeTemperature}};
  for (; request.seed < 1000; ++request.seed) {
    // Only a high draw reaches the unlikeliest tokens.
    const at::Generator generator = at::detail::createCPUGenerator(request.seed);
    if (at::rand({1}, generator, at::kDouble).item<double>() < 0.9) continue;
    if (answers_to({request}, batcher)[0].tokens == Tokens{token}) break;
  }
  request.max_tokens = 5;
  return request;
}

Request request_past_the_cache(int64_t good_tokens) {
  return {Tokens(kContext + 1 - good_tokens, 7), 100};
}

testing::AssertionResult names_token(const Answer& answer, int64_t token) {
  const std::string value = c10::str("embedding: index ", token, " is out of range");
  return mentions(answer.error, {value, "at modeling_llama.py:", "self.embed_tokens(input_ids)"});
}

testing::AssertionResult names_position(const Answer& answer) {
  const std::string value = c10::str("index ", kContext, " is out of range");
  return mentions(answer.error,
                  {value, "at export_decoder.py:", "keys[self.rows, :, self.positions] ="});
}

TEST_P(GenerateExample, GivesTheGreedyTokensOfTransformers) {
  const auto recorded = nlohmann::json::parse(std::ifstream(SCONCE_TEST_FOLDER "/greedy.json"));
  std::vector<Request> requests;
  for (const auto& each : recorded)
    requests.push_back({each["prompt"], std::ssize(each["tokens"]), {}, {.temperature = 0}});
  Batcher batcher = tiny_batcher(device(), 3, 64);
  const std::vector<Answer> answers = answers_to(requests, batcher);
  ASSERT_EQ(answers.size(), 5);
  for (size_t i = 0; i < answers.size(); ++i)
    EXPECT_EQ(answers[i].tokens, recorded[i]["tokens"].get<Tokens>()) << answers[i].error;
}

TEST_P(GenerateExample, RefusesTheBadConversationsAndChangesNoOther) {
  enum Fault { kTokenInPrompt, kLongPrompt, kTokenInStep, kPositionInStep, kFaults, kNone };
  const auto fault_of = [](size_t i) { return i % 10 == 3 ? Fault(i / 10 % kFaults) : kNone; };
  const auto bad_token = [](int64_t i) { return i % 3 == 0 ? -i : 100 + i; };
  Batcher batcher = tiny_batcher(device(), kSlots, kContext);
  const Request draws_a_bad_token = request_that_draws(62, batcher);
  const std::vector<Request> good = good_requests(kIsSanitized ? 40 : 2000);
  std::vector<Request> mixed = good;
  int64_t bad_in_steps = 0;
  for (int64_t i = 0; Request & request : mixed) {
    const Fault fault = fault_of(i);
    if (fault == kTokenInPrompt) request.prompt[i % request.prompt.size()] = bad_token(i);
    if (fault == kLongPrompt) request.prompt.resize(kContext + 1 + i % 11);
    if (fault == kTokenInStep) request = draws_a_bad_token;
    if (fault == kPositionInStep) request = request_past_the_cache(1 + i % 7);
    bad_in_steps += fault == kTokenInStep || fault == kPositionInStep ? 1 : 0;
    ++i;
  }

  const std::vector<Answer> expected = answers_to(good, batcher);
  const Batcher::Counts before = batcher.counts();
  EXPECT_EQ(before.failed_steps, 0);
  const std::vector<Answer> answers = answers_to(mixed, batcher);
  for (int64_t i = 0; i < std::ssize(answers); ++i) {
    SCOPED_TRACE(i);
    const Answer& answer = answers[i];
    const Fault fault = fault_of(i);
    ASSERT_EQ(std::ssize(expected[i].tokens), good[i].max_tokens) << expected[i].error;
    if (fault == kNone) {
      ASSERT_EQ(answer.tokens, expected[i].tokens) << answer.error;
    } else if (fault == kTokenInPrompt || fault == kTokenInStep) {
      ASSERT_TRUE(names_token(answer, fault == kTokenInStep ? 62 : bad_token(i)));
    } else {
      ASSERT_TRUE(names_position(answer));
      ASSERT_EQ(std::ssize(answer.tokens), fault == kLongPrompt ? 0 : 1 + i % 7);
    }
  }
  const Batcher::Counts after = batcher.counts();
  EXPECT_LE(after.failed_steps, bad_in_steps);
  std::cout << before.steps << " steps with none bad; " << after.steps - before.steps << " and "
            << after.failed_steps << " failed ones with " << bad_in_steps << " bad in steps\n";
}

TEST_P(GenerateExample, RunsAStepAgainOnceForEachFailingOp) {
  Batcher batcher = tiny_batcher(device(), 6, kContext);
  const Request good{{1, 2, 3}, 4};
  const Tokens alone = answers_to({good}, batcher)[0].tokens;
  const std::vector<Request> requests{
      request_past_the_cache(1), request_that_draws(61, batcher), good,
      request_past_the_cache(1), request_that_draws(63, batcher), {{4, 77}}};
  const int64_t steps_before = batcher.counts().steps;
  const std::vector<Answer> answers = answers_to(requests, batcher);
  EXPECT_TRUE(names_position(answers[0]));
  EXPECT_TRUE(names_token(answers[1], 61));
  EXPECT_EQ(answers[2].tokens, alone);
  EXPECT_TRUE(names_position(answers[3]));
  EXPECT_TRUE(names_token(answers[4], 63));
  EXPECT_TRUE(names_token(answers[5], 77));
  EXPECT_EQ(batcher.counts().failed_steps, 2);
  EXPECT_EQ(batcher.counts().steps - steps_before, 3);
}

TEST_P(GenerateExample, TokensFollowFromTheSeedAndNotFromTheSlotOrNeighbours) {
  Batcher batcher = tiny_batcher(device(), 5, kContext);
  const std::vector<Request> requests = good_requests(12);
  const std::vector<Answer> together = answers_to(requests, batcher);
  for (size_t i = 0; i < requests.size(); ++i)
    EXPECT_EQ(answers_to({requests[i]}, batcher)[0].tokens, together[i].tokens) << i;

  const std::vector<Answer> seeded = answers_to(
      {{.prompt = {1}, .max_tokens = 12, .seed = 1}, {.prompt = {1}, .max_tokens = 12, .seed = 2}},
      batcher);
  EXPECT_NE(seeded[0].tokens, seeded[1].tokens);
}

TEST_P(GenerateExample, ANaNFailsItsRequestAndIsNotLeftInTheSlot) {
  Batcher batcher = tiny_batcher(device(), 1, kContext);
  const Request good{{5}, 2};
  const std::vector<Answer> answers = answers_to({good, {{1, 2, 3, kNaNToken, 4}}, good}, batcher);
  EXPECT_EQ(answers[1].error, "the logits at position 4 are not finite");
  EXPECT_EQ(answers[2].error, "");
  EXPECT_EQ(answers[2].tokens, answers[0].tokens);
}

TEST_P(GenerateExample, EndsAtAStopToken) {
  Batcher batcher = tiny_batcher(device(), 1, kContext);
  Request request{{5}, 8};
  Tokens tokens = answers_to({request}, batcher)[0].tokens;
  request.stop = {-1, tokens.at(4)};
  tokens.erase(std::ranges::find(tokens, tokens[4]) + 1, tokens.end());
  EXPECT_EQ(answers_to({request}, batcher)[0].tokens, tokens);
}

TEST(GenerateDecoder, RefusesAContextOrProgramThatCannotServe) {
  EXPECT_ERROR(c10::Error, tiny_batcher(at::kCPU, 1, 129), "at most 128, but is 129");
  const at::Program other =
      at::Program::load(SCONCE_TEST_FOLDER "/../program/programs/encoder.pt2");
  EXPECT_ERROR(std::invalid_argument, generate::Decoder(other, 1, 8), "not from export_decoder.py");
}

TEST(GenerateDecoder, AttendsWithOneOpInEachLayer) {
  const std::vector<at::ProgramStep> plan = load_tiny(at::kCPU).plan();
  EXPECT_EQ(std::ranges::count(plan, "scaled_dot_product_attention", &at::ProgramStep::name), 2);
}

}  // namespace
}  // namespace sconce_test
