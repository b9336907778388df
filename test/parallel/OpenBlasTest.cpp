// Each holds for every build of OpenBLAS; LD_LIBRARY_PATH chooses another.

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <ATen/native/cpu/matmul/OpenBlasSoname.h>

#include <dlfcn.h>
#include <support/AddressSpace.h>
#include <support/ChildProcess.h>
#include <support/Fork.h>
#include <support/Throws.h>

#include <filesystem>
#include <latch>
#include <thread>

namespace sconce_test {
namespace {

bool multiplies(int64_t edge, at::ScalarType dtype = at::kFloat) {
  const at::Tensor ones = at::ones({edge, edge}, dtype);
  return at::equal(ones.mm(ones), at::full({edge, edge}, edge, dtype));
}

void multiply_on_threads(int count, int64_t edge) {
  std::latch ready(count);
  std::vector<std::jthread> threads(count);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      ready.arrive_and_wait();
      EXPECT_TRUE(multiplies(edge));
    });
  }
}

TEST(OpenBlas, WithNoRoomForItsBufferAProductIsOutOfMemory) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer needs the whole address space";
  SCONCE_IN_CHILD_PROCESS("OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=2");
  alarm(60);
  leave_address_space(90);
  for (const at::ScalarType dtype : {at::kFloat, at::kDouble, at::kHalf}) {
    EXPECT_ERROR(c10::OutOfMemoryError, multiplies(256, dtype), "OpenBLAS", "address space");
  }
  EXPECT_THROW(at::ones({900, 900}).mv(at::ones({900})), c10::OutOfMemoryError);
  EXPECT_THROW(at::conv2d(at::ones({4, 32, 32, 32}), at::ones({32, 32, 3, 3})),
               c10::OutOfMemoryError);
  EXPECT_TRUE(multiplies(64, at::kLong));
  leave_address_space(1000);
  EXPECT_TRUE(multiplies(256));
}

TEST(OpenBlas, WithRoomForOneBufferThreadsTakeTurns) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer needs the whole address space";
  SCONCE_IN_CHILD_PROCESS("OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1");
  alarm(60);
  ASSERT_TRUE(multiplies(512));
  leave_address_space(120);
  for (const int threads : {4, 1000}) {  // The stacks of the second team do not fit.
    at::set_num_threads(threads);
    EXPECT_TRUE(multiplies(1024));
  }
}

TEST(OpenBlas, NoAmountOfRoomHangsAProduct) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer needs the whole address space";
  SCONCE_IN_CHILD_PROCESS("OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=4", "OMP_WAIT_POLICY=passive");
  for (size_t room = 20; room < 900; room += 20) {
    expect_success_in_fork([room] {
      leave_address_space(room);
      try {
        EXPECT_TRUE(multiplies(256) && multiplies(256));
      } catch (const c10::OutOfMemoryError&) {
        EXPECT_LT(room, 500);
      }
    });
  }
}

TEST(OpenBlas, AProgramThatStartsUnderALimitEnds) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer needs the whole address space";
  if (is_child_process()) {
    try {
      std::puts(multiplies(256) ? "multiplied" : "wrong");
    } catch (const c10::OutOfMemoryError& error) {
      std::puts(error.what());
    }
    return;
  }
  for (const auto& [mebibytes, outcome] :
       {std::pair(100, "out of host memory"), {400, "multiplied"}}) {
    const ProcessResult child = run_program(
        {"sh", "-c", c10::str("ulimit -v ", mebibytes << 10, "; exec timeout 60 \"$@\""), "sh",
         std::filesystem::read_symlink("/proc/self/exe"), "--gtest_filter=OpenBlas.AProgramThat*"},
        {"SCONCE_TEST_CHILD=1", "OMP_NUM_THREADS=2"});
    EXPECT_EQ(child.exit_code, 0) << child.err;
    EXPECT_TRUE(mentions(child.out, {outcome}));
  }
}

TEST(OpenBlas, ServesMoreCallersThanItsTableHolds) {
  const ProcessResult child = run_in_child(
      [] {
        alarm(200);
        multiply_on_threads(300, 768);
      },
      {"OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive"});
  EXPECT_EQ(child.exit_code, 0) << child.out;
  EXPECT_EQ(child.err, "");
}

TEST(OpenBlas, WorksInAChildForkedAtAnyMoment) {
  SCONCE_IN_CHILD_PROCESS("OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive");
  const auto child = [] {
    EXPECT_TRUE(multiplies(256));
    at::set_num_threads(1);
    EXPECT_TRUE(multiplies(256));
  };
  ASSERT_TRUE(multiplies(256));
  expect_success_in_fork(child);
  // A sanitizer's allocator may be locked at a fork.
  if (kIsSanitized) return;
  const std::jthread busy([](const std::stop_token& stop) {
    while (!stop.stop_requested()) EXPECT_TRUE(multiplies(128));
  });
  for (int i = 0; i < 20; ++i) expect_success_in_fork(child);
}

TEST(OpenBlas, KeepsTheUsersThreadCounts) {
  SCONCE_IN_CHILD_PROCESS("OMP_NUM_THREADS=2");
  void* const library = dlopen(SCONCE_OPENBLAS_SONAME, RTLD_NOW | RTLD_NOLOAD);
  ASSERT_NE(library, nullptr);
  auto* const blas_threads =
      reinterpret_cast<int (*)()>(dlsym(library, "openblas_get_num_threads"));
  const int before = blas_threads();
  EXPECT_TRUE(multiplies(16) && multiplies(256));
  EXPECT_EQ(blas_threads(), before);
  EXPECT_EQ(at::get_num_threads(), 2);
}

}  // namespace
}  // namespace sconce_test
