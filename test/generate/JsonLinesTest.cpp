#include <generate/Tiny.h>
#include <nlohmann/json.hpp>

#include <map>
#include <sstream>

#include "../../examples/generate/JsonLines.h"

namespace sconce_test {
namespace {

std::map<int, Answer> answers_by_line(const std::string& text, Batcher& batcher) {
  std::istringstream requests(text);
  std::stringstream written;
  generate::serve_lines(batcher, requests, written);
  std::map<int, Answer> answers;
  for (std::string line; std::getline(written, line);) {
    const auto fields = nlohmann::json::parse(line);
    EXPECT_TRUE(answers.emplace(fields["line"], Answer{fields["tokens"], fields.value("error", "")})
                    .second);
  }
  return answers;
}

TEST(GenerateLines, ReadsEveryFieldFromAFileAsWindowsSavesIt) {
  Batcher batcher = tiny_batcher(at::kCPU, 2, 32);
  Request request{{3, 4}, 9, {}, {2.5, 7, 0.75}, UINT64_MAX};
  const Tokens tokens = answers_to({request}, batcher)[0].tokens;
  const std::string fields = R"({"prompt": [3, 4], "max_tokens": 9, "temperature": 2.5,)"
                             R"("top_k": 7, "top_p": 0.75, "seed": 18446744073709551615)";
  const std::map<int, Answer> answers = answers_by_line(
      c10::str("\xEF\xBB\xBF", fields, "}\r\n\r\n", fields, ", \"stop\": [", tokens[0], "]}"),
      batcher);
  ASSERT_EQ(answers.size(), 2);
  EXPECT_EQ(answers.at(1).tokens, tokens);
  EXPECT_EQ(answers.at(3).tokens, Tokens{tokens[0]});
}

TEST(GenerateLines, AMalformedRequestFailsAlone) {
  const std::pair<std::string, const char*> cases[] = {
      {"1 2 3", "parse error"},
      {"\xFF", "parse error"},
      {"[1, 2]", "a request must be an object, but is an array"},
      {"{}", "the prompt has no tokens"},
      {R"({"prompt": "Hello"})", "prompt must be an array of token ids, but is \"Hello\""},
      {R"({"prompt": [1.5]})", "a token of prompt must be an int64, but is 1.5"},
      {R"({"prompt": [9223372036854775808]})", "but is 9223372036854775808"},
      {R"({"prompt": )" + std::string(100'000, '[') + std::string(100'000, ']') + R"(, "seed": 1})",
       "but is an array"},
      {R"({"prompt": [1], "topk": 2})", "no field named topk"},
      {R"({"prompt": [1], "seed": -1})", "seed must be a uint64, but is -1"},
      {R"({"prompt": [1], "max_tokens": 0})", "max_tokens must be 1 or more, but is 0"},
      {R"({"prompt": [1], "temperature": null})", "temperature must be a number, but is null"},
      {R"({"prompt": [1], "temperature": -1})", "temperature must be 0 or more, but is -1"},
      {R"({"prompt": [1], "top_k": -2})", "top_k must be 0 or more, but is -2"},
      {R"({"prompt": [1], "top_p": 0})", "top_p must be above 0 and at most 1, but is 0"},
      {R"({"prompt": [1, 99]})", "index 99"}};
  std::string text;
  for (const auto& [line, error] : cases) text += line + "\n{\"prompt\": [1], \"max_tokens\": 3}\n";
  Batcher batcher = tiny_batcher(at::kCPU, 2, 32);
  const std::map<int, Answer> answers = answers_by_line(text, batcher);
  for (int number = 0; const auto& [line, error] : cases) {
    EXPECT_TRUE(mentions(answers.at(++number).error, {error}));
    EXPECT_EQ(answers.at(++number).tokens.size(), 3);
  }
}

}  // namespace
}  // namespace sconce_test
