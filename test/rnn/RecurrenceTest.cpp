#include <support/Differential.h>
#include <support/Thrown.h>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(Recurrences);

constexpr int64_t kUnits = 4;

/// Appends w_ih, w_hh, b_ih and b_hh.
void add_cell(std::vector<Tensor>& tensors, int64_t gates, int64_t features,
              at::TensorOptions options, int64_t outputs = kUnits) {
  const int64_t rows = gates * kUnits;
  for (const auto& sizes : {std::vector{rows, features}, {rows, outputs}, {rows}, {rows}}) {
    tensors.push_back((at::randn(sizes) / 2).to(options));
  }
}

Tensor affine(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return (x.unsqueeze(-2) * weight).sum(-1) + bias;
}

std::tuple<Tensor, Tensor> lstm_step(const Tensor& x, const Tensor& h, const Tensor& c,
                                     at::TensorList p) {
  const auto gates = (affine(x, p[0], p[2]) + affine(h, p[1], p[3])).chunk(4, -1);
  const Tensor next = gates[1].sigmoid() * c + gates[0].sigmoid() * gates[2].tanh();
  return {gates[3].sigmoid() * next.tanh(), next};
}

Tensor gru_step(const Tensor& x, const Tensor& h, at::TensorList p) {
  const auto of_x = affine(x, p[0], p[2]).chunk(3, -1);
  const auto of_h = affine(h, p[1], p[3]).chunk(3, -1);
  const Tensor update = (of_x[1] + of_h[1]).sigmoid();
  return (1 - update) * (of_x[2] + (of_x[0] + of_h[0]).sigmoid() * of_h[2]).tanh() + update * h;
}

TEST_P(Recurrences, PlainNetworksAndTheirCells) {
  std::vector<Tensor> p;
  add_cell(p, 1, 3, on());
  const Tensor x = at::randn({2, 5, 3}, on());
  const Tensor h = at::randn({1, 5, kUnits}, on());
  const Tensor batch_sizes = at::full(2, 5, at::kLong);
  const auto sum = [&](int64_t step, const Tensor& hidden) {
    return affine(x[step], p[0], p[2]) + affine(hidden, p[1], p[3]);
  };
  const auto expect = [](const std::tuple<Tensor, Tensor>& got, const Tensor& last) {
    EXPECT_TRUE(close(std::get<1>(got), last, 4));
  };
  EXPECT_TRUE(close(at::rnn_tanh_cell(x[0], h[0], p[0], p[1], p[2], p[3]), sum(0, h[0]).tanh(), 4));
  EXPECT_TRUE(close(at::rnn_relu_cell(x[0], h[0], p[0], p[1], p[2], p[3]), sum(0, h[0]).relu(), 4));
  const Tensor by_tanh = sum(1, sum(0, h).tanh()).tanh();
  const Tensor by_relu = sum(1, sum(0, h).relu()).relu();
  expect(at::rnn_tanh(x, h, p, true, 1, 0.0, false, false, false), by_tanh);
  expect(at::rnn_relu(x, h, p, true, 1, 0.0, false, false, false), by_relu);
  expect(at::rnn_tanh(x.flatten(0, 1), batch_sizes, h, p, true, 1, 0.0, false, false), by_tanh);
  expect(at::rnn_relu(x.flatten(0, 1), batch_sizes, h, p, true, 1, 0.0, false, false), by_relu);
}

TEST_P(Recurrences, CellsInEachDtypeAndLayout) {
  for (const at::ScalarType dtype : kFloatTypes) {
    std::vector<Tensor> operands = {at::randn({2, 3}).to(dtype), at::randn({2, kUnits}).to(dtype),
                                    at::randn({2, kUnits}).to(dtype)};
    add_cell(operands, 4, 3, dtype);
    add_cell(operands, 3, 3, dtype);
    check_against_float64(
        device(), operands,
        [](Tensors in) {
          const auto [h, c] = at::lstm_cell(in[0], {in[1], in[2]}, in[3], in[4], in[5], in[6]);
          return at::stack({h, c, at::gru_cell(in[0], in[1], in[7], in[8], in[9], in[10])});
        },
        2,
        [](Tensors in) {
          const auto [h, c] = lstm_step(in[0], in[1], in[2], at::TensorList(in).slice(3));
          return at::stack({h, c, gru_step(in[0], in[1], at::TensorList(in).slice(7))});
        },
        {Layout::Contiguous, Layout::Transposed, Layout::Gapped});
  }
}

TEST_P(Recurrences, LstmWithProjectionsAndTheBatchFirst) {
  std::vector<Tensor> parameters;
  add_cell(parameters, 4, 3, on(), 2);
  parameters.push_back(at::randn({2, kUnits}).to(on()));
  const Tensor x = at::randn({2, 5, 3}).to(on());
  Tensor h = at::randn({1, 2, 2}).to(on());
  Tensor c = at::randn({1, 2, kUnits}).to(on());
  const auto [output, last_h, last_c] =
      at::lstm(x, {h, c}, parameters, true, 1, 0, false, false, true);
  for (int64_t step = 0; step < 5; ++step) {
    std::tie(h, c) = lstm_step(x.select(1, step), h, c, parameters);
    h = (h.unsqueeze(-2) * parameters[4]).sum(-1);
    EXPECT_TRUE(close(output.select(1, step), h[0], 4));
  }
  EXPECT_TRUE(close(last_h, h, 4));
  EXPECT_TRUE(close(last_c, c, 4));
}

