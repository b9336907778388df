#pragma once

// The decoder that export.py makes.

#include <support/Differential.h>
#include <support/Throws.h>

#include "../../examples/generate/Batcher.h"

namespace sconce_test {

using generate::Answer;
using generate::Batcher;
using generate::Request;
using generate::Tokens;

/// The tokens below this are ordinary. This one embeds as NaN, and the rest not at all.
inline constexpr int64_t kNaNToken = 60;
/// Makes every token as likely as any other, those too.
inline constexpr double kHugeTemperature = 1e9;
inline constexpr int64_t kChunk = 8;

inline at::Program load_tiny(at::Device device) {
  return at::Program::load(SCONCE_TEST_FOLDER "/tiny.pt2", {.device = device, .replay = true});
}

inline Batcher tiny_batcher(at::Device device, int64_t slots, int64_t context) {
  return {{load_tiny(device), slots, context}, kChunk};
}

/// Starts each request as soon as there is a slot for it.
inline std::vector<Answer> answers_to(const std::vector<Request>& requests, Batcher& batcher) {
  std::vector<Answer> answers(requests.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    while (batcher.free_slots() == 0) batcher.step();
    batcher.start(requests[i], [&answers, i](Answer answer) { answers[i] = std::move(answer); });
  }
  while (batcher.running() > 0) batcher.step();
  return answers;
}

}  // namespace sconce_test
