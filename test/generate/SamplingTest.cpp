#include <generate/Tiny.h>

#include <cmath>
#include <map>
#include <numeric>

namespace sconce_test {
namespace {

using generate::Draw;
using generate::Sampling;

SCONCE_ON_EACH_DEVICE(GenerateSampling);

const std::vector<double> kChances{0.1, 0.4, 0, 0.05, 0.3, 0.15};

at::Tensor sampled(const std::vector<Draw>& draws, at::Device device) {
  const at::Tensor logits = (at::tensor(kChances).log() + 3).to(device, at::kFloat);
  return generate::sample(logits.expand({std::ssize(draws), -1}), draws).cpu();
}

// Evenly spaced draws give each token its share to within one, and none to a token that is cut off.
void expect_shares(const Sampling& sampling, const std::vector<double>& weights,
                   at::Device device) {
  constexpr int kDraws = 500;
  std::vector<Draw> draws{{sampling, 0}, {sampling, std::nextafter(1.0, 0.0)}};
  for (int i = 1; i < kDraws - 1; ++i) draws.push_back({sampling, i / (kDraws - 1.0)});
  const std::vector<double> counts =
      values_of(sampled(draws, device).bincount({}, std::ssize(weights)));
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (size_t token = 0; token < weights.size(); ++token) {
    EXPECT_NEAR(counts[token], kDraws * weights[token] / total, weights[token] == 0 ? 0 : 1.5)
        << "token " << token << " with " << sampling.temperature << ", " << sampling.top_k << ", "
        << sampling.top_p;
  }
}

TEST_P(GenerateSampling, FollowsTheSoftmaxAtItsTemperature) {
  expect_shares({}, kChances, device());
  for (const double temperature : {0.5, 3.0})
    expect_shares({temperature}, values_of(at::tensor(kChances).pow(1 / temperature)), device());
  for (const double temperature : {0.0, 1e-300})
    expect_shares({temperature}, {0, 1, 0, 0, 0, 0}, device());
}

TEST_P(GenerateSampling, CutsOffByTopKAndThenByTopP) {
  expect_shares({.top_k = 1}, {0, 1, 0, 0, 0, 0}, device());
  expect_shares({.top_k = 3}, {0, 0.4, 0, 0, 0.3, 0.15}, device());
  expect_shares({.top_k = 1000}, kChances, device());
  expect_shares({.top_p = 1e-30}, {0, 1, 0, 0, 0, 0}, device());
  expect_shares({.top_p = 0.69}, {0, 0.4, 0, 0, 0.3, 0}, device());
  expect_shares({.top_p = 0.71}, {0, 0.4, 0, 0, 0.3, 0.15}, device());
  // Two tokens have 0.7 of all, but 0.82 of the top three, and 0.88 once squared.
  expect_shares({.top_k = 3, .top_p = 0.8}, {0, 0.4, 0, 0, 0.3, 0}, device());
  expect_shares({.temperature = 0.5, .top_p = 0.8}, {0, 0.16, 0, 0, 0.09, 0}, device());
}

TEST_P(GenerateSampling, ARowIgnoresItsNeighboursEvenWhereLogitsTie) {
  const at::Tensor logits = at::randint(40, {6, 3000}, on(at::kBFloat16));
  logits[4][7].fill_(NAN);
  logits[5][9].fill_(INFINITY);
  const std::vector<Draw> draws{
      {}, {{.top_k = 90}, 0.9}, {{.top_p = 0.9}, 0.7}, {{}, 0.5}, {{}, 0.5}, {}};
  const at::Tensor together = generate::sample(logits, draws).cpu();
  for (int64_t row = 0; row < 6; ++row) {
    const auto alone = generate::sample(logits.narrow(0, row, 1), {&draws[row], 1}).item<int64_t>();
    EXPECT_EQ(together[row].item<int64_t>(), alone) << row;
    EXPECT_EQ(alone == generate::kNoToken, row >= 4) << row;
  }
}

// At a huge temperature the candidates are all as likely, so this sees the requests' random
// numbers.
TEST(GenerateSeeds, GiveEvenAndFreshDraws) {
  std::vector<Request> requests(128, {{1}, 2, {}, {.temperature = kHugeTemperature, .top_k = 4}});
  for (uint64_t seed = 0; Request & request : requests) request.seed = seed++;
  Batcher batcher = tiny_batcher(at::kCPU, 16, 4);
  std::map<Tokens, int> counts;
  for (const Answer& answer : answers_to(requests, batcher)) ++counts[answer.tokens];
  // Four first tokens, and four after each. One number for both draws would give four pairs.
  ASSERT_EQ(counts.size(), 16);
  double chi_squared = 0;
  for (const auto& [tokens, count] : counts) chi_squared += std::pow(count - 8, 2) / 8;
  EXPECT_LT(chi_squared, 37.7);  // Exceeded once in a thousand, with 15 degrees of freedom.
}

}  // namespace
}  // namespace sconce_test
