#pragma once

// What each rank does in the tests that run both on the fake NCCL and on the real one.

#include <ATen/ATen.h>
#include <ATen/Program.h>
#include <torch/csrc/distributed/c10d/Backend.hpp>

#include <functional>

namespace sconce_test {

using Group = c10::intrusive_ptr<c10d::Backend>;

at::Tensor on_gpu(const std::vector<float>& values);
std::vector<float> values_of(const at::Tensor& tensor);
/// Row r is what rank r has.
at::Tensor table_for(int ranks);

/// Under the name that exported programs use.
void register_as_world(const Group& group);
at::Program load_part(const std::string& name, at::Device device);

/// The call may throw, or else the read must.
std::string error_in(const at::Tensor& result, const std::function<void()>& call);
std::string error_in_a_sum(const Group& group, c10d::AllreduceOptions options = {});

void expect_a_good_sum(const Group& group);
void expect_what_one_process_would(const Group& group);
void expect_uneven_parts_and_a_chain(const Group& group);
void expect_failed_data_to_fail_all(const Group& group, int culprit);
/// It breaks the group.
void expect_replays_to_know_of_skips(const Group& group);

}  // namespace sconce_test
