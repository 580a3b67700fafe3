#pragma once

// Looking at the graph of a stage. Each view is cheap to copy, and keeps the graph alive.

#include "conversion.h"

#include <variant>

namespace switchyard::api {

class NodeView;
class RegionView;

/// An attribute that is carried but not understood, as the file has it.
struct OpaqueAttribute {
    std::string bytes;

    bool operator==(const OpaqueAttribute &) const = default;
};

/// Files do not say what an empty list is a list of.
using AttributeValue = std::variant<bool, int64_t, float, std::string, DType, Shape, Tensor, std::vector<bool>,
                                    std::vector<int64_t>, std::vector<float>, std::vector<std::string>,
                                    std::vector<DType>, std::vector<Shape>, std::vector<Tensor>, OpaqueAttribute>;

/// One output of a node.
class SWITCHYARD_API ValueView {
public:
    ValueView(const ValueView &) = default;
    ValueView &operator=(const ValueView &) = default;

    NodeView node() const;
    /// Among the node's outputs.
    int index() const;
    /// Its name, and what is known of it before a run.
    TensorInfo info() const;
    /// Nothing unless its node is a constant. A weight is not copied.
    std::optional<Tensor> constant() const;

    bool operator==(const ValueView &other) const;

private:
    friend Bridge;
    struct Impl;

    ValueView() = default;

    std::shared_ptr<const Impl> m_impl;
};

/// One op applied to some values.
class SWITCHYARD_API NodeView {
public:
    NodeView(const NodeView &) = default;
    NodeView &operator=(const NodeView &) = default;

    /// Unique within its graph. A node keeps it from `Before` to `After` and `Fitted`.
    int64_t id() const;
    /// Only a function or a subgraph keeps names unique, so two nodes may share one.
    std::string name() const;
    std::string op() const;
    /// Such as "tensorflow" or "ai.onnx". Inputs and parameters that no format has an op for are in "switchyard".
    std::string domain() const;
    /// From its own region, or any around it. An optional input that is left out is empty.
    std::vector<std::optional<ValueView>> inputs() const;
    /// The nodes that must finish first.
    std::vector<NodeView> controlInputs() const;
    std::vector<ValueView> outputs() const;
    /// Those that are given, without the op's defaults.
    std::map<std::string, AttributeValue> attributes() const;
    /// Its branches, its condition and body, or its functions.
    std::vector<RegionView> regions() const;
    RegionView parent() const;

    bool operator==(const NodeView &other) const;

private:
    friend Bridge;
    struct Impl;

    NodeView() = default;

    std::shared_ptr<const Impl> m_impl;
};

/// The top level of a graph, or a graph inside a node. Its nodes use the values of the regions around it directly.
class SWITCHYARD_API RegionView {
public:
    RegionView(const RegionView &) = default;
    RegionView &operator=(const RegionView &) = default;

    /// "then", "else", "case 2", "condition", "body", "call", or the attribute that names a function. "" at the top.
    std::string label() const;
    /// As --region takes it, such as "while:body/while/cond:else". "" at the top.
    std::string path() const;
    /// Nothing at the top.
    std::optional<NodeView> owner() const;
    /// A loop's variables, or a function's arguments. Their nodes are not among nodes().
    std::vector<ValueView> parameters() const;
    /// Each comes after those that it uses, but for the back edges of TensorFlow 1's loops.
    std::vector<NodeView> nodes() const;
    /// The same at all depths: a node, then those of its regions, then the next.
    std::vector<NodeView> allNodes() const;
    /// At the top, the outputs, in the order of Conversion::outputsOf().
    std::vector<ValueView> results() const;

    bool operator==(const RegionView &other) const;

private:
    friend Bridge;
    struct Impl;

    RegionView() = default;

    std::shared_ptr<const Impl> m_impl;
};

/// The top level of a stage.
SWITCHYARD_API RegionView graphOf(const Conversion &conversion, Stage stage = Stage::After,
                                  const std::stop_token &stop = {});

} // namespace switchyard::api