TEST_P(Recurrences, GruInTwoLayersAndBothDirections) {
  std::vector<Tensor> parameters;
  for (const int64_t features : {3, 3, 8, 8}) add_cell(parameters, 3, features, on());
  Tensor x = at::randn({3, 2, 3}).to(on());
  const Tensor first = at::randn({4, 2, kUnits}).to(on());
  const auto [output, last] = at::gru(x, first, parameters, true, 2, 0.5, false, true, false);
  for (const int64_t layer : {0, 1}) {
    const Tensor next = at::empty({3, 2, 2, kUnits}, on());
    for (const int64_t backwards : {0, 1}) {
      const int64_t cell = 2 * layer + backwards;
      Tensor h = first[cell];
      for (const int64_t count : {0, 1, 2}) {
        const int64_t step = backwards == 1 ? 2 - count : count;
        h = gru_step(x[step], h, at::TensorList(parameters).slice(4 * cell));
        next[step].select(1, backwards).copy_(h);
      }
      EXPECT_TRUE(close(last[cell], h, 4));
    }
    x = next.flatten(2);
  }
  EXPECT_TRUE(close(output, x, 4));
}

TEST_P(Recurrences, PackedSequencesRunAsEachWouldAlone) {
  std::vector<Tensor> lstm;
  std::vector<Tensor> gru;
  for (int direction = 0; direction < 2; ++direction) {
    add_cell(lstm, 4, 3, on());
    add_cell(gru, 3, 3, on());
  }
  const Tensor data = at::randn({8, 3}).to(on());
  const Tensor batch_sizes = at::tensor({3, 2, 2, 1}).to(at::kLong);
  const Tensor first = at::randn({2, 3, kUnits}).to(on());
  const auto [output, h, c] =
      at::lstm(data, batch_sizes, {first, -first}, lstm, true, 1, 0, false, true);
  const auto [gru_output, gru_h] = at::gru(data, batch_sizes, first, gru, true, 1, 0, false, true);
  const Tensor rows_of_each[] = {at::tensor({0, 3, 5, 7}), at::tensor({1, 4, 6}), at::tensor({2})};
  for (int64_t sequence = 0; sequence < 3; ++sequence) {
    const auto rows = [&](const Tensor& packed) {
      return packed.index_select(0, rows_of_each[sequence].to(device())).unsqueeze(1);
    };
    const auto own = [&](const Tensor& states) { return states.narrow(1, sequence, 1); };
    const auto [alone, alone_h, alone_c] =
        at::lstm(rows(data), {own(first), -own(first)}, lstm, true, 1, 0, false, true, false);
    EXPECT_TRUE(close(rows(output), alone, 4));
    EXPECT_TRUE(close(at::cat({own(h), own(c)}), at::cat({alone_h, alone_c}), 4));
    const auto [gru_alone, gru_alone_h] =
        at::gru(rows(data), own(first), gru, true, 1, 0, false, true, false);
    EXPECT_TRUE(close(rows(gru_output), gru_alone, 4));
    EXPECT_TRUE(close(own(gru_h), gru_alone_h, 4));
  }
}

TEST_P(Recurrences, TrainingDropsOutputsBetweenLayers) {
  // With no weights, the first layer halves its state. The second gives half the tanh of its input.
  const Tensor none = at::zeros({3, 1}, on());
  const Tensor to_candidate = at::tensor({0, 0, 1}).to(on()).unsqueeze(1);
  const Tensor first = at::tensor({1, 0}).to(on()).view({2, 1, 1}).expand({2, 1000, 1});
  const auto [output, last] =
      at::gru(at::zeros({1, 1000, 1}, on()), first, {none, none, to_candidate, none}, false, 2,
              0.75, true, false, false);
  EXPECT_NEAR(output.count_nonzero().item<double>(), 250, 70);
  EXPECT_NEAR(output.max().item<double>(), std::tanh(0.5 / 0.25) / 2, 1e-6);
}

TEST(RecurrenceArguments, AreNamedWhenAtFault) {
  std::vector<Tensor> p;
  add_cell(p, 3, 3, at::kFloat);
  const Tensor x = at::ones({5, 2, 3});
  const Tensor h = at::ones({1, 2, kUnits});
  const auto error = [](const auto& call) { return std::string(thrown<c10::Error>(call).what()); };
  const auto of_gru = [&](const Tensor& input, const Tensor& state, bool has_biases = true) {
    return error([&] { at::gru(input, state, p, has_biases, 1, 0, false, false, false); });
  };
  EXPECT_TRUE(mentions(of_gru(x.narrow(2, 0, 2), h), {"w_ih", "[12, 3]", "[12, 2]"}));
  EXPECT_TRUE(mentions(of_gru(x, h.narrow(1, 0, 1)), {"[1, 1, 4]", "2 sequences"}));
  EXPECT_TRUE(mentions(of_gru(x, h, false), {"2 parameters", "got 4"}));
  EXPECT_TRUE(mentions(of_gru(x.narrow(0, 0, 0), h), {"no steps"}));
  EXPECT_TRUE(mentions(of_gru(x, h.to(at::kDouble)), {"Float", "Double"}));
  EXPECT_TRUE(mentions(error([&] { at::lstm_cell(x[0], {h[0]}, p[0], p[1]); }), {"holds 1"}));
  const auto of_packed = [&](std::initializer_list<int64_t> sizes) {
    return error(
        [&] { at::gru(x[0].repeat({2, 1}), at::tensor(sizes), h, p, true, 1, 0, false, false); });
  };
  EXPECT_TRUE(mentions(of_packed({1, 2, 1}), {"2 follows 1"}));
  EXPECT_TRUE(mentions(of_packed({2, 1}), {"leave out 1"}));
  EXPECT_TRUE(mentions(of_packed({2, 2, 2}), {"batch_sizes[2] is 2"}));
}

}  // namespace
}  // namespace sconce_test
