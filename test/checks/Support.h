#pragma once

#include <c10/util/Warning.h>

#include <gtest/gtest.h>
#include <support/ChildProcess.h>
#include <support/FakeDriver.h>
#include <support/Gpu.h>
#include <support/TempFolder.h>
#include <support/Thrown.h>

#include <string>
#include <vector>

namespace sconce_test {

// Collects this thread's warnings while it lives.
struct Warnings : c10::WarningHandler {
  void process(const c10::Warning& warning) override { messages.push_back(warning.msg()); }

  std::vector<std::string> messages;
  c10::WarningUtils::WarningHandlerGuard guard{this};
};

}  // namespace sconce_test
