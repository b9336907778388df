#include <support/ChildProcess.h>

#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <system_error>

namespace sconce_test {
namespace {

constexpr const char* kChildMark = "SCONCE_TEST_CHILD";

// A file rather than a pipe, which a talkative child would fill.
class CapturedOutput {
 public:
  CapturedOutput() = default;
  CapturedOutput(const CapturedOutput&) = delete;
  CapturedOutput& operator=(const CapturedOutput&) = delete;
  ~CapturedOutput() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  std::string text() const {
    std::ifstream file(fmt::format("/proc/self/fd/{}", descriptor_));
    return {std::istreambuf_iterator<char>(file), {}};
  }

 private:
  int descriptor_ = memfd_create("output", MFD_CLOEXEC);
};

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> with_inherited(const std::vector<std::string>& overrides) {
  std::vector<std::string> all = overrides;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view inherited = *entry;
    const std::string_view name = inherited.substr(0, inherited.find('=') + 1);
    bool keep = !name.starts_with("GTEST_");  // sharding and reports are the parent's business
    for (const std::string& given : overrides) keep = keep && !given.starts_with(name);
    if (keep) all.emplace_back(inherited);
  }
  return all;
}

void skip(const std::string& why) { GTEST_SKIP() << why; }

}  // namespace

bool is_child_process() { return std::getenv(kChildMark) != nullptr; }

ProcessResult run_program(const std::vector<std::string>& command,
                          const std::vector<std::string>& environment) {
  std::vector<std::string> arguments = command;
  std::vector<std::string> variables = with_inherited(environment);
  const CapturedOutput out;
  const CapturedOutput err;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.descriptor(), STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, command.at(0).c_str(), &actions, nullptr,
                   null_terminated(arguments).data(), null_terminated(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), out.text(), err.text()};
}

ProcessResult rerun_current_test(std::vector<std::string> environment) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  environment.push_back(fmt::format("{}=1", kChildMark));
  return run_program({std::filesystem::read_symlink("/proc/self/exe"),
                      fmt::format("--gtest_filter={}.{}", test.test_suite_name(), test.name())},
                     environment);
}

ProcessResult run_in_child(const std::function<void()>& body,
                           const std::vector<std::string>& environment) {
  if (!is_child_process()) return rerun_current_test(environment);
  body();
  std::exit(testing::Test::HasFailure() ? 1 : 0);  // NOLINT(concurrency-mt-unsafe)
}

bool delegate_to_child(const std::vector<std::string>& environment) {
  if (is_child_process()) return false;
  const ProcessResult result = rerun_current_test(environment);
  EXPECT_EQ(result.exit_code, 0) << result.out << result.err;
  if (result.exit_code == 0 && result.out.find("[  SKIPPED ]") != std::string::npos) {
    skip(result.out);
  }
  return true;
}

}  // namespace sconce_test
