#include "core/dialects/tensorflow/passes/variable_values.h"

#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/node_factory.h"
#include "core/ops/signatures.h"

#include <map>

namespace switchyard {
namespace {

/// For each op that writes a variable, the one that takes its old value and gives the new.
const std::map<std::string_view, std::string_view> opsOnTensors = {
    {"AssignVariableOp", "Identity"},
    {"AssignAddVariableOp", "AddV2"},
    {"AssignSubVariableOp", "Sub"},
    {"ResourceStridedSliceAssign", "TensorStridedSliceUpdate"},
    {"ResourceScatterUpdate", "TensorScatterUpdate"},
    {"ResourceScatterAdd", "TensorScatterAdd"},
    {"ResourceScatterSub", "TensorScatterSub"},
    {"ResourceScatterMul", "Mul"},
    {"ResourceScatterDiv", "Div"},
    {"ResourceScatterMin", "TensorScatterMin"},
    {"ResourceScatterMax", "TensorScatterMax"},
    {"ResourceScatterNdUpdate", "TensorScatterUpdate"},
    {"ResourceScatterNdAdd", "TensorScatterAdd"},
    {"ResourceScatterNdSub", "TensorScatterSub"},
    {"ResourceScatterNdMin", "TensorScatterMin"},
    {"ResourceScatterNdMax", "TensorScatterMax"}};

/// A scatter of rows takes indices of any rank, and one scalar for all rows. The ops on tensors take neither, and none
/// of them scatters a product, so each row gets the product of its factors instead.
Values inputsForScatterOfRows(Graph &graph, GraphEdit &edit, const Node &writer, Value value)
{
    const auto op = [&](std::string_view name, const Values &inputs) {
        const std::string nodeName = writer.name + "/" + std::string(name);
        return edit.insertBefore(writer, makeTensorFlowNode(graph, name, nodeName, inputs)).output();
    };
    const auto ints = [&](const Dims &numbers) {
        const Tensor tensor = Tensor::ofInts(DType::Int32, {std::ssize(numbers)}, numbers);
        return edit.insertBefore(writer, makeConstant(graph, writer.name + "/shape", tensor)).output();
    };
    const Value indices = writer.inputs[1];
    Value rows = writer.inputs[2];
    if (const Shape &shape = rows.type().shape; !shape.hasRank() || shape.rank() == 0)
        rows = op("BroadcastTo", {rows, op("Shape", {op("Gather", {value, indices})})});
    if (isOneOf(writer, {"ResourceScatterMul", "ResourceScatterDiv"})) {
        const Value rowCount = op("Squeeze", {op("Gather", {op("Shape", {value}), ints({0})})});
        return {value, op("UnsortedSegmentProd", {rows, indices, rowCount})};
    }
    const Value coordinates = op("Reshape", {indices, ints({-1, 1})});
    if (indices.type().shape.rank() != 1)
        rows = op("Reshape", {rows, op("Shape", {op("GatherNd", {value, coordinates})})});
    return {value, coordinates, rows};
}

} // namespace

Node *restateRead(Graph &graph, GraphEdit &edit, const Node &reader, Value value)
{
    const std::string &op = reader.op.name();
    if (op == "ReadVariableOp")
        return &makeIdentity(graph, reader.name, value);
    if (op == "VarIsInitializedOp" || op == "IsVariableInitialized")
        return &makeConstant(graph, reader.name, Tensor::scalar(true));
    if (op == "DisableCopyOnRead")
        return &makeTensorFlowNode(graph, "NoOp", reader.name, {});
    if (op == "VariableShape")
        return &makeTensorFlowNode(graph, "Shape", reader.name, {value}, {{"out_type", reader.outputs[0].dtype}});
    if (op == "ResourceGatherNd")
        return &makeTensorFlowNode(graph, "GatherNd", reader.name, {value, reader.inputs[1]});
    if (op != "ResourceGather")
        return nullptr;
    const auto batchDims = reader.attributeOr<int64_t>("batch_dims", 0);
    const Node &axis = edit.insertBefore(
        reader, makeConstant(graph, reader.name + "/axis", Tensor::scalar(static_cast<int32_t>(batchDims))));
    return &makeTensorFlowNode(graph, "GatherV2", reader.name, {value, reader.inputs[1], axis.output()},
                               {{"batch_dims", batchDims}});
}

bool canRestateWrite(const Node &writer)
{
    return isTensorFlowOp(writer) && opsOnTensors.contains(writer.op.name());
}

Node &restateWrite(Graph &graph, GraphEdit &edit, const Node &writer, Value value)
{
    const std::string &op = writer.op.name();
    if (op == "AssignVariableOp")
        return makeIdentity(graph, writer.name, writer.inputs[1]);
    Values inputs(writer.inputs.begin(), writer.inputs.end());
    inputs[0] = value;
    if (op.starts_with("ResourceScatter") && !op.starts_with("ResourceScatterNd"))
        inputs = inputsForScatterOfRows(graph, edit, writer, value);
    Attributes attributes;
    for (const auto &[name, attribute] : writer.attributes) {
        if (name.ends_with("_mask") || (name == "bad_indices_policy" && !writer.attribute<std::string>(name).empty()))
            attributes.set(name, attribute);
    }
    return makeTensorFlowNode(graph, opsOnTensors.at(op), writer.name, inputs, std::move(attributes));
}

void retypeIdentity(GraphEdit &edit, Node &identity)
{
    for (Value &input : identity.inputs)
        input = edit.resolve(input);
    identity.attributes.erase("T");
    applySignature(identity);
}

} // namespace switchyard
