#pragma once

#include "core/graph/node.h"

#include <set>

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
    /// The ONNX ops that it has; nothing if it has all.
    std::optional<std::set<std::string, std::less<>>> ops;
    /// The ONNX opset to write; 0 keeps the model's own.
    int opset = 0;
};

/// Why the runtime would refuse this node itself, as words that follow "because"; "" if it would not.
std::string objectionTo(const Node &node, const Runtime &runtime);

} // namespace switchyard
