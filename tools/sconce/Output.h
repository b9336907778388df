#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <string>

namespace sconce_command {

using Json = nlohmann::ordered_json;

enum ExitCode : uint8_t { kSuccess = 0, kFailure = 1, kBadUsage = 2 };

// What a subcommand has to say, both ways.
struct Output {
  Json json;
  std::string text;
  ExitCode exit_code = kSuccess;
};

}  // namespace sconce_command
