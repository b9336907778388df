#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <functional>

namespace sconce_test {

// A child that hangs is ended, and fails the test.
inline void expect_success_in_fork(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const auto& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
    const int inherited = result.total_part_count();
    EXPECT_NO_THROW(body());
    std::fflush(nullptr);
    _exit(result.total_part_count() > inherited ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace sconce_test
