#pragma once

// All that a file says, but for the bytes of its weights.

#include <ATen/io/internal/Archive.h>
#include <ATen/program/graph/Formula.h>
#include <ATen/program/graph/Graph.h>

#include <limits>
#include <map>
#include <set>

namespace at::inline sconce::program {

inline constexpr int64_t kMaxGraphBytes = int64_t{1} << 30;
inline constexpr int64_t kMaxNodes = 1'000'000;
inline constexpr int kMaxBlockDepth = 32;

/// A parameter, buffer or constant: a view of a member of the archive, checked to lie inside it.
struct Weight {
  std::string name;
  Slot slot;
  bool in_state_dict;
  std::vector<int64_t> sizes_in_graph{};  ///< -1 where it varies.
  std::string member{};
  ScalarType dtype = ScalarType::Undefined;
  std::vector<int64_t> sizes{}, strides{};
  int64_t offset = 0;
  bool written = false;   ///< Set by mark_writes().
  bool is_stored = true;  ///< If not, it is a dense matrix that the load makes.

  /// The export numbers the tensors that it finds in the code, so such a name means nothing to
  /// another.
  bool is_numbered() const { return name.find("lifted_tensor_") != std::string::npos; }
};

/// A weight of the file, and the two that take its place.
struct QuantizedWeight {
  Weight stored;                     ///< With a row for each result of its products.
  std::vector<std::string> names{};  ///< Its own, and those of the weights that are tied to it.
  int64_t group_size = 0;            ///< 0 in 8 bits.
  Weight values{}, scales{};
};

/// One size of a tensor, or a number.
struct Extent {
  int64_t fixed = 0;
  std::optional<Formula> formula{};  ///< Of symbols.
};

struct Port {
  enum class Kind : uint8_t { Tensor, Number, Constant };

  std::string name;
  Kind kind = Kind::Constant;
  ScalarType dtype = ScalarType::Undefined;
  std::vector<Extent> extents{};  ///< A number has at most one.
  Slot slot = kNoSlot;
  IValue constant{};
  bool written = false;  ///< Set by mark_writes().
};

struct Symbol {
  std::string name;
  std::optional<int64_t> least{}, most{};
};

/// A size of an input or, with no `dim`, its value.
struct InputExtent {
  size_t input;
  std::optional<size_t> dim;
};

struct Signature {
  std::vector<Port> inputs, outputs;
  std::vector<Symbol> symbols;
  std::vector<Formula> guards;  ///< Of `guarded`.
  std::vector<InputExtent> guarded;
};

struct Model {
  std::string torch_version;
  Graph graph;  ///< Its main block's results are the outputs.
  /// How many copy_ nodes end the main block, to store what a decomposed program returns as state.
  int64_t final_updates = 0;
  std::map<std::string, int64_t> size_formulas;  ///< What stands for each in Value::sizes.
  Signature signature;
  std::vector<Weight> weights;
  std::vector<QuantizedWeight> quantized;
  std::map<std::string, int64_t> calls;  ///< How many nodes have each target.
  std::set<std::string> missing;         ///< If there are any, the graph has holes.
};

/// Checks everything. The graph's devices become `device`.
Model read_model(const io::Archive& archive, Device device);

/// From the graph's JSON alone, so that the weights have only names. Throws Malformed.
Model read_graph(std::string_view json, Device device);

}  // namespace at::inline sconce::program
