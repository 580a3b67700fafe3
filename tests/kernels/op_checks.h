#pragma once

// Checks on one node of any domain, given inputs on which it succeeds. Each gives the first fault, or "".

#include "core/ops/registry.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/tensor_text.h"
#include "tests/support/kernel_rows.h"

namespace switchyard::test {

/// An input that the node leaves out is no tensor.
inline Tensors evaluate(const Node &node, const Tensors &inputs)
{
    std::vector<const Tensor *> pointers;
    for (const Tensor &input : inputs)
        pointers.push_back(input ? &input : nullptr);
    Tensors outputs(node.outputCount());
    KernelCall call(node, pointers, outputs, nullptr);
    opOf(node).evaluate(call);
    return outputs;
}

/// What inference is told of the inputs.
struct Knowledge {
    std::vector<Shape> shapes;
    std::vector<KnownValue> values;
};

/// Every shape, and the values of the integers.
inline Knowledge fullKnowledge(const Tensors &inputs)
{
    Knowledge known;
    for (const Tensor &input : inputs) {
        known.shapes.emplace_back(input.dims());
        known.values.push_back({isInteger(input.dtype()) ? input : Tensor()});
    }
    return known;
}

/// Runs the type rule, which leaves the types on the node, and gives the values that it claims.
inline std::vector<KnownValue> infer(Node &node, const Knowledge &known)
{
    std::vector<const KnownValue *> pointers;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.inputs[i])
            node.inputs[i].node->outputs[node.inputs[i].index].shape = known.shapes[i];
        pointers.push_back(&known.values[i]);
    }
    for (ValueType &output : node.outputs)
        output = {.dtype = node.signature ? output.dtype : DType::Unknown};
    std::vector<KnownValue> claimed(node.outputCount());
    InferCall call(node, pointers, claimed);
    opOf(node).infer(call);
    return claimed;
}

/// Full knowledge, and then less of it in each way: without a value, an element, a dimension or a rank.
inline std::vector<Knowledge> degreesOfKnowledge(const Tensors &inputs)
{
    const Knowledge full = fullKnowledge(inputs);
    std::vector<Knowledge> all = {full};
    Knowledge onlyRanks = {{}, std::vector<KnownValue>(inputs.size())};
    for (size_t i = 0; i < inputs.size(); ++i) {
        const Tensor &input = inputs[i];
        onlyRanks.shapes.push_back(Shape::ofRank(input.rank()));
        const auto withShape = [&](const Shape &shape) {
            all.push_back(full);
            all.back().shapes[i] = shape;
            all.back().values[i] = {};
        };
        withShape(input.dims());
        withShape({});
        withShape(Shape::ofRank(input.rank()));
        for (int axis = 0; axis < input.rank(); ++axis)
            withShape(math::withDim(input.dims(), axis, unknownDim));
        for (int64_t hidden = 0; isInteger(input.dtype()) && hidden < std::min<int64_t>(input.size(), 4); ++hidden) {
            std::vector<bool> mask(input.size(), true);
            mask[hidden] = false;
            all.push_back(full);
            all.back().values[i].mask = Tensor::of(input.dims(), mask);
        }
        all.push_back(full);
        all.back().values[i] = {input};
    }
    all.push_back(onlyRanks);
    all.push_back({std::vector<Shape>(inputs.size()), onlyRanks.values});
    return all;
}

inline bool agrees(const KnownValue &claimed, const Tensor &actual)
{
    if (!claimed.mask)
        return !claimed.elements || claimed.elements == actual;
    for (int64_t i = 0; i < claimed.mask.size(); ++i) {
        if (claimed.mask.values<bool>()[i] && claimed.elements.toDouble(i) != actual.toDouble(i))
            return false;
    }
    return true;
}

/// However little it is told, the type rule must claim nothing that the real outputs contradict.
inline std::string unsoundClaim(Node &node, const Tensors &inputs, const Tensors &outputs)
{
    for (const Knowledge &known : degreesOfKnowledge(inputs)) {
        std::string given = "given";
        for (const Shape &shape : known.shapes)
            given += " " + toString(shape);
        try {
            const std::vector<KnownValue> claimed = infer(node, known);
            for (size_t i = 0; i < outputs.size(); ++i) {
                const ValueType &type = node.outputs[i];
                if (type.dtype != outputs[i].dtype() || !type.shape.admits(outputs[i].dims()))
                    return given + ", output " + std::to_string(i) + " is said to be "
                           + typeText(type.dtype, type.shape);
                if (!agrees(claimed[i], outputs[i]))
                    return given + ", the value is said to be " + summarize(claimed[i].elements);
            }
        } catch (const Error &error) {
            return given + ": " + error.what();
        }
    }
    return {};
}

/// Inference sends masks through an op that says it only copies, so all true must give all true.
inline std::string falseCopyClaim(const Node &node, Tensors inputs, const Tensors &outputs)
{
    const std::optional<InputRange> range = opOf(node).copiesFrom;
    if (!range)
        return {};
    for (int64_t i = range->first; i < (range->end > 0 ? range->end : std::ssize(inputs) + range->end); ++i)
        inputs[i] = math::fill(inputs[i].dims(), Tensor::scalar(true));
    const Tensors masks = evaluate(node, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
        if (masks[i] != math::fill(outputs[i].dims(), Tensor::scalar(true)))
            return "output " + std::to_string(i) + " is not made of copies";
    }
    return {};
}

