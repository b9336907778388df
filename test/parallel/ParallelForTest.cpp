#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <omp.h>
#include <support/AddressSpace.h>
#include <support/ChildProcess.h>
#include <support/Fork.h>
#include <sys/mman.h>

#include <atomic>
#include <latch>
#include <set>
#include <thread>

namespace sconce_test {
namespace {

int size_of_a_users_team() {
  int size = 0;
#pragma omp parallel reduction(+ : size)
  ++size;
  return size;
}

void expect_pieces_on_threads_of_their_own(int count) {
  std::vector<std::thread::id> threads(count);
  at::parallel_for(0, count, 1, [&](int64_t first, int64_t last) {
    EXPECT_EQ(last, first + 1);
    EXPECT_EQ(at::get_thread_num(), first);
    EXPECT_TRUE(at::in_parallel_region());
    threads[first] = std::this_thread::get_id();
  });
  EXPECT_EQ(threads[0], std::this_thread::get_id());
  EXPECT_EQ(std::set(threads.begin(), threads.end()).size(), count);
}

void expect_one_piece_numbered_zero() {
  for (const int64_t grain : {1, 100}) {
    at::parallel_for(0, 100, grain, [](int64_t first, int64_t last) {
      EXPECT_EQ(last - first, 100);
      EXPECT_EQ(at::get_thread_num(), 0);
    });
  }
}

TEST(ParallelFor, NumbersOnlyItsOwnPieces) {
  SCONCE_IN_CHILD_PROCESS();
  at::set_num_threads(4);
  expect_pieces_on_threads_of_their_own(4);
#pragma omp parallel num_threads(4)
  {
    EXPECT_EQ(at::get_thread_num(), 0);
    EXPECT_TRUE(at::in_parallel_region());
    expect_one_piece_numbered_zero();
  }
  at::parallel_for(0, 4, 1, [](int64_t first, int64_t /*last*/) {
    expect_one_piece_numbered_zero();
    EXPECT_EQ(at::get_thread_num(), first);
  });
  EXPECT_FALSE(at::in_parallel_region());
}

TEST(ParallelFor, SharesItsThreadCountWithTheUsersOpenMP) {
  SCONCE_IN_CHILD_PROCESS("OMP_NUM_THREADS=2");
  std::latch has_asked(1);
  std::latch is_set(1);
  const std::jthread older([&] {
    EXPECT_EQ(at::get_num_threads(), 2);
    has_asked.count_down();
    is_set.wait();
    EXPECT_EQ(at::get_num_threads(), 3);
  });
  has_asked.wait();
  at::set_num_threads(3);
  is_set.count_down();
  EXPECT_EQ(size_of_a_users_team(), 3);
  std::thread([] {
    at::init_num_threads();
    EXPECT_EQ(size_of_a_users_team(), 3);
  }).join();
  omp_set_num_threads(5);
  EXPECT_EQ(at::get_num_threads(), 5);
}

TEST(ParallelFor, RunsAloneIfTheStacksAskedForDoNotFit) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer needs the whole address space";
  SCONCE_IN_CHILD_PROCESS("OMP_NUM_THREADS=3", "OMP_STACKSIZE=256M");
  leave_address_space(300);
  expect_one_piece_numbered_zero();
  leave_address_space(600);
  expect_pieces_on_threads_of_their_own(3);
}

bool reserve(size_t mebibytes) {
  return mmap(nullptr, mebibytes << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
         MAP_FAILED;
}

// Short of room, glibc makes an arena only where it happens to be aligned. So try each place.
TEST(ParallelFor, ANewMallocArenaTakesNoRoomFromTheStacks) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer needs the whole address space";
  SCONCE_IN_CHILD_PROCESS("OMP_NUM_THREADS=4", "OMP_WAIT_POLICY=passive", "OPENBLAS_NUM_THREADS=1");
  for (size_t shift = 64; shift < 128; shift += 2) {
    for (const size_t room : {80, 100}) {
      expect_success_in_fork([&] {
        ASSERT_TRUE(reserve(shift));
        leave_address_space(room);
        std::atomic<int64_t> done = 0;
        at::parallel_for(0, 4, 1, [&](int64_t first, int64_t last) { done += last - first; });
        EXPECT_EQ(done, 4);
      });
    }
  }
}

TEST(ParallelFor, TheFirstPieceTakesNoRoomFromTheStacks) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer needs the whole address space";
  SCONCE_IN_CHILD_PROCESS("OMP_NUM_THREADS=8", "OMP_WAIT_POLICY=passive", "OMP_STACKSIZE=8M");
  const auto fills_the_room = [] {
    leave_address_space(200);
    std::atomic<int> pieces = 0;
    at::parallel_for(0, 8, 1, [&](int64_t first, int64_t /*last*/) {
      while (first == 0 && reserve(8)) {
      }
      ++pieces;
    });
    EXPECT_EQ(pieces, 8);
  };
  for (int i = 0; i < 10; ++i) expect_success_in_fork(fills_the_room);
}

TEST(ParallelFor, AForkedChildHasThreadsWhateverItsParentRan) {
  SCONCE_IN_CHILD_PROCESS("OMP_NUM_THREADS=3");
  const auto uses_threads = [] {
    EXPECT_EQ(at::get_num_threads(), 3);
    for (int i = 0; i < 20; ++i) expect_pieces_on_threads_of_their_own(3);
    const auto fail_last = [](int64_t first, int64_t /*last*/) { TORCH_CHECK(first < 2); };
    EXPECT_THROW(at::parallel_for(0, 3, 1, fail_last), c10::Error);
    at::set_num_threads(2);
    expect_pieces_on_threads_of_their_own(2);
    at::set_num_threads(3);
  };
  expect_success_in_fork(uses_threads);
  EXPECT_EQ(size_of_a_users_team(), 3);
  expect_success_in_fork(uses_threads);
  uses_threads();
  expect_success_in_fork([&] {
    uses_threads();
    expect_success_in_fork(uses_threads);
  });
}

}  // namespace
}  // namespace sconce_test
