#include "tests/support/pytorch_archives.h"

#include "core/io/zip_archive.h"
#include "tests/support/paths.h"

#include <fstream>

namespace switchyard::test {
namespace {

using Json = nlohmann::json;

constexpr int float32ToComplex64 = 3;

Json metaOf(const Json &tensor, const std::string &name, bool isOpen)
{
    static const std::map<std::string, int> dtypes = {{"uint8", 1}, {"int8", 2},     {"int16", 3},   {"int32", 4},
                                                      {"int64", 5}, {"float16", 6},  {"float32", 7}, {"float64", 8},
                                                      {"bool", 12}, {"bfloat16", 13}};
    Json sizes = Json::array();
    Json strides = Json::array();
    auto stride = static_cast<int64_t>(tensor["data"].size());
    auto dims = tensor["shape"].get<std::vector<int64_t>>();
    const bool isComplex = tensor.contains("complex");
    if (isComplex) {
        dims.pop_back();
        stride /= 2;
    }
    for (const int64_t dim : dims) {
        const std::string symbol = "Symbol('" + name + "_" + std::to_string(sizes.size()) + "', integer=True)";
        const Json open = {{"as_expr", {{"expr_str", symbol}, {"hint", {{"as_int", dim}}}}}};
        sizes.push_back(isOpen && dim > 1 ? open : Json{{"as_int", dim}});
        strides.push_back({{"as_int", stride /= std::max<int64_t>(dim, 1)}});
    }
    return {{"dtype", dtypes.at(tensor["dtype"]) + (isComplex ? float32ToComplex64 : 0)},
            {"sizes", sizes},
            {"strides", strides},
            {"storage_offset", {{"as_int", 0}}},
            {"layout", 7}};
}

} // namespace

std::vector<Json> jsonLinesOf(const std::string &path)
{
    std::vector<Json> lines;
    std::ifstream file(sourcePath(path));
    for (std::string line; std::getline(file, line);)
        lines.push_back(Json::parse(line));
    return lines;
}

const std::vector<Json> &pyTorchRows()
{
    static const std::vector<Json> rows = jsonLinesOf("tests/kernels/pytorch.jsonl");
    return rows;
}

Json programOf(const Json &row, bool isOpen)
{
    Json graph = {{"inputs", Json::array()}, {"outputs", Json::array()}};
    Json signature = {{"input_specs", Json::array()}, {"output_specs", Json::array()}};
    for (const std::string side : {"input", "output"}) {
        for (int index = 0; const Json &value : row[side == "input" ? "feed" : "expect"]) {
            const std::string name = (side == "input" ? "x" : "y") + std::to_string(index++);
            const std::string dtype = value["dtype"];
            Json argument = {{"as_tensor", {{"name", name}}}};
            if (value.contains("number"))
                argument = {{"as_sym_" + dtype.substr(0, dtype.find('6')), {{"as_name", name}}}};
            else
                graph["tensor_values"][name] = metaOf(value, name, isOpen && (side == "output" || index == 1));
            graph[side + "s"].push_back(argument);
            signature[side + "_specs"].push_back({{"user_" + side, {{"arg", argument}}}});
        }
    }
    Json node = {{"target", row["target"]}, {"outputs", graph["outputs"]}, {"metadata", Json::object()}};
    for (const auto &[name, argument] : row["arguments"].items())
        node["inputs"].push_back({{"name", name}, {"arg", argument}});
    graph["nodes"].push_back(node);
    // A program needs an output, which an assertion lacks.
    if (row["expect"].empty()) {
        graph["outputs"].push_back(graph["inputs"][0]);
        signature["output_specs"].push_back({{"user_output", {{"arg", graph["inputs"][0]}}}});
    }
    return {{"graph_module", {{"graph", graph}, {"signature", signature}}},
            {"range_constraints", Json::object()},
            {"schema_version", {{"major", 8}, {"minor", 20}}}};
}

std::string archiveOf(const Json &program, Entries others)
{
    others.insert(others.end(), {{"archive_format", "pt2"}, {"models/model.json", program.dump()}});
    for (auto &entry : others)
        entry.first.insert(0, "model/");
    return zipBytes(others);
}

} // namespace switchyard::test
