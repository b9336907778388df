#pragma once

// A program that is split over ranks. Its groups are reached by their operators alone.

#include <ATen/program/graph/Graph.h>

#include <set>

namespace at::inline sconce::program {

std::set<std::string> groups_of(const Graph& graph);

/// For a call that has thrown, whose collectives the peers would otherwise pair with the next's.
void mark_skipped(const std::set<std::string>& groups) noexcept;

}  // namespace at::inline sconce::program
