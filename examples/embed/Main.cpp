// Reads a sentence's token ids from each line, and writes its embedding, or why it has none.

#include <ATen/Context.h>

#include <CLI/CLI.hpp>

#include <iostream>
#include <sstream>

#include "Service.h"

namespace {

std::future<embed::Embedding> submit_line(embed::Service& service, const std::string& line) try {
  std::istringstream numbers(line);
  embed::Tokens tokens;
  for (int64_t token = 0; !(numbers >> std::ws).eof(); tokens.push_back(token)) {
    if (!(numbers >> token)) throw std::invalid_argument("a line must hold only token ids");
  }
  return service.submit(std::move(tokens));
} catch (const std::invalid_argument&) {
  std::promise<embed::Embedding> refused;
  refused.set_exception(std::current_exception());
  return refused.get_future();
}

void print(std::future<embed::Embedding> answer, size_t line) try {
  for (const char* gap = ""; const float value : answer.get())
    std::cout << std::exchange(gap, " ") << value;
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cout << "refused\n";
  std::cerr << "line " << line << ": " << error.what() << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app(
      "Embeds sentences, given as a line of token ids each, with the model that export.py saves.");
  std::string model;
  std::string device = at::hasCUDA() ? "cuda" : "cpu";
  int workers = 2;
  size_t batch = 32;
  app.add_option("MODEL", model, "Such as minilm.pt2")->required();
  app.add_option("--device", device)->capture_default_str();
  app.add_option("--workers", workers)->check(CLI::Range(1, 64))->capture_default_str();
  app.add_option("--batch", batch, "The most requests in a batch")
      ->check(CLI::Range(1, 4096))
      ->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  embed::Service service(at::Program::load(model, {.device = at::Device(device)}), workers, batch);
  std::deque<std::future<embed::Embedding>> answers;
  size_t printed = 0;
  const auto print_down_to = [&](size_t waiting) {
    for (; answers.size() > waiting; answers.pop_front())
      print(std::move(answers.front()), ++printed);
  };
  for (std::string line; std::getline(std::cin, line);) {
    answers.push_back(submit_line(service, line));
    print_down_to(2 * batch * workers);
  }
  print_down_to(0);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
