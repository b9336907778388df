// A small network in C++, then an exported one, serve a few requests. The bad ones fail alone, and
// name their lines.

#include <ATen/ATen.h>
#include <ATen/Program.h>

#include <iostream>
#include <vector>

namespace {

constexpr int64_t kWords = 1000;
constexpr int64_t kWidth = 32;
constexpr int64_t kClasses = 10;

struct Network {
  at::Tensor words = at::randn({kWords, kWidth});
  at::Tensor filters = at::randn({kWidth, kWidth, 3}) * 0.1;
  at::Tensor filter_bias = at::randn({kWidth}) * 0.1;
  at::Tensor head = at::randn({kClasses, kWidth});

  Network to(at::Device device) const {
    return {words.to(device), filters.to(device), filter_bias.to(device), head.to(device)};
  }

  at::Tensor classify(const std::vector<int64_t>& tokens) const {
    const at::Tensor indices = at::tensor(tokens).to(words.device());
    const at::Tensor embedded = at::embedding(words, indices);
    const at::Tensor features = at::conv1d(embedded.t().unsqueeze(0), filters, filter_bias);
    const at::Tensor pooled = (at::gelu(features) * 0.5 + at::tanh(features)).mean(2);
    return at::linear(pooled, head).softmax(1).cpu();
  }
};

struct Request {
  std::vector<int64_t> tokens;
  bool valid;
};

bool serves_exported_model(at::Device device) {
  const at::Program model = at::Program::load(DEMO_MODEL, {.device = device});
  std::vector<int64_t> served;
  for (const int64_t token : {50300, 7}) {
    const at::Tensor ids = at::tensor({int64_t{3}, token}).view({1, 2});
    std::cout << "\nThe exported model on [3, " << token << "]\n  ";
    try {
      const at::Tensor logits = model({ids.to(device), at::ones_like(ids).to(device)})[1];
      const auto next = logits[0][-1].argmax().item<int64_t>();
      std::cout << "the next token is " << next << "\n";
      served.push_back(token);
    } catch (const c10::IndexError& error) {
      std::cout << error.what() << "\n";
    }
  }
  return served == std::vector<int64_t>{7};
}

}  // namespace

int main() try {
  const at::Device device = at::hasCUDA() ? at::kCUDA : at::kCPU;
  std::cout << "Running on " << (device.is_cuda() ? "the GPU" : "the CPU: no GPU is usable")
            << ".\n";

  at::manual_seed(0);
  const Network reference;
  const Network network = reference.to(device);
  const std::vector<Request> requests{
      {{4, 8, 15, 16, 23, 42}, true},
      {{7, 7}, false},  // Shorter than the filters: the host sees that.
      {{2, 71, 828, 182}, true},
      {{3, 14, 1592, 65}, false},  // No such word: on a GPU, only the kernel sees that.
      {{161, 803, 398, 874, 989}, true},
  };

  bool as_expected = true;
  for (const auto& [tokens, valid] : requests) {
    std::cout << "\nRequest " << at::IntArrayRef(tokens) << "\n  ";
    try {
      const at::Tensor scores = network.classify(tokens);
      std::cout << "class " << scores.argmax().item<int64_t>() << ", probability "
                << scores.max().item<float>() << "\n";
      as_expected &= valid && at::allclose(scores, reference.classify(tokens), 1e-3, 1e-5);
    } catch (const c10::Error& error) {
      std::cout << error.what() << "\n";
      as_expected &= !valid;
    }
  }
  as_expected &= serves_exported_model(device);
  std::cout << (as_expected ? "\nThe three bad requests failed, and all others were served.\n"
                            : "\nA request did not end as it should have.\n");
  return as_expected ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
