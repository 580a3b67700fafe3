#include "tests/support/kernel_rows.h"

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/io/tensor_json.h"
#include "core/ops/node_factory.h"
#include "core/tensor/cast.h"
#include "core/tensor/tensor_text.h"
#include "tests/support/paths.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <fstream>

namespace switchyard::test {
namespace {

using Json = nlohmann::json;

Attribute attributeOf(const Json &json)
{
    if (json.is_boolean())
        return json.get<bool>();
    if (json.is_number_integer())
        return json.get<int64_t>();
    if (json.is_number())
        return json.get<float>();
    if (json.is_string())
        return json.get<std::string>();
    if (json.is_array() && json.at(0).is_string())
        return json.get<std::vector<std::string>>();
    if (json.is_array())
        return json.at(0).is_number_float() ? Attribute(json.get<std::vector<float>>()) : json.get<Ints>();
    if (json.contains("data"))
        return tensorFromJson(json);
    if (json.contains("dtype"))
        return dtypeFromName(json["dtype"].get<std::string>()).value();
    const Ints dims = json.at("shape");
    return Shape(Dims(dims.begin(), dims.end()));
}

/// A quantised tensor is read as the plain integers of the same name.
Tensor inputOf(Json json)
{
    if (json.is_null())
        return {};
    const std::string name = json.at("dtype");
    if (!name.starts_with('q'))
        return tensorFromJson(json);
    json["dtype"] = name.substr(1);
    return math::bitcast(tensorFromJson(json), dtypeFromName(name).value());
}

KernelRow rowOf(const Json &json, const std::string &place)
{
    KernelRow row = {.op = json.at("op"),
                     .domain = json.value("domain", std::string(onnxDomain)),
                     .opset = json.value("opset", 0),
                     .fails = json.contains("fails"),
                     .open = json.contains("open")};
    row.name = row.op + " " + place;
    for (const auto &[name, value] : json.at("attributes").items())
        row.attributes.set(name, attributeOf(value));
    for (const Json &input : json.at("inputs"))
        row.inputs.push_back(inputOf(input));
    for (const Json &output : json.value("outputs", Json::array()))
        row.outputs.push_back(output.is_null() ? Tensor() : tensorFromJson(output));
    return row;
}

double toleranceOf(DType dtype, double floatTolerance)
{
    if (dtype == DType::Float16 || dtype == DType::BFloat16)
        return dtype == DType::Float16 ? 2e-3 : 1e-2;
    return dtype == DType::Float64 || dtype == DType::Complex128 ? floatTolerance * 1e-7 : floatTolerance;
}

Tensor asDoubles(const Tensor &tensor)
{
    return isComplex(tensor.dtype()) ? math::bitcast(math::widened(tensor), DType::Float64) : tensor;
}

bool isNear(const Tensor &expected, const Tensor &actual, double tolerance)
{
    const Tensor wanted = asDoubles(expected);
    const Tensor found = asDoubles(actual);
    for (int64_t i = 0; i < wanted.size(); ++i) {
        const double a = wanted.toDouble(i);
        const double b = found.toDouble(i);
        const bool near = std::isfinite(a) && std::abs(a - b) <= tolerance * (1 + std::abs(a));
        if (!near && a != b && !(std::isnan(a) && std::isnan(b)))
            return false;
    }
    return true;
}

std::vector<KernelRow> readRows(std::initializer_list<std::string> names)
{
    std::vector<KernelRow> rows;
    for (const std::string &name : names) {
        std::ifstream file(sourcePath("tests/kernels") / name);
        int number = 0;
        for (std::string line; std::getline(file, line);)
            rows.push_back(rowOf(Json::parse(line), name + ":" + std::to_string(++number)));
    }
    return rows;
}

Value addInput(Graph &graph, const std::string &name, const Tensor &value)
{
    Node &node = graph.dialect == &onnxDialect()
                     ? graph.makeNode({ownDomain, "Input"}, name)
                     : makeTensorFlowNode(graph, "Placeholder", name, {},
                                          {{"dtype", value.dtype()}, {"shape", Shape(value.dims())}});
    node.outputs = {{value.dtype(), value.dims()}};
    graph.root().append(node);
    graph.inputs.push_back({name, &node});
    return node.output();
}

Node &makeOnnxNode(Graph &graph, const KernelRow &row, const Values &inputs)
{
    Node &node = graph.makeNode({row.domain, row.op, row.opset}, "op");
    node.inputs.assign(inputs.begin(), inputs.end());
    node.attributes = row.attributes;
    node.outputs.resize(row.fails ? 1 : row.outputs.size());
    return node;
}

} // namespace

const std::vector<KernelRow> &kernelRows()
{
    static const std::vector<KernelRow> rows = readRows({"tensorflow.jsonl", "dropped.jsonl"});
    return rows;
}

const std::vector<KernelRow> &onnxKernelRows()
{
    static const std::vector<KernelRow> rows = readRows({"onnx.jsonl"});
    return rows;
}

const std::vector<KernelRow> &contribKernelRows()
{
    static const std::vector<KernelRow> rows = readRows({"contrib.jsonl"});
    return rows;
}

Graph graphOf(const KernelRow &row)
{
    Graph graph;
    graph.dialect = row.opset > 0 ? &onnxDialect() : &tensorFlowDialect();
    graph.opset = row.opset;
    Values inputs;
    for (const Tensor &input : row.inputs)
        inputs.push_back(input ? addInput(graph, "input" + std::to_string(inputs.size()), input) : Value());
    Node &node = row.opset > 0 ? makeOnnxNode(graph, row, inputs)
                               : makeTensorFlowNode(graph, row.op, "op", inputs, row.attributes);
    graph.root().append(node);
    for (int index = 0; index < (row.fails ? node.outputCount() : std::ssize(row.outputs)); ++index) {
        graph.root().results.push_back(node.output(index));
        graph.outputNames.push_back("op:" + std::to_string(index));
    }
    return graph;
}

std::string differenceFrom(const Tensor &expected, const Tensor &actual, double floatTolerance)
{
    const bool inexact = isFloat(expected.dtype()) || isComplex(expected.dtype());
    if (expected == actual
        || (inexact && expected.dtype() == actual.dtype() && expected.dims() == actual.dims()
            && isNear(expected, actual, toleranceOf(expected.dtype(), floatTolerance))))
        return {};
    const auto text = [](const Tensor &tensor) {
        return typeText(tensor.dtype(), tensor.dims()) + " " + summarize(tensor, 60);
    };
    return "expected " + text(expected) + ", but got " + text(actual);
}

} // namespace switchyard::test
