#pragma once

// Runs what torch.export.save wrote. See docs/programs.md.

#include <ATen/core/ivalue.h>
#include <ATen/io/Safetensors.h>

#include <concepts>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace at::inline sconce {

class Program;
namespace program {
class Instance;
}

/// See docs/quantization.md.
enum class Quantize : uint8_t { No, Int8, Int4 };

struct ProgramOptions {
  Device device = kCPU;
  /// Half or BFloat16, to run a float32 program in.
  std::optional<ScalarType> dtype = std::nullopt;
  /// What to round the weights of linear layers to. It changes the answers.
  Quantize quantize = Quantize::No;
  /// How many 4-bit weights share a scale: a multiple of 32.
  int64_t group_size = 64;
  /// Another program of the same model. Weights and buffers that it has are shared, by name.
  const Program* share = nullptr;
  /// Without it, each node of the file is one call of the dispatcher.
  bool optimize = true;
  /// Whether an optimised program on a GPU replays the shapes that recur as CUDA graphs. By
  /// default it does, but in a process whose code could call cudaDeviceSynchronize() only if it
  /// needs no vendor's library.
  std::optional<bool> replay = std::nullopt;
  /// As in io::LoadOptions.
  std::function<void(int64_t done, int64_t total)> progress = nullptr;
  io::Route route = io::Route::Automatic;
};

/// An input or an output.
struct ProgramPort {
  enum class Kind : uint8_t { Tensor, Number, Constant };

  std::string name;
  Kind kind = Kind::Constant;
  ScalarType dtype = ScalarType::Undefined;
  std::vector<int64_t> sizes{};  ///< -1 where it varies.
  std::string description{};     ///< "int64[s21, s22], s22 from 2 to 80"
};

/// A kernel, a copy or a fill on a GPU, as profile() saw it.
struct ProgramKernel {
  std::string name;
  double milliseconds = 0;       ///< From its start, or from the end of the one before if later.
  double idle_milliseconds = 0;  ///< Before it, while none of the call's ran.
};

/// One or more nodes of the file, as they run.
struct ProgramStep {
  std::string name;                    ///< "convolution+add+relu"
  std::vector<std::string> origins{};  ///< "in conv1, at model.py:12: ...". Errors give the first.
  double milliseconds = 0;             ///< Set by profile().
  std::vector<ProgramKernel> kernels{};  ///< Likewise. Their times make up the step's.
};

/// What a file holds, whether or not it can run.
struct ProgramSummary {
  std::string torch_version;
  std::vector<ProgramPort> inputs, outputs;
  std::vector<std::string> state;            ///< The buffers that calls write to.
  std::map<std::string, int64_t> operators;  ///< How many nodes call each.
  std::vector<std::string> missing_operators;
  int64_t weight_bytes = 0;
  std::vector<ProgramStep> plan{};  ///< Empty if operators are missing.
};

/// A copy is the same instance. Any number of threads may call it, each on its current stream.
class TORCH_API Program {
 public:
  /// A tensor, a number, a string or None, by position or by name.
  struct Argument {
    Argument(const Tensor& tensor) : value(tensor) {}
    Argument(const std::optional<Tensor>& tensor) : value(tensor) {}
    template <class Number>
      requires std::is_arithmetic_v<Number> || std::is_same_v<Number, Scalar>
    Argument(Number number) : value(number) {}
    template <std::convertible_to<std::string_view> Text>
    Argument(const Text& text) : value(std::string_view(text)) {}
    Argument(std::nullopt_t /*none*/) {}
    Argument(IValue given) : value(std::move(given)) {}
    Argument(std::string input, IValue given) : name(std::move(input)), value(std::move(given)) {}
    template <class Name, class T>
    Argument(const std::pair<Name, T>& named) : name(named.first), value(named.second) {}

    std::string name;
    IValue value;
  };

  static Program load(const std::string& path, const ProgramOptions& options = {});
  /// As load(), and then waits until the kernels that calls of any size are likely to need are
  /// compiled, and in the disk cache.
  static Program warm(const std::string& path, const ProgramOptions& options = {});
  /// Reads no weights.
  static ProgramSummary inspect(const std::string& path, Device device = kCPU);

  /// The outputs, flattened in order. A number comes as a 0-d tensor, and None as an undefined one.
  std::vector<Tensor> operator()(const std::vector<Argument>& arguments, CallSite site = {}) const;
  /// For a vector of tensors or IValues, or a map of them by name.
  template <class Range>
    requires std::is_constructible_v<Argument, typename Range::value_type>
  std::vector<Tensor> operator()(const Range& arguments, CallSite site = {}) const {
    return (*this)(std::vector<Argument>(arguments.begin(), arguments.end()), site);
  }

  /// What a call on this thread would run, in order.
  std::vector<ProgramStep> plan() const;
  /// Makes a call, waits for it, and gives the time of each step and of its kernels.
  std::vector<ProgramStep> profile(const std::vector<Argument>& arguments,
                                   CallSite site = {}) const;

  Device device() const;
  const std::vector<ProgramPort>& inputs() const;
  const std::vector<ProgramPort>& outputs() const;

  /// The names of the buffers that calls write to, by this program or one that shares with it.
  std::vector<std::string> state() const;
  /// A copy of any buffer or weight, as it is between two calls.
  Tensor buffer(const std::string& name, CallSite site = {}) const;
  /// Gives the state the values that it has in the file.
  void reset(CallSite site = {}) const;
  /// An instance with a copy of the state, and the same weights.
  Program clone(CallSite site = {}) const;
  /// This program on the state of `other`, which is a clone of one that this program shares with.
  Program sharing(const Program& other) const;

 private:
  explicit Program(std::shared_ptr<program::Instance> instance) : instance_(std::move(instance)) {}
  static const program::Instance* instance_of(const Program* program);

  std::shared_ptr<program::Instance> instance_;
};

}  // namespace at::inline sconce
