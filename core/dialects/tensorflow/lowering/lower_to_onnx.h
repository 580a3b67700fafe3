#pragma once

#include "core/graph/graph.h"
#include "core/graph/rewrite.h"

#include <stop_token>

namespace switchyard {

inline constexpr int loweredOpset = 17;

/// A node that could not be lowered.
struct Refusal {
    /// In the graph that was given.
    NodeId node = 0;
    std::string nodeName;
    std::string op;
    /// It follows "because", and has no full stop.
    std::string cause;
    /// A sentence, or "".
    std::string remedy;
};

struct OnnxLowering {
    Graph graph;
    PassReport report;
    /// These nodes stay in `graph` as TensorFlow's ops, without their functions and control edges. It can then be
    /// drawn and written, but running it proves nothing.
    std::vector<Refusal> refusals;
};

/// Restates a TensorFlow graph in ONNX's ops. With `fold`, what has become constant is computed.
///
/// Needs:  structured control flow, with calls inlined.
/// Gives:  the same outputs in every run that succeeds in TensorFlow, with types inferred. Inputs and outputs keep
///         their names. Nodes have new ids, and the origins of the nodes that they came from.
/// Throws Error if no ONNX graph can hold the control flow: Switch or Merge nodes, or nesting that is too deep.
OnnxLowering lowerToOnnx(const Graph &graph, bool fold = true, const std::stop_token &stop = {});

/// One message that lists the refusals by op and cause.
Diagnostic describeRefusals(const std::vector<Refusal> &refusals);

/// Whether there is a rule for one of TensorFlow's ops. A rule may still refuse some uses of it.
bool hasOnnxLowering(OpId op);

} // namespace switchyard
