#pragma once

#include <ATen/Program.h>
#include <ATen/program/graph/Model.h>

namespace at::inline sconce::program {

/// Where a program finds one of its weights.
struct WeightSource {
  std::string
      name;  ///< Of a tensor with the same memory. Empty for a constant of this export alone.
  Tensor constant{};
  uint64_t identity = 0;  ///< What Weights::identity_of() gave for the name at the load.
};

/// The tensors of one or more programs, by name. A copy shares their memory.
class Weights {
 public:
  /// Adds those of `model` that are not here yet, and makes state of those that it writes to.
  /// Each set of `siblings` is laid back to back, if it can be.
  std::vector<WeightSource> load(const io::Archive& archive, const Model& model,
                                 const ProgramOptions& options,
                                 ArrayRef<std::vector<Slot>> siblings);
  Tensor tensor_of(const Weight& weight, const WeightSource& source) const;

  /// Moves to the host what is not state, has none of these storages, and was in no earlier call's.
  void park_all_but(const std::set<const StorageImpl*>& read);
  void unpark(Device device);

  /// The same weights, with a copy of the state.
  Weights with_own_state() const;
  void reset_state() const;

  /// Null if there is none.
  const Tensor* find(const std::string& name) const;
  bool is_state(const std::string& name) const;
  /// The same for what came from one read of one member of an archive, wherever it is now.
  uint64_t identity_of(const std::string& name) const;
  std::vector<std::string> state_names() const;

 private:
  // One member of an archive.
  struct Allocation {
    Tensor bytes;
    std::optional<ScalarType> narrow;  // What its floats were cast to.
    uint64_t identity;
    bool is_state = false;
    bool is_read = false;  // By some program's fastest plan.
    Tensor initial{};      // Of state: on the host, or undefined for zeros.
  };
  struct View {
    size_t allocation;
    Tensor tensor;
  };

  // False if the allocation is not what the member that holds `weights` would have become.
  bool add_views(const std::vector<const Weight*>& weights, size_t allocation,
                 int64_t member_bytes);
  void check_no_state_is_quantized(const io::Archive& archive, const Model& model);
  void copy_allocations(const std::set<size_t>& which, std::optional<Device> to = std::nullopt);
  std::set<size_t> allocations_that(const std::function<bool(const Allocation&)>& test) const;
  void make_state(const std::set<size_t>& which);

  std::vector<Allocation> allocations_;
  std::map<std::string, View> views_;
  std::set<std::string> quantized_;  // The names that some program has only a rounded copy of.
};

}  // namespace at::inline sconce::program
