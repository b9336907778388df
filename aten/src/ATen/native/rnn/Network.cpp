#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/rnn/Layer.h>

#include <vector>

namespace at::inline sconce::native {
namespace {

/// A stack of layers, as lstm() and gru() describe it.
struct Network {
  CellKind kind;
  RecurrentState initial;  ///< Each part is [layers * directions, sequences, features].
  TensorList parameters;
  bool has_biases;
  int64_t layers;
  double dropout;  ///< Of each layer's output but the last's
  bool bidirectional;

  RecurrentResult on_padded(const Tensor& input, bool batch_first) const {
    TORCH_CHECK(input.dim() == 3, "expected a 3-D input, but got ", input.sizes());
    const Tensor by_step = batch_first ? input.transpose(0, 1) : input;
    const int64_t steps = by_step.size(0);
    const int64_t sequences = by_step.size(1);
    TORCH_CHECK(steps > 0, "an input of sizes ", input.sizes(), " has no steps");
    const auto [rows, state] = run(by_step.flatten(0, 1), std::vector<int64_t>(steps, sequences));
    const Tensor output = rows.view({steps, sequences, rows.size(1)});
    return {batch_first ? output.transpose(0, 1) : output, state};
  }

  RecurrentResult on_packed(const Tensor& data, const Tensor& batch_sizes) const {
    TORCH_CHECK(data.dim() == 2, "expected 2-D data, but got ", data.sizes());
    TORCH_CHECK(batch_sizes.is_cpu() && batch_sizes.scalar_type() == kLong &&
                    batch_sizes.dim() == 1 && batch_sizes.numel() > 0,
                "batch_sizes must list one or more Longs on the CPU, but is ",
                batch_sizes.scalar_type(), batch_sizes.sizes(), " on ", batch_sizes.device());
    const Tensor dense = batch_sizes.contiguous();
    const IntArrayRef sizes(static_cast<const int64_t*>(raw_data(dense)), dense.numel());
    int64_t left = data.size(0);
    for (size_t step = 0; step < sizes.size(); left -= sizes[step++]) {
      TORCH_CHECK(sizes[step] >= 0 && sizes[step] <= left, "batch_sizes[", step, "] is ",
                  sizes[step], ", but ", left, " rows of data are left");
      TORCH_CHECK(step == 0 || sizes[step] <= sizes[step - 1], "batch_sizes must not grow, but ",
                  sizes[step], " follows ", sizes[step - 1]);
    }
    TORCH_CHECK(left == 0, "batch_sizes leave out ", left, " of the ", data.size(0),
                " rows of data");
    return run(data, sizes);
  }

 private:
  int64_t directions() const { return bidirectional ? 2 : 1; }
  bool has_projections() const { return initial.front().size(2) != initial.back().size(2); }
  int64_t parameters_per_cell() const { return (has_biases ? 4 : 2) + (has_projections() ? 1 : 0); }

  void check(int64_t sequences) const {
    TORCH_CHECK(layers > 0, "num_layers cannot be ", layers);
    TORCH_CHECK(dropout >= 0 && dropout <= 1, "dropout must lie between 0 and 1, but is ", dropout);
    for (const Tensor& part : initial) {
      TORCH_CHECK(part.dim() == 3 && part.size(0) / directions() == layers &&
                      part.size(0) % directions() == 0 && part.size(1) == sequences,
                  "a state of sizes ", part.sizes(), " does not suit ", layers, " layers, ",
                  directions(), " directions and ", sequences, " sequences");
    }
    const int64_t cells = initial.front().size(0);
    TORCH_CHECK(std::ssize(parameters) == cells * parameters_per_cell(), "expected ",
                parameters_per_cell(), " parameters for each of ", cells,
                " layers and directions, but got ", parameters.size(), " in all");
  }

  Cell cell_at(int64_t index) const {
    const TensorList own = parameters.slice(index * parameters_per_cell(), parameters_per_cell());
    return {kind,
            own[0],
            own[1],
            has_biases ? own[2] : Tensor(),
            has_biases ? own[3] : Tensor(),
            has_projections() ? own.back() : Tensor()};
  }

  Tensor thinned(const Tensor& rows) const {
    const Tensor kept = at::rand(rows.sizes(), rows.options().dtype(kFloat)).ge(dropout);
    return rows.mul(kept).mul_(dropout < 1 ? 1 / (1 - dropout) : 0);
  }

