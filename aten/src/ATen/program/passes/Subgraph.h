#pragma once

#include <ATen/program/graph/Graph.h>

namespace at::inline sconce::program {

/// Some calls as a graph with slots of its own.
struct Subgraph {
  Graph graph;
  std::vector<Slot> reads;  ///< For each of its parameters, the value of the outer graph.
};

/// `calls` are in the order that they run in. By default the results are those of the last.
Subgraph subgraph_of(ArrayRef<const Node*> calls, const std::vector<Value>& values,
                     ArrayRef<Slot> results = {});

}  // namespace at::inline sconce::program
