#pragma once

#include <c10/util/Warning.h>

#include <gtest/gtest.h>
#include <support/ChildProcess.h>
#include <support/FakeDriver.h>
#include <support/Gpu.h>
#include <support/TempFolder.h>
#include <support/Thrown.h>

#include <cstdlib>
#include <string>
#include <vector>

namespace sconce_test {

// Collects this thread's warnings while it lives.
struct Warnings : c10::WarningHandler {
  void process(const c10::Warning& warning) override { messages.push_back(warning.msg()); }

  std::vector<std::string> messages;
  c10::WarningUtils::WarningHandlerGuard guard{this};
};

// An environment entry that makes a child look for libraries in `folder` first.
inline std::string libraries_first_from(const TempFolder& folder) {
  const char* inherited = std::getenv("LD_LIBRARY_PATH");
  return "LD_LIBRARY_PATH=" + folder.path() +
         (inherited != nullptr ? std::string(":") + inherited : "");
}

}  // namespace sconce_test