  RecurrentResult run(Tensor rows, IntArrayRef batch_sizes) const {
    check(batch_sizes.front());
    std::vector<RecurrentState> finals;
    finals.reserve(layers * directions());
    for (int64_t layer = 0; layer < layers; ++layer) {
      if (layer > 0 && dropout > 0) rows = thinned(rows);
      SmallVector<Tensor, 2> outputs;
      for (int64_t direction = 0; direction < directions(); ++direction) {
        const int64_t index = layer * directions() + direction;
        RecurrentState first = initial;
        for (Tensor& part : first) part = part.select(0, index);
        const Cell cell = cell_at(index);
        cell.check(rows, first);
        auto [output, last] = run_layer(cell, rows, batch_sizes, first, direction == 1);
        for (Tensor& part : last) part = part.unsqueeze(0);
        outputs.push_back(std::move(output));
        finals.push_back(std::move(last));
      }
      rows = bidirectional ? at::cat(outputs, 1) : outputs.front();
    }
    return {std::move(rows), join_states(finals)};
  }
};

std::tuple<Tensor, Tensor> with_hidden(const RecurrentResult& result) {
  return {result.output, result.state.front()};
}

}  // namespace

std::tuple<Tensor, Tensor> rnn_relu(const Tensor& input, const Tensor& hx, TensorList params,
                                    bool has_biases, int64_t num_layers, double dropout, bool train,
                                    bool bidirectional, bool batch_first) {
  const Network network{CellKind::Relu,      {hx},         params, has_biases, num_layers,
                        train ? dropout : 0, bidirectional};
  return with_hidden(network.on_padded(input, batch_first));
}

std::tuple<Tensor, Tensor> rnn_relu(const Tensor& data, const Tensor& batch_sizes, const Tensor& hx,
                                    TensorList params, bool has_biases, int64_t num_layers,
                                    double dropout, bool train, bool bidirectional) {
  const Network network{CellKind::Relu,      {hx},         params, has_biases, num_layers,
                        train ? dropout : 0, bidirectional};
  return with_hidden(network.on_packed(data, batch_sizes));
}

std::tuple<Tensor, Tensor> rnn_tanh(const Tensor& input, const Tensor& hx, TensorList params,
                                    bool has_biases, int64_t num_layers, double dropout, bool train,
                                    bool bidirectional, bool batch_first) {
  const Network network{CellKind::Tanh,      {hx},         params, has_biases, num_layers,
                        train ? dropout : 0, bidirectional};
  return with_hidden(network.on_padded(input, batch_first));
}

std::tuple<Tensor, Tensor> rnn_tanh(const Tensor& data, const Tensor& batch_sizes, const Tensor& hx,
                                    TensorList params, bool has_biases, int64_t num_layers,
                                    double dropout, bool train, bool bidirectional) {
  const Network network{CellKind::Tanh,      {hx},         params, has_biases, num_layers,
                        train ? dropout : 0, bidirectional};
  return with_hidden(network.on_packed(data, batch_sizes));
}

std::tuple<Tensor, Tensor> gru(const Tensor& input, const Tensor& hx, TensorList params,
                               bool has_biases, int64_t num_layers, double dropout, bool train,
                               bool bidirectional, bool batch_first) {
  const Network network{CellKind::Gru,       {hx},         params, has_biases, num_layers,
                        train ? dropout : 0, bidirectional};
  return with_hidden(network.on_padded(input, batch_first));
}

std::tuple<Tensor, Tensor> gru(const Tensor& data, const Tensor& batch_sizes, const Tensor& hx,
                               TensorList params, bool has_biases, int64_t num_layers,
                               double dropout, bool train, bool bidirectional) {
  const Network network{CellKind::Gru,       {hx},         params, has_biases, num_layers,
                        train ? dropout : 0, bidirectional};
  return with_hidden(network.on_packed(data, batch_sizes));
}

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& input, TensorList hx, TensorList params,
                                        bool has_biases, int64_t num_layers, double dropout,
                                        bool train, bool bidirectional, bool batch_first) {
  const Network network{CellKind::Lstm, lstm_state(hx),      params,       has_biases,
                        num_layers,     train ? dropout : 0, bidirectional};
  const auto [output, state] = network.on_padded(input, batch_first);
  return {output, state.front(), state.back()};
}

std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& data, const Tensor& batch_sizes,
                                        TensorList hx, TensorList params, bool has_biases,
                                        int64_t num_layers, double dropout, bool train,
                                        bool bidirectional) {
  const Network network{CellKind::Lstm, lstm_state(hx),      params,       has_biases,
                        num_layers,     train ? dropout : 0, bidirectional};
  const auto [output, state] = network.on_packed(data, batch_sizes);
  return {output, state.front(), state.back()};
}

}  // namespace at::inline sconce::native
