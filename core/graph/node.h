#pragma once

#include "core/graph/attribute.h"
#include "core/graph/op_id.h"

namespace switchyard {

struct Node;
struct OpSignature;
struct Region;
struct ValueSizes;

/// Numbers a node within its graph, and within every later stage made from it. Never reused.
using NodeId = uint32_t;

/// What is known of a value before a run.
struct ValueType {
    DType dtype = DType::Unknown;
    Shape shape;
    /// For a handle: what the list, sequence, array or variable holds.
    DType elementDType = DType::Unknown;
    Shape elementShape;

    bool operator==(const ValueType &) const = default;
};

/// What holds of a value that has either type.
ValueType joinTypes(const ValueType &a, const ValueType &b);

/// One output of a node. It is null for an optional ONNX input that is left out.
struct Value {
    Node *node = nullptr;
    int index = 0;

    explicit operator bool() const { return node != nullptr; }
    const ValueType &type() const;
    /// The name that the output was given, else "node" for output 0 and "node:1" for output 1.
    std::string name() const;
    bool operator==(const Value &) const = default;
};

using Values = std::vector<Value>;

struct UnrolledTrip {
    /// The loop, by its id in the stages that still have it.
    NodeId loop = 0;
    int32_t iteration = 0;

    bool operator==(const UnrolledTrip &) const = default;
};

/// One op applied to some values. A Graph makes and owns it.
struct Node {
    Node(NodeId nodeId, OpId opId) : id(nodeId), op(opId) {}

    NodeId id;
    OpId op;
    /// Null for an ONNX op, and for a TensorFlow op that we know nothing about.
    const OpSignature *signature = nullptr;
    /// As in the user's file. Only a function or a graph keeps names unique, so two nodes may share one.
    std::string name;
    std::string device;

    /// From this node's region or any that encloses it.
    SmallVector<Value, 2> inputs;
    /// Nodes of the same region that must finish first. Never a parameter.
    std::vector<Node *> controlInputs;
    /// Only those given; attribute() also knows the signature's defaults.
    Attributes attributes;

    std::vector<ValueType> outputs;
    /// For each output, what symbols say beyond its type. Null unless the last analysis looked for that, and found
    /// some.
    std::shared_ptr<const std::vector<ValueSizes>> sizes;
    /// Empty, or for each output a name or "": the Merge or Exit that it replaced, an ONNX value's name.
    std::vector<std::string> outputNames;

    std::vector<Region *> regions;
    /// Null once the node is removed.
    Region *parent = nullptr;
    /// The nodes of the `before` stage that this one stands for. A node read from a file stands for itself.
    SmallVector<NodeId, 2> origins;
    /// For a copy that unrolling made, the iteration that it stands for in each loop that went, outermost first.
    std::vector<UnrolledTrip> trips;

    Value output(int index = 0) const { return {const_cast<Node *>(this), index}; }
    int outputCount() const { return static_cast<int>(outputs.size()); }
    void nameOutput(int index, std::string outputName);
    bool isParameter() const { return op == OpId::parameter(); }

    /// The attribute or its default; null if there is neither.
    const Attribute *findAttribute(std::string_view attributeName) const;

    /// Throws Error if the attribute is missing or not a T.
    template <class T>
    const T &attribute(std::string_view attributeName) const
    {
        const Attribute *found = findAttribute(attributeName);
        if (const T *value = found ? std::get_if<T>(found) : nullptr)
            return *value;
        if constexpr (requires(T list) { list.emplace_back(); }) {
            static const T emptyList;
            if (found && isEmptyList(*found))
                return emptyList;
        }
        failAttribute(attributeName);
    }

    template <class T>
    T attributeOr(std::string_view attributeName, T fallback) const
    {
        return findAttribute(attributeName) ? attribute<T>(attributeName) : fallback;
    }

private:
    [[noreturn]] void failAttribute(std::string_view attributeName) const;
};

inline const ValueType &Value::type() const
{
    return node->outputs[index];
}

enum class RegionKind { Root, Then, Else, Case, Condition, Body, Call, Function };

/// A graph inside a node, or the root. Its nodes use the values of enclosing regions directly.
///
///     node    inputs          regions          parameters        results
///     If      predicate       Then, Else       none              the node's outputs
///     Case    index           Case...          none              the node's outputs
///     Call    none            Call             none              the node's outputs
///     While   first values    Condition, Body  a loop variable   the predicate; the next values
///                                              each, in both
///     other   as in the file  Function...      all of the function's arguments and results; captures nothing
///
/// ONNX's If is as above; its Loop and Scan have one Body, laid out as ONNX says.
struct Region {
    RegionKind kind = RegionKind::Root;
    Node *owner = nullptr;
    /// For a Function, the attribute that named it, such as "predicate".
    std::string attributeName;
    /// The function or subgraph that it was read from, if any.
    std::string sourceName;

    /// Parameter nodes, with one output each. They are not in `nodes`.
    std::vector<Node *> parameters;
    /// Each after all that it or its regions use. Only an edge from a NextIteration may point backwards.
    std::vector<Node *> nodes;
    Values results;
    /// Nodes of this region that must run although no result needs them.
    std::vector<Node *> controlResults;

    Region *enclosing() const { return owner ? owner->parent : nullptr; }
    /// Its place among its owner's regions.
    int index() const;
    /// "then", "else", "case 2", "condition", "body", "call", or a Function's attribute.
    std::string label() const;

    void append(Node &node);
};

} // namespace switchyard