/// Tensors like `input` that are wrong in shape, or hold integers that no index should be.
inline Tensors corruptionsOf(const Tensor &input)
{
    if (!input || isHandle(input.dtype()))
        return {};
    Tensors all;
    for (const Dims &dims : {Dims{}, Dims{0}, Dims{3}, math::joinDims(input.dims(), {2})})
        all.push_back(Tensor::zeros(input.dtype(), dims));
    for (int axis = 0; axis < input.rank(); ++axis) {
        for (const int64_t dim : {int64_t{0}, int64_t{1}, input.dim(axis) + 1})
            all.push_back(Tensor::zeros(input.dtype(), math::withDim(input.dims(), axis, dim)));
    }
    const bool wide = input.dtype() == DType::Int64;
    for (const int64_t value :
         {int64_t{-1}, int64_t{0}, int64_t{77}, wide ? INT64_MAX : INT32_MAX, wide ? INT64_MIN : INT32_MIN}) {
        if (wide || input.dtype() == DType::Int32)
            all.push_back(Tensor::ofInts(input.dtype(), input.dims(), Dims(input.size(), value)));
    }
    return all;
}

inline std::vector<Attribute> corruptionsOf(const Attribute &attribute)
{
    std::vector<Attribute> all;
    const Ints *list = std::get_if<Ints>(&attribute);
    for (const int64_t value : Ints{-1, 0, 7, INT64_MAX, INT64_MIN}) {
        if (list)
            all.emplace_back(Ints(list->size(), value));
        else if (std::holds_alternative<int64_t>(attribute))
            all.emplace_back(value);
    }
    if (list)
        all.insert(all.end(), {Ints(), Ints(list->size() + 1, 1)});
    if (std::holds_alternative<std::string>(attribute))
        all.emplace_back(std::string());
    return all;
}

/// Given bad input the kernel may throw Error. If it succeeds, the type rule must admit its result.
inline std::string mishandling(Node &node, const Tensors &inputs)
{
    const AllocationLimit limit(8 << 20);
    try {
        try {
            infer(node, fullKnowledge(inputs));
        } catch (const Error &) {
            for (ValueType &output : node.outputs)
                output.shape = {};
        }
        const Tensors outputs = evaluate(node, inputs);
        for (size_t index = 0; index < outputs.size(); ++index) {
            if (!outputs[index] || !node.outputs[index].shape.admits(outputs[index].dims()))
                return toString(outputs[index].dims()) + " is not " + toString(node.outputs[index].shape);
        }
    } catch (const Error &) {
        return {};
    } catch (const std::exception &fault) {
        return fault.what();
    }
    return {};
}

inline std::string mishandledInput(Node &node, const Tensors &inputs)
{
    for (size_t i = 0; i < inputs.size(); ++i) {
        for (const Tensor &corrupt : corruptionsOf(inputs[i])) {
            Tensors changed = inputs;
            changed[i] = corrupt;
            if (const std::string fault = mishandling(node, changed); !fault.empty())
                return "with " + typeText(corrupt.dtype(), corrupt.dims()) + " " + summarize(corrupt) + " as input "
                       + std::to_string(i) + ": " + fault;
        }
    }
    return {};
}

inline std::string mishandledAttribute(const Node &node, const Tensors &inputs)
{
    for (const auto &[name, value] : node.attributes) {
        for (const Attribute &corrupt : corruptionsOf(value)) {
            Node changed = node;
            changed.attributes.set(name, corrupt);
            if (const std::string fault = mishandling(changed, inputs); !fault.empty())
                return "with " + name + " = " + toString(corrupt) + ": " + fault;
        }
    }
    return {};
}

inline std::string faultOfOp(Node &node, const Tensors &inputs)
{
    const Tensors outputs = evaluate(node, inputs);
    return unsoundClaim(node, inputs, outputs) + falseCopyClaim(node, inputs, outputs) + mishandledInput(node, inputs)
           + mishandledAttribute(node, inputs);
}

/// Also compares the values with the recorded ones, and wants a type rule as precise as the framework's.
inline std::string faultOfRow(const KernelRow &row)
{
    Graph graph = graphOf(row);
    Node &node = *graph.root().nodes.back();
    if (!opOf(node).evaluate)
        return "it has no kernel";
    Tensors outputs;
    try {
        outputs = evaluate(node, row.inputs);
    } catch (const Error &error) {
        return row.fails ? "" : error.what();
    }
    if (row.fails)
        return "it must fail";
    infer(node, fullKnowledge(row.inputs));
    for (size_t i = 0; i < row.outputs.size(); ++i) {
        if (std::string difference = row.outputs[i] ? differenceFrom(row.outputs[i], outputs[i]) : "";
            !difference.empty())
            return difference;
        if (!row.open && !node.outputs[i].shape.isFullyKnown())
            return "output " + std::to_string(i) + " is only known to be " + toString(node.outputs[i].shape);
    }
    return faultOfOp(node, row.inputs);
}

} // namespace switchyard::test
