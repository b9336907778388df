#include <ATen/program/graph/SignatureReader.h>

#include <fmt/ranges.h>

namespace at::inline sconce::program {
namespace {

using Path = std::vector<std::string>;

constexpr size_t kLongestKey = 200;

// Dictionaries, and classes that act as them, give their keys as JSON inside a string.
Json keys_of(const Json& tree, size_t count) {
  const Json* const context = optional_field(tree, "context");
  if (context == nullptr || !context->is_string() || !text_of(*context).starts_with('[')) return {};
  Json keys;
  try {
    keys = parse_json(text_of(*context));
  } catch (const Malformed&) {
    return {};  // Any class may write what it likes there.
  }
  if (!keys.empty() && keys[0].is_array()) keys = Json(keys[0]);  // a dataclass
  return keys.size() == count ? keys : Json();
}

// The keys and positions that lead to each leaf of nested containers.
void list_leaves(const Json& tree, Path& path, std::vector<Path>& leaves, size_t most) {
  if (optional_field(tree, "type") == nullptr) {
    if (leaves.size() == most) refuse("its nested inputs or outputs do not match its graph");
    return leaves.push_back(path);
  }
  const auto& children = items_of(field(tree, "children_spec"));
  const Json keys = keys_of(tree, children.size());
  for (size_t i = 0; i < children.size(); ++i) {
    const Json key = keys.is_null() || !keys[i].is_primitive() ? Json(i) : keys[i];
    path.push_back((key.is_string() ? text_of(key) : key.dump()).substr(0, kLongestKey));
    list_leaves(children[i], path, leaves, most);
    path.pop_back();
  }
}

std::vector<Path> leaves_of(const Json& call, std::string_view key, size_t most) {
  const Json versioned = parse_json(text_of(field(call, key)));
  if (items_of(versioned).size() != 2) refuse("its ", key, " is damaged");
  Path path;
  std::vector<Path> leaves;
  list_leaves(versioned[1], path, leaves, most);
  return leaves;
}

// As the export names an input after its path.
std::string as_input_name(const Path& path) {
  std::string name = fmt::to_string(fmt::join(path, "_"));
  for (char& c : name) {
    const auto byte = static_cast<unsigned char>(c);
    c = std::isalnum(byte) != 0 ? static_cast<char>(std::tolower(byte)) : '_';
  }
  return name;
}

}  // namespace

SignatureReader::SignatureReader(Signature& signature, const Json& program)
    : signature_(signature),
      program_(program),
      graph_(field(field(program, "graph_module"), "graph")) {}

size_t SignatureReader::number_symbol(const Reference& reference) {
  if (reference.kind != Reference::Kind::Symbol) refuse("a size is given in terms of an input");
  const std::string& name = reference.path[0];
  const auto [place, is_new] = symbols_.emplace(name, symbols_.size());
  if (!is_new) return place->second;
  Symbol& symbol = signature_.symbols.emplace_back(Symbol{name});
  if (const Json* range = optional_field(field(program_, "range_constraints"), name)) {
    if (const Json* least = optional_field(*range, "min_val")) symbol.least = integer_of(*least);
    if (const Json* most = optional_field(*range, "max_val")) symbol.most = integer_of(*most);
    if (symbol.most >= INT64_MAX - 1) symbol.most.reset();
  }
  return place->second;
}

Extent SignatureReader::extent_of(const Json& size) {
  const auto [tag, value] = choice_of(size);
  if (tag != "as_expr") return {integer_of(value)};
  Formula formula(text_of(field(value, "expr_str")),
                  [&](const Reference& reference) { return number_symbol(reference); });
  if (formula.variables().size() == 1) find_true_least(formula);
  return {.formula = std::move(formula)};
}

// The file raises a symbol's least to 2. The user's own survives in the range of a size that is
// derived from it, under a key such as "2*s7 + 3".
void SignatureReader::find_true_least(const Formula& size) try {
  Symbol& symbol = signature_.symbols[size.variables()[0]];
  if (symbol.least != 2) return;
  const auto with = [&](int64_t value) { return size([&](size_t) { return Scalar(value); }); };
  const int64_t offset = with(0).toLong();
  const int64_t slope = calculate(Arithmetic::Subtract, {with(1), offset}).toLong();
  const std::string key =
      (slope == 1 ? "" : str(slope, '*')) + symbol.name + (offset == 0 ? "" : str(" + ", offset));
  const Json* const range = optional_field(field(program_, "range_constraints"), key);
  const Json* const least = range != nullptr ? optional_field(*range, "min_val") : nullptr;
  for (const int64_t lower : {0, 1}) {
    if (least != nullptr && with(lower).equal(integer_of(*least))) symbol.least = lower;
  }
} catch (const c10::Error&) {
  // Ignored: a size that divides by its symbol, or overflows, is not of that form.
}

Port SignatureReader::port_of(std::string name, const Json& argument, const Operand& operand) {
  Port port{.name = std::move(name), .slot = operand.slot, .constant = operand.constant};
  if (operand.list != Operand::List::No)
    refuse(excerpt(port.name), " is a list, where lists are flattened");
  const std::string* const value = value_name_of(argument);
  if (value == nullptr) return port;
  const std::string& tag = choice_of(argument).tag;
  if (tag.ends_with("tensor")) {
    const Json& meta = field(field(graph_, "tensor_values"), *value);
    port.kind = Port::Kind::Tensor;
    port.dtype = dtype_of(field(meta, "dtype"));
    for (const Json& size : items_of(field(meta, "sizes"))) {
      try {
        port.extents.push_back(extent_of(size));
      } catch (const Malformed&) {
        // Only an input's sizes are checked. An output's may use any of SymPy.
        if (!port.name.empty()) throw;
        port.extents.push_back({-1});
      }
    }
    return port;
  }
  port.kind = Port::Kind::Number;
  port.dtype = tag == "as_sym_int" ? kLong : tag == "as_sym_bool" ? kBool : kDouble;
  if (port.dtype == kLong && !port.name.empty()) {
    port.extents.push_back(extent_of(field(field(graph_, "sym_int_values"), *value)));
  }
  return port;
}

std::optional<size_t> SignatureReader::find_input(const Path& path) const {
  if (path.size() == 3 && path[1] == "flat_args") {
    const size_t position = std::strtoull(path[2].c_str(), nullptr, 10);
    if (position < signature_.inputs.size()) return position;
  }
  // The second try is for an entry of **kwargs, which the export names without them.
  for (size_t first = 1; first < std::min<size_t>(path.size(), 3); ++first) {
    const Path rest = ArrayRef(path).slice(first).vec();
    if (const auto found = inputs_by_path_.find(rest); found != inputs_by_path_.end())
      return found->second;
    if (const auto found = inputs_by_name_.find(as_input_name(rest));
        found != inputs_by_name_.end())
      return found->second;
  }
  return std::nullopt;
}

void SignatureReader::read_guard(const std::string& text) {
  // Inputs may have any layout here, and the module itself can no longer change.
  bool matters = true;
  Formula guard(text, [&](const Reference& reference) -> size_t {
    using enum Reference::Kind;
    if (reference.kind == Layout ||
        (reference.kind != Symbol && (reference.path[0] == "G" || reference.path[1] == "self"))) {
      matters = false;
      return 0;
    }
    const std::optional<size_t> input = find_input(reference.path);
    const Port* const port = input ? &signature_.inputs[*input] : nullptr;
    const bool is_there =
        port != nullptr &&
        (reference.kind == Size ? port->kind == Port::Kind::Tensor && reference.dim >= 0 &&
                                      reference.dim < std::ssize(port->extents)
                                : port->kind == Port::Kind::Number || port->constant.isScalar());
    if (!input || !is_there)
      refuse("the guard ", excerpt(text), " is about an input that is not there");
    signature_.guarded.push_back(
        {*input, reference.kind == Size ? std::optional<size_t>(reference.dim) : std::nullopt});
    return signature_.guarded.size() - 1;
  });
  if (matters) signature_.guards.push_back(std::move(guard));
}

void SignatureReader::finish() {
  std::vector<Port>& outputs = signature_.outputs;
  for (size_t i = 0; i < outputs.size(); ++i) outputs[i].name = std::to_string(i);
  for (size_t i = 0; i < signature_.inputs.size(); ++i) {
    if (!inputs_by_name_.emplace(signature_.inputs[i].name, i).second)
      refuse("two inputs are named ", excerpt(signature_.inputs[i].name));
  }
  const auto& calls = items_of(field(field(program_, "graph_module"), "module_call_graph"));
  if (const Json* call = calls.empty() ? nullptr : optional_field(calls[0], "signature")) {
    const std::vector<Path> results = leaves_of(*call, "out_spec", outputs.size());
    for (size_t i = 0; i < results.size(); ++i) {
      if (!results[i].empty()) outputs[i].name = fmt::to_string(fmt::join(results[i], "."));
    }
    // The inputs are a pair: those given by position, and those given by name.
    const Json* const names = optional_field(*call, "forward_arg_names");
    std::vector<Path> arguments = leaves_of(*call, "in_spec", signature_.inputs.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      Path& path = arguments[i];
      if (path.size() < 2) continue;
      const size_t position = std::strtoull(path[1].c_str(), nullptr, 10);
      if (path[0] == "0" && names != nullptr && position < items_of(*names).size())
        path[1] = text_of((*names)[position]).substr(0, kLongestKey);
      inputs_by_path_.emplace(ArrayRef(path).slice(1).vec(), i);
    }
  }
  if (const Json* guards = optional_field(program_, "guards_code")) {
    for (const Json& guard : items_of(*guards)) read_guard(text_of(guard));
  }
}

}  // namespace at::inline sconce::program
