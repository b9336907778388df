#pragma once

#include <ATen/program/graph/Fields.h>
#include <ATen/program/graph/Model.h>

namespace at::inline sconce::program {

/// Describes a program's inputs and outputs, and the limits on them.
class SignatureReader {
 public:
  SignatureReader(Signature& signature, const Json& program);

  /// `operand` is what the graph knows `argument` as. An output has no name yet.
  Port port_of(std::string name, const Json& argument, const Operand& operand);
  /// Once the ports are there: names the outputs, and reads the guards.
  void finish();

 private:
  Extent extent_of(const Json& size);
  void find_true_least(const Formula& size);
  size_t number_symbol(const Reference& reference);
  std::optional<size_t> find_input(const std::vector<std::string>& path) const;
  void read_guard(const std::string& text);

  Signature& signature_;
  const Json& program_;
  const Json& graph_;
  std::map<std::string, size_t> symbols_;
  std::map<std::vector<std::string>, size_t> inputs_by_path_;
  std::map<std::string, size_t> inputs_by_name_;
};

}  // namespace at::inline sconce::program
