#include "tests/support/kernel_rows.h"

#include "core/formats/tensor_json.h"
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
    if (json.is_array())
        return json.at(0).is_number_float() ? Attribute(json.get<std::vector<float>>()) : json.get<Ints>();
    if (json.contains("dtype"))
        return dtypeFromName(json["dtype"].get<std::string>()).value();
    const Ints dims = json.at("shape");
    return Shape(Dims(dims.begin(), dims.end()));
}

KernelRow rowOf(const Json &json, const std::string &place)
{
    KernelRow row = {.op = json.at("op"), .fails = json.contains("fails"), .open = json.contains("open")};
    row.name = row.op + " " + place;
    for (const auto &[name, value] : json.at("attributes").items())
        row.attributes.set(name, attributeOf(value));
    for (const Json &input : json.at("inputs"))
        row.inputs.push_back(tensorFromJson(input));
    for (const Json &output : json.value("outputs", Json::array()))
        row.outputs.push_back(tensorFromJson(output));
    return row;
}

double toleranceOf(DType dtype)
{
    if (dtype == DType::Float16 || dtype == DType::BFloat16)
        return dtype == DType::Float16 ? 2e-3 : 1e-2;
    return dtype == DType::Float64 || dtype == DType::Complex128 ? 1e-12 : 1e-5;
}

Tensor asDoubles(const Tensor &tensor)
{
    return isComplex(tensor.dtype()) ? math::bitcast(math::widened(tensor), DType::Float64) : tensor;
}

bool isNear(const Tensor &expected, const Tensor &actual)
{
    const Tensor wanted = asDoubles(expected);
    const Tensor found = asDoubles(actual);
    for (int64_t i = 0; i < wanted.size(); ++i) {
        const double a = wanted.toDouble(i);
        const double b = found.toDouble(i);
        const bool near = std::isfinite(a) && std::abs(a - b) <= toleranceOf(expected.dtype()) * (1 + std::abs(a));
        if (!near && a != b && !(std::isnan(a) && std::isnan(b)))
            return false;
    }
    return true;
}

} // namespace

const std::vector<KernelRow> &kernelRows()
{
    static const std::vector<KernelRow> rows = [] {
        std::vector<KernelRow> all;
        for (const std::string name : {"tensorflow.jsonl", "dropped.jsonl"}) {
            std::ifstream file(sourcePath("tests/kernels") / name);
            int number = 0;
            for (std::string line; std::getline(file, line);)
                all.push_back(rowOf(Json::parse(line), name + ":" + std::to_string(++number)));
        }
        return all;
    }();
    return rows;
}

Graph graphOf(const KernelRow &row)
{
    Graph graph;
    Values inputs;
    for (const Tensor &input : row.inputs) {
        const std::string name = "input" + std::to_string(inputs.size());
        Node &placeholder = makeTensorFlowNode(graph, "Placeholder", name, {},
                                               {{"dtype", input.dtype()}, {"shape", Shape(input.dims())}});
        placeholder.outputs[0].shape = input.dims();
        graph.root().append(placeholder);
        graph.inputs.push_back({name, &placeholder});
        inputs.push_back(placeholder.output());
    }
    Node &node = makeTensorFlowNode(graph, row.op, "op", inputs, row.attributes);
    graph.root().append(node);
    for (int index = 0; index < (row.fails ? node.outputCount() : std::ssize(row.outputs)); ++index) {
        graph.root().results.push_back(node.output(index));
        graph.outputNames.push_back("op:" + std::to_string(index));
    }
    return graph;
}

std::string differenceFrom(const Tensor &expected, const Tensor &actual)
{
    const bool inexact = isFloat(expected.dtype()) || isComplex(expected.dtype());
    if (expected == actual
        || (inexact && expected.dtype() == actual.dtype() && expected.dims() == actual.dims()
            && isNear(expected, actual)))
        return {};
    const auto text = [](const Tensor &tensor) {
        return typeText(tensor.dtype(), tensor.dims()) + " " + summarize(tensor, 60);
    };
    return "expected " + text(expected) + ", but got " + text(actual);
}

} // namespace switchyard::test
