// What an aborted NCCL may leave behind: its kernels end, and deliver old or arbitrary bytes.

#include <ATen/math/Handshake.h>

#include <gtest/gtest.h>

#include <functional>

namespace sconce_test {
namespace {

using at::math::Handshake;
using at::math::Progress;
using Stage = Handshake::Stage;

struct Party {
  Handshake::Verdict run(Stage stage, int rank) {
    return Handshake{stage,      {{}, 1, -1}, rank,     2,     rank,
                     signatures, seals,       counters, skips, &progress}
        .run(false);
  }

  at::math::Signature signatures[2]{};
  uint64_t seals[2]{};
  int64_t counters[4]{};
  int64_t skips[3]{};
  Progress progress{};
};

class TwoParties : public testing::Test {
 protected:
  // Rank 0's verdict, if `mishap` comes just before this stage.
  int verdict_with(Stage when, const std::function<void()>& mishap) {
    for (const Stage stage : {Stage::Open, Stage::Compare, Stage::Seal}) {
      if (stage == when) mishap();
      first.run(stage, 0);
      second.run(stage, 1);
      if (stage == Stage::Open) {
        first.signatures[1] = second.signatures[1];
        second.signatures[0] = first.signatures[0];
      }
    }
    first.seals[1] = second.seals[1];
    if (when == Stage::Judge) mishap();
    return first.run(Stage::Judge, 0).kind;
  }

  void SetUp() override {
    ASSERT_EQ(verdict_with(Stage::Open, [] {}), Handshake::Verdict::kClean);
  }

  Party first, second;
};

TEST_F(TwoParties, FailIfThePeerAbortedDuringTheCollective) {
  EXPECT_EQ(verdict_with(Stage::Seal, [&] { second.progress.is_aborted = 1; }),
            Handshake::Verdict::kBroken);
  EXPECT_EQ(first.progress.trouble, Progress::kDesertion);
  EXPECT_EQ(first.progress.other_rank, 1);
}

TEST_F(TwoParties, FailOnThePeersLastSeal) {
  const uint64_t last = second.seals[1];
  EXPECT_EQ(verdict_with(Stage::Judge, [&] { first.seals[1] = last; }),
            Handshake::Verdict::kBroken);
}

TEST_F(TwoParties, FailOnAnEchoOfTheirOwnSeal) {
  EXPECT_EQ(verdict_with(Stage::Judge, [&] { first.seals[1] = first.seals[0]; }),
            Handshake::Verdict::kBroken);
}

TEST_F(TwoParties, FailOnThePeersLastSignature) {
  const at::math::Signature last = second.signatures[1];
  EXPECT_EQ(verdict_with(Stage::Compare, [&] { first.signatures[1] = last; }),
            Handshake::Verdict::kBroken);
  EXPECT_EQ(first.progress.begun, first.progress.ended);
}

}  // namespace
}  // namespace sconce_test
