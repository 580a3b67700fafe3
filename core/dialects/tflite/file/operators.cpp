#include "core/dialects/tflite/file/operators.h"

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/dialects/tflite/file/custom_options.h"
#include "core/dialects/tflite/ops/definition.h"
#include "core/dialects/tflite/ops/twin_ops.h"
#include "core/dialects/tflite/passes/recurrent_state.h"
#include "core/dialects/tflite/tflite_dialect.h"
#include "core/ops/signatures.h"
#include "core/support/ranges.h"
#include "core/tensor/fail.h"

namespace switchyard::tflite {
namespace {

void defineFlexNode(Node &node, const OperatorData &op)
{
    FlexOp flex = decodeFlexOp(op.customOptions);
    node.attributes = std::move(flex.attributes);
    // The file does not hold the functions that an op such as While would name.
    const Role role = lookUpOp(tensorFlowOp(flex.name)).role;
    if (!findSignature(flex.name) || (role != Role::Plain && role != Role::Identity && role != Role::Variable))
        return;
    applyTensorFlowSignature(node, flex.name);
    node.op = tensorFlowOp(flex.name);
}

void defineTwin(Node &node, std::string_view twin)
{
    if (node.attributes.find("table_id"))
        node.attributes.set("shared_name", fmt::format("table_{}", node.attribute<int64_t>("table_id")));
    // What a variable holds is settled once all its uses are known.
    if (twin == "VarHandleOp") {
        node.attributes.set("dtype", DType::Float32);
        node.attributes.set("shape", Shape());
    }
    applyTensorFlowSignature(node, twin);
}

void checkInputs(const Node &node, const std::vector<std::string_view> &words)
{
    if (node.inputs.size() > words.size() && !words.back().ends_with('*'))
        math::fail("It has {} inputs, but {} takes at most {}.", node.inputs.size(), node.op.name(), words.size());
    for (size_t i = 0; i < std::max(words.size(), node.inputs.size()); ++i) {
        if (!words[std::min(i, words.size() - 1)].ends_with('?') && (i >= node.inputs.size() || !node.inputs[i]))
            math::fail("Its input {} is missing.", i);
    }
    if (node.outputs.empty())
        throw Error("It has no output.");
}

/// Whether the node has an option that the op's namesake lacks.
bool hasOwnOption(const Node &node)
{
    const bool lacksShape = node.op.name() == "RESHAPE"
                            && (node.inputs.size() < 2 || !node.inputs[1] || node.inputs[1].type().shape.rank() != 1);
    const bool masksDroppedAxis =
        (node.attributeOr<int64_t>("begin_mask", 0) & node.attributeOr<int64_t>("shrink_axis_mask", 0)) != 0;
    return lacksShape || masksDroppedAxis || node.attributes.find("activation") || node.attributeOr("offset", false)
           || node.attributeOr<int64_t>("batch_dims", 0) != 0 || node.attributes.find(refusalAttribute);
}

/// A CAST, for one, has no option for the dtype that it gives. Passes take two nodes for the same if their inputs and
/// attributes are, so an attribute must say it.
void noteChosenDTypes(Node &node)
{
    const std::vector<DType> dtypes = transformed(node.outputs, &ValueType::dtype);
    if (std::ranges::count(dtypes, node.inputs[0].type().dtype) < node.outputCount())
        node.attributes.set("_switchyard_dtypes", dtypes);
}

void refuse(Node &node, const char *cause)
{
    node.attributes.set(refusalAttribute, std::string(cause));
}

void noteStates(Node &node, const OperatorData &op, const SubgraphData &subgraph,
                const std::vector<std::string_view> &words)
{
    std::vector<std::string> names;
    for (size_t i = 0; i < words.size(); ++i) {
        if (!words[i].ends_with('!'))
            continue;
        const int state = op.inputs[i];
        if (!subgraph.tensors[state].isVariable)
            math::fail("Its input {} must be a variable tensor.", i);
        auto uses = std::ranges::count(subgraph.outputs, state) + std::ranges::count(subgraph.inputs, state);
        for (const OperatorData &other : subgraph.operators)
            uses += std::ranges::count(other.inputs, state) + std::ranges::count(other.outputs, state);
        if (uses > 1)
            refuse(node, "another op uses the tensor that holds its state");
        names.push_back(node.inputs[i].node->name);
    }
    if (node.parent->owner)
        refuse(node, "it keeps state inside a subgraph");
    node.attributes.set(stateNamesAttribute, names);
}

void defineByExpansion(Node &node, const OperatorData &op, const SubgraphData &subgraph, const Definition &definition)
{
    const std::vector<std::string_view> words = definition.words();
    checkInputs(node, words);
    noteChosenDTypes(node);
    if (op.hasUnknownOption)
        refuse(node, "it has an option that is newer than Switchyard");
    if (definition.kind == Definition::Kind::Recurs)
        noteStates(node, op, subgraph, words);
    if (op.name.ends_with("CONV_2D") && subgraph.tensors[op.inputs[0]].type.shape.rank() == 4)
        node.attributes.set(channelsAttribute, subgraph.tensors[op.inputs[0]].type.shape.dim(3));
    bool isQuantized = false;
    const auto note = [&](int index, const std::string &prefix) {
        const TensorData &tensor = subgraph.tensors[index];
        tensor.quantization.write(node.attributes, prefix);
        isQuantized = isQuantized || tensor.quantization;
        if (tensor.hasOtherQuantization)
            refuse(node, "one of its tensors is quantised in blocks, or in a custom way");
    };
    for (int i = 0; i < std::ssize(op.inputs); ++i) {
        if (op.inputs[i] >= 0)
            note(op.inputs[i], definition.inputPrefix(i));
    }
    for (int i = 0; i < std::ssize(op.outputs); ++i)
        note(op.outputs[i], Definition::outputPrefix(i));
    const bool changesDType = node.op.name() == "GATHER" && node.inputs[0].type().dtype != node.outputs[0].dtype;
    if (definition.namesake
        && (hasOwnOption(node) || changesDType || (isQuantized && definition.kind != Definition::Kind::Moves)))
        node.op = {domain, op.name, elaborateVersion};
}

} // namespace

void defineNode(Node &node, const OperatorData &op, const SubgraphData &subgraph)
{
    // Of the ops that we define, only the custom ones have small letters.
    const bool mayBeKnown = !op.isCustom || std::ranges::any_of(op.name, [](char c) { return c >= 'a' && c <= 'z'; });
    const Definition *definition = mayBeKnown ? Definitions::instance().find(op.name) : nullptr;
    node.op = {op.isCustom && !definition ? customDomain : domain, op.name};
    if (op.isCustom && op.name.starts_with("Flex"))
        return defineFlexNode(node, op);
    node.attributes = op.isCustom ? decodeCustomOptions(op.name, op.customOptions) : op.options;
    if (definition)
        defineByExpansion(node, op, subgraph, *definition);
    else if (op.hasUnknownOption && !twinOf(node.op).empty())
        node.op = {customDomain, op.name};
    else if (!twinOf(node.op).empty())
        defineTwin(node, twinOf(node.op));
}

} // namespace switchyard::tflite
