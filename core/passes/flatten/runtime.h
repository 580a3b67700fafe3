#pragma once

#include "core/graph/node.h"

#include <climits>
#include <functional>

namespace switchyard {

/// What the runtime that a model is meant for accepts. As it stands here, it accepts everything.
struct Runtime {
    std::string name = "onnxruntime";
    bool hasLoops = true;
    bool hasConditionals = true;
    /// Sequences, optionals, TensorLists and TensorArrays.
    bool hasLists = true;
    /// Whether the branches of a conditional may differ in shape, and a carried value change its shape.
    bool allowsShapesToVary = true;
    /// Whether a condition must have rank 0, going into a loop or a conditional and coming out of a body.
    bool needsScalarConditions = false;
    /// Tells the ONNX ops that it does not have, and is false of any other dialect's. Null if it has all.
    std::function<bool(OpId)> lacksOp;
    /// The ONNX opset to write. With 0 the model keeps its own, if that lies between the two below.
    int opset = 0;
    int oldestOpset = 0;
    int newestOpset = INT_MAX;

    bool lacks(OpId op) const { return lacksOp && lacksOp(op); }
};

/// Whether the node makes or uses a list, as `hasLists` means it.
bool usesList(const Node &node);

/// Why the runtime would refuse this node itself, as words that follow "because"; "" if it would not. A list is held
/// against the ops that make and use it, and not against a loop or a conditional that passes it on.
///
/// Needs: inferred types. With symbolic sizes it also sees shapes such as [n] and [n + 1] differ.
std::string objectionTo(const Node &node, const Runtime &runtime);

} // namespace switchyard
