#pragma once

#include "core/graph/op_signature.h"
#include "core/ops/dialect.h"

namespace switchyard {

inline constexpr std::string_view tensorFlowDomain = "tensorflow";

const Dialect &tensorFlowDialect();

inline OpId tensorFlowOp(std::string_view name)
{
    return {tensorFlowDomain, name};
}

inline bool isTensorFlowOp(const Node &node)
{
    return node.op.domain() == tensorFlowDomain;
}

inline bool isTensorFlowOp(const Node &node, std::string_view name)
{
    return node.op.name() == name && isTensorFlowOp(node);
}

inline bool isOneOf(const Node &node, std::initializer_list<std::string_view> names)
{
    return std::ranges::count(names, node.op.name()) > 0 && isTensorFlowOp(node);
}

/// Adds the same definition under each name; the id in `op` is ignored.
void addOps(OpRegistry &ops, std::initializer_list<std::string_view> names, Op op);

/// The signature of one of TensorFlow's own ops, or null. It lives as long as the program.
const OpSignature *findSignature(std::string_view opName);
std::vector<std::string> signatureNames();

/// Changes a node into another of TensorFlow's ops, leaving all else as it is.
void setTensorFlowOp(Node &node, std::string_view opName);

/// A complete node of one of TensorFlow's own ops. It has no origin, and is in no region yet.
Node &makeTensorFlowNode(Graph &graph, std::string_view opName, std::string name, const Values &inputs,
                         Attributes attributes = {});

/// The same for an op with regions, which has no inputs, outputs or regions yet.
Node &makeControlNode(Graph &graph, std::string_view opName, std::string name);

} // namespace switchyard
