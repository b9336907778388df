#include <ATen/NativeFunctions.h>
#include <ATen/native/norm/Standardize.h>

namespace at::inline sconce::native {
namespace {

/// Whether to give each group to one block, or one cluster of them, which reads it only once. Large
/// groups, the more so if they are few, do better with a reduction that the whole device shares.
bool suits_one_pass(int64_t groups, int64_t length) {
  constexpr int64_t kGroupsToFillADevice = 128;
  return length <= int64_t{1} << (groups >= kGroupsToFillADevice ? 18 : 15);
}

struct GroupNormCall {
  math::ChannelGroups groups;
  const Tensor* weight;
  const Tensor* bias;
  ScalarType parameters;
  double epsilon;
  SavedStatistics* saved = nullptr;  ///< To be made too, unless it is null.

  int64_t length() const { return groups.size * groups.pixels; }

  NormalizeProblem problem_for(const Tensor& input) const {
    const ScalarType type = input.scalar_type();
    const math::Lines lines{length() == 0 ? 0 : input.size(0) * groups.count, length(), 1};
    return {NormalizeOp::GroupNorm,
            type,
            type,
            parameters,
            nullptr,
            nullptr,
            lines,
            nullptr,
            nullptr,
            epsilon,
            groups};
  }

  Tensor in_one_pass(const Tensor& dense) const {
    Tensor result = allocate(dense.sizes(), dense.strides(), dense.scalar_type(), dense.device());
    if (saved != nullptr)
      *saved = SavedStatistics::unset({dense.size(0), groups.count}, parameters, dense.device());
    const Packed weights(weight);
    const Packed biases(bias);
    NormalizeProblem problem = problem_for(dense);
    problem.input = raw_data(dense);
    problem.result = raw_data(result);
    problem.weight = weights.data();
    problem.bias = biases.data();
    normalize_lines(dense.device(), problem, saved != nullptr ? *saved : SavedStatistics{});
    return result;
  }

  Tensor in_two_passes(const Tensor& dense) const {
    const SpreadAndMean found = group_moments(dense, groups);
    if (saved != nullptr) *saved = saved_from(found, epsilon, parameters);
    return standardize(dense, {found, groups.count, groups.size}, weight, bias, parameters,
                       epsilon);
  }

  Tensor run(const Tensor& dense) const {
    if (dense.numel() == 0) return in_one_pass(dense);
    if (!dense.is_contiguous() || length() > INT32_MAX) return in_two_passes(dense);
    const bool suits_one = suits_one_pass(dense.size(0) * groups.count, length());
    Tensor result;
    const auto method = [&](bool other_way) {
      result = suits_one != other_way ? in_one_pass(dense) : in_two_passes(dense);
    };
#if SCONCE_WITH_CUDA
    if (dense.is_cuda()) cuda::run_either_way(std::cref(method));
#endif
    if (!dense.is_cuda()) method(false);
    return result;
  }

  Tensor record(const Tensor& input) const {
    const MemoryFormat format =
        input.is_contiguous() ? MemoryFormat::Contiguous : input.suggest_memory_format();
    const bool channels_last = format != MemoryFormat::Contiguous;
    if (!channels_last && suits_one_pass(input.size(0) * groups.count, length()))
      return record_lines(problem_for(input), input, weight, bias);
    const ScalarType type = input.scalar_type();
    const StandardizeProblem problem{
        type,
        moments_type(type),
        parameters,
        channels_last || groups.pixels == 1,
        nullptr,
        nullptr,
        input.size(0),
        input.size(1),
        groups.pixels,
        {nullptr, nullptr, nullptr, nullptr, groups.count, groups.size, epsilon, false}};
    return anchor_recorder->record({strides_like(input, format), type, launch_of(problem)}, input,
                                   weight, bias);
  }
};

Tensor checked_group_norm(const Tensor& input, int64_t count, const Tensor* weight,
                          const Tensor* bias, double epsilon, SavedStatistics* saved = nullptr) {
  check_has_channels(input);
  const auto [images, channels, pixels] = lines_of(input.sizes(), 1);
  TORCH_CHECK(count > 0 && channels % count == 0, "cannot split the ", channels,
              " channels of an input of sizes ", input.sizes(), " into ", count, " groups");
  check_sizes(weight, "weight", channels);
  check_sizes(bias, "bias", channels);
  const GroupNormCall call{{count, channels / count, pixels},     weight,  bias,
                           parameter_type(input, {weight, bias}), epsilon, saved};
  return anchor_recorder != nullptr ? call.record(input) : call.run(dense_by_channel(input));
}

}  // namespace

Tensor group_norm(const Tensor& input, int64_t num_groups, const std::optional<Tensor>& weight,
                  const std::optional<Tensor>& bias, double eps, bool /*cudnn_enabled*/) {
  return checked_group_norm(input, num_groups, given(weight), given(bias), eps);
}

std::tuple<Tensor, Tensor, Tensor> native_group_norm(const Tensor& input,
                                                     const std::optional<Tensor>& weight,
                                                     const std::optional<Tensor>& bias, int64_t N,
                                                     int64_t C, int64_t HxW, int64_t group,
                                                     double eps) {
  const auto [images, channels, pixels] = lines_of(input.sizes(), 1);
  TORCH_CHECK(images == N && channels == C && pixels == HxW, "an input of sizes ", input.sizes(),
              " is not ", N, " images of ", C, " channels and ", HxW, " pixels");
  SavedStatistics saved;
  Tensor result = checked_group_norm(input, group, given(weight), given(bias), eps, &saved);
  return saved.beside(std::move(result));
}

Tensor instance_norm(const Tensor& input, const std::optional<Tensor>& weight,
                     const std::optional<Tensor>& bias, const std::optional<Tensor>& running_mean,
                     const std::optional<Tensor>& running_var, bool use_input_stats,
                     double momentum, double eps, bool /*cudnn_enabled*/) {
  // Unlike the other norms' results, this one's is contiguous.
  const Tensor dense = dense_by_channel(input.contiguous());
  const BatchNormParameters parameters(dense, weight, bias, running_mean, running_var);
  if (!use_input_stats) return parameters.standardize_by_running(dense, eps);
  const math::ChannelGroups groups{dense.size(1), 1, lines_of(dense.sizes(), 1).inner};
  if (parameters.means != nullptr && dense.numel() > 0) {
    parameters.update_running(group_moments(dense, groups), groups.pixels, momentum);
  }
  return GroupNormCall{groups, parameters.weights, parameters.biases, parameters.type, eps}.run(
      dense);
}

}  // namespace at::inline sconce::native
