#include <ATen/program/graph/Fields.h>
#include <ATen/program/graph/Model.h>

namespace at::inline sconce::program {
namespace {

constexpr size_t kMaxWeightRank = 64;

std::vector<int64_t> extents_of(const Json& list, const Weight& weight) {
  std::vector<int64_t> extents;
  for (const Json& item : items_of(list)) {
    extents.push_back(integer_of(field(item, "as_int")));
    if (extents.back() < 0 || extents.size() > kMaxWeightRank)
      refuse("the sizes or strides of ", excerpt(weight.name), " are damaged");
  }
  return extents;
}

void check_inside(const Weight& weight, int64_t bytes) {
  int64_t last = weight.offset;
  int64_t count = 1;
  bool overflows = weight.offset < 0 || weight.sizes.size() != weight.strides.size();
  for (size_t dim = 0; !overflows && dim < weight.sizes.size(); ++dim) {
    int64_t span = 0;
    overflows = __builtin_mul_overflow(count, weight.sizes[dim], &count) ||
                __builtin_mul_overflow(std::max<int64_t>(weight.sizes[dim] - 1, 0),
                                       weight.strides[dim], &span) ||
                __builtin_add_overflow(last, span, &last);
  }
  if (!overflows && count > 0 && bytes == 0) {
    refuse("the weight ", excerpt(weight.name),
           " holds no data; export a model whose weights are not fake or on the meta device");
  }
  if (overflows || (count > 0 && last >= bytes / static_cast<int64_t>(elementSize(weight.dtype)))) {
    refuse("the weight ", excerpt(weight.name), " with sizes ", weight.sizes, ", strides ",
           weight.strides, " and offset ", weight.offset, " does not lie inside its ", bytes,
           " bytes");
  }
}

void check_as_in_graph(const Weight& weight, ScalarType dtype) {
  const auto fits = [](int64_t size, int64_t wanted) { return size == wanted || wanted < 0; };
  if (weight.dtype == dtype && std::ranges::equal(weight.sizes, weight.sizes_in_graph, fits))
    return;
  refuse("the weight ", excerpt(weight.name), " is ", weight.dtype, weight.sizes,
         ", but the graph was exported for ", dtype, weight.sizes_in_graph);
}

void describe_weight(Weight& weight, const Json& entry, const std::string& folder,
                     const io::Archive& archive, Model& model) {
  if (truth_of(field(entry, "use_pickle"))) {
    refuse("the weight ", excerpt(weight.name),
           " is pickled, as tensor subclasses are, and nothing is ever unpickled; make it a plain "
           "tensor before the export");
  }
  const Json& meta = field(entry, "tensor_meta");
  check_strided(field(meta, "layout"));
  weight.member = folder + text_of(field(entry, "path_name"));
  weight.dtype = dtype_of(field(meta, "dtype"));
  weight.sizes = extents_of(field(meta, "sizes"), weight);
  weight.strides = extents_of(field(meta, "strides"), weight);
  weight.offset = integer_of(field(field(meta, "storage_offset"), "as_int"));
  const int64_t bytes = archive.size(weight.member);
  if (weight.dtype == ScalarType::Undefined) {
    model.missing.insert(dtype_name_of(field(meta, "dtype")));
  } else {
    check_inside(weight, bytes);
    check_as_in_graph(weight, model.graph.values[weight.slot].dtype);
  }
}

}  // namespace

Model read_model(const io::Archive& archive, Device device) {
  try {
    Model model = read_graph(
        archive.text("models/" + archive.model_name() + ".json", kMaxGraphBytes), device);
    for (const std::string kind : {"weights", "constants"}) {
      const std::string folder = "data/" + kind + '/';
      const Json config = parse_json(archive.text(
          str(folder, archive.model_name(), '_', kind, "_config.json"), kMaxGraphBytes));
      for (Weight& weight : model.weights) {
        const Json* const entry = optional_field(field(config, "config"), weight.name);
        if (entry != nullptr && weight.member.empty())
          describe_weight(weight, *entry, folder, archive, model);
      }
    }
    for (const Weight& weight : model.weights) {
      if (weight.member.empty()) refuse("the weight ", excerpt(weight.name), " is missing");
    }
    return model;
  } catch (const Malformed& error) {
    archive.file().refuse(error.what());
  }
}

}  // namespace at::inline sconce::program
