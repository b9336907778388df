#include <ATen/Functions.h>
#include <ATen/program/optimise/Convolutions.h>
#include <ATen/program/optimise/Optimise.h>

namespace at::inline sconce::program {
namespace {

constexpr MemoryFormat kChosenFormat = MemoryFormat::ChannelsLast;

bool would_change(const Draft& draft, const Editor& editor, const Node& call) {
  if (editor.rank(call.result()) != 4 || !is_plain_convolution(editor, call)) return false;
  const ScalarType dtype = editor.dtype(call.result());
  const bool pays = isReducedFloatingType(dtype) ||
                    (dtype == kFloat && (draft.target.narrow || !draft.target.needs_channels_last));
  const auto weight = draft.constants.find(call.operands[1].slot);
  return pays && weight != draft.constants.end() && weight->second.dim() == 4;
}

// On the CPU, group norms and bilinear resampling take twice as long.
bool is_as_quick_either_way(const Editor& editor, const Node& call, Slot image) {
  return IntArrayRef(*editor.sizes(image)).slice(2) == IntArrayRef{1, 1} ||
         call.op->unsafe_entry().elementwise ||
         is_one_of(call, {"_adaptive_avg_pool2d", "_native_batch_norm_legit_no_training",
                          "adaptive_avg_pool2d", "avg_pool2d", "batch_norm", "cat", "conv2d",
                          "convolution", "flatten", "layer_norm", "linear", "max_pool2d", "mean",
                          "permute", "sym_size"});
}

struct LayoutForecast {
  std::set<Slot> follow_a_convolution;
  bool suits_all_ops = true;
};

LayoutForecast forecast_layouts(Draft& draft) {
  LayoutForecast forecast;
  Editor::run(draft, [&](Editor& editor, const Node& call) {
    bool follows = would_change(draft, editor, call);
    call.for_each_read([&](Slot slot) {
      if (!forecast.follow_a_convolution.contains(slot)) return;
      follows = true;
      forecast.suits_all_ops &= is_as_quick_either_way(editor, call, slot);
    });
    if (follows && editor.rank(call.result()) == 4)
      forecast.follow_a_convolution.insert(call.result());
  });
  return forecast;
}

}  // namespace

void choose_layouts(Draft& draft) {
  const LayoutForecast forecast = forecast_layouts(draft);
  if (!forecast.suits_all_ops && !draft.target.needs_channels_last) return;
  std::map<Slot, Operand> arranged_weights;
  Editor::run(draft, [&](Editor& editor, const Node& call) {
    if (!would_change(draft, editor, call)) return;
    const Slot input = call.operands[0].slot;
    const Slot weight = call.operands[1].slot;
    // A pointwise or depthwise weight is in both layouts at once, so the input decides.
    const IntArrayRef sizes = draft.constants.at(weight).sizes();
    const bool weight_decides = sizes[1] > 1 && sizes[2] * sizes[3] > 1;
    if (!draft.constants.at(weight).is_contiguous(kChosenFormat)) {
      const auto [entry, is_new] = arranged_weights.try_emplace(weight);
      if (is_new)
        entry->second = editor.add_constant(editor.assume(weight).contiguous(kChosenFormat));
      editor.set_operand(call, 1, entry->second);
    }
    if (weight_decides && draft.target.needs_channels_last) return;  // It may need no copy.
    if (!forecast.follow_a_convolution.contains(input) && !editor.is_written(input))
      editor.set_operand(call, 0,
                         editor.insert(call, call_of("contiguous", {use(input), {kChosenFormat}}),
                                       editor.values()[input]));
  });
}

}  // namespace at::inline sconce::program
