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

SpreadAndMean group_moments(const Tensor& dense, const math::ChannelGroups& groups) {
  return moments(dense.view({dense.size(0), groups.count, groups.size, groups.pixels}), 0b1100);
}

/// Also makes `saved`, unless that is null.
Tensor normalize_groups(const Tensor& dense, const math::ChannelGroups& groups,
                        const Tensor* weight, const Tensor* bias, ScalarType parameters,
                        double epsilon, SavedStatistics* saved = nullptr) {
  const int64_t length = groups.size * groups.pixels;
  const int64_t images = dense.size(0);
  if (dense.numel() > 0 &&
      !(dense.is_contiguous() && suits_one_pass(images * groups.count, length))) {
    const SpreadAndMean found = group_moments(dense, groups);
    if (saved != nullptr) *saved = saved_from(found, epsilon, parameters);
    return standardize(dense, {found, groups.count, groups.size}, weight, bias, parameters,
                       epsilon);
  }
  const ScalarType type = dense.scalar_type();
  Tensor result = allocate(dense.sizes(), dense.strides(), type, dense.device());
  if (saved != nullptr)
    *saved = SavedStatistics::unset({images, groups.count}, parameters, dense.device());
  normalize_lines(dense.device(),
                  {NormalizeOp::GroupNorm,
                   type,
                   type,
                   parameters,
                   raw_data(dense),
                   raw_data(result),
                   {length == 0 ? 0 : images * groups.count, length, 1},
                   Packed(weight).data(),
                   Packed(bias).data(),
                   epsilon,
                   groups},
                  saved != nullptr ? *saved : SavedStatistics{});
  return result;
}

Tensor checked_group_norm(const Tensor& input, int64_t count, const Tensor* weight,
                          const Tensor* bias, double epsilon, SavedStatistics* saved = nullptr) {
  const Tensor dense = dense_by_channel(input);
  const auto [images, channels, pixels] = lines_of(input.sizes(), 1);
  TORCH_CHECK(count > 0 && channels % count == 0, "cannot split the ", channels,
              " channels of an input of sizes ", input.sizes(), " into ", count, " groups");
  check_sizes(weight, "weight", channels);
  check_sizes(bias, "bias", channels);
  return normalize_groups(dense, {count, channels / count, pixels}, weight, bias,
                          parameter_type(input, {weight, bias}), epsilon, saved);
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
  return normalize_groups(dense, groups, parameters.weights, parameters.biases, parameters.type,
                          eps);
}

}  // namespace at::inline sconce::native
