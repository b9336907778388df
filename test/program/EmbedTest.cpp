#include <program/Programs.h>

#include "../../examples/embed/Service.h"

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(EmbedExample);

TEST_P(EmbedExample, DropsTheBadRowsOfABatchAndServesTheRest) {
  const at::Program encoder = load_program("encoder", device());
  const std::vector<embed::Tokens> requests{{1, 2, 3}, {4, 77},      {5}, embed::Tokens(13, 1),
                                            {-9, 6},   {7, 8, 9, 10}};
  const char* const errors[] = {nullptr,    "index 77", nullptr, "at most 12, but is 13",
                                "index -9", nullptr};
  embed::Service service(encoder, 2, 8);
  std::vector<std::future<embed::Embedding>> answers;
  answers.reserve(4 * requests.size());
  for (size_t i = 0; i < 4 * requests.size(); ++i)
    answers.push_back(service.submit(requests[i % requests.size()]));

  for (size_t i = 0; i < answers.size(); ++i) {
    if (const char* error = errors[i % requests.size()]) {
      EXPECT_ERROR(c10::Error, answers[i].get(), error);
      continue;
    }
    const at::Tensor ids = at::tensor(requests[i % requests.size()], on(at::kLong)).unsqueeze(0);
    const at::Tensor mean = encoder({ids, at::ones_like(ids)})[0][0].mean(0);
    EXPECT_TRUE(close(at::tensor(answers[i].get()), mean / mean.norm(), 5)) << i;
  }
}

}  // namespace
}  // namespace sconce_test
