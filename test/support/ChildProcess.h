#pragma once

// For tests that poison a process or need a fresh one. CUDA does not survive a fork, so a child is
// this program, started again on the current test alone.

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

namespace sconce_test {

struct ProcessResult {
  int exit_code;  // 128 + the signal if one ended it
  std::string out;
  std::string err;
};

// `environment` holds NAME=VALUE entries, which override the inherited ones.
ProcessResult run_program(const std::vector<std::string>& command,
                          const std::vector<std::string>& environment = {});

ProcessResult rerun_current_test(std::vector<std::string> environment);

// Runs `body` in a child, which then leaves through exit(): with 1 if an expectation failed. The
// child repeats whatever precedes this call in the test, and a test may make only one.
ProcessResult run_in_child(const std::function<void()>& body,
                           const std::vector<std::string>& environment = {});

bool is_child_process();

// True in the parent, once a child has run the rest of the test and its outcome has been adopted.
bool delegate_to_child(const std::vector<std::string>& environment = {});

}  // namespace sconce_test

// The rest of the test runs in a process of its own, with the given NAME=VALUE variables.
#define SCONCE_IN_CHILD_PROCESS(...) \
  if (::sconce_test::delegate_to_child({__VA_ARGS__})) return
