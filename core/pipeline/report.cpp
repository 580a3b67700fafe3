#include "core/pipeline/report.h"

#include "core/analysis/deciding_inputs.h"
#include "core/analysis/spelling.h"
#include "core/costs/weights.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/passes/flatten/runtime.h"
#include "core/pipeline/problems.h"
#include "core/support/parse_number.h"
#include "core/support/text.h"

#include <absl/strings/ascii.h>
#include <nlohmann/json.hpp>

#include <cmath>

namespace switchyard {
namespace {

using Json = nlohmann::ordered_json;

Json inputsJson(const Conversion &conversion)
{
    Json inputs = Json::array();
    for (const GraphInput &input : conversion.before().inputs) {
        Json &entry = inputs.emplace_back(tensorJson(input.name, input.node->output()));
        entry["has_default"] = !input.node->inputs.empty();
        entry["pinned"] = bool(input.pinned);
        entry["used"] = conversion.after().find(input.node->id) != nullptr;
    }
    return inputs;
}

Json declaredRangesJson(const Graph &graph)
{
    Json ranges = Json::array();
    for (const auto &[name, range] : graph.declaredRanges)
        ranges.push_back({{"name", name},
                          {"min", range.lowest},
                          {"max", range.highest == INT64_MAX ? Json() : Json(range.highest)}});
    return ranges;
}

Json namesIn(const Graph &graph, const std::vector<NodeId> &ids)
{
    Json names = Json::array();
    for (const NodeId id : ids) {
        if (const Node *node = graph.find(id))
            names.push_back(node->name);
    }
    return names;
}

Json problemsJson(const Conversion &conversion)
{
    Json problems = Json::array();
    for (const auto &[kind, problem, isMended] : findProblems(conversion)) {
        Json options = Json::array();
        for (const Hint &hint : problem.remedy.hints())
            options.push_back(Remedy("{}", hint).text());
        problems.push_back({{"kind", problemKey(kind)},
                            {"node", problem.node},
                            {"reason", problem.cause},
                            {"remedy", problem.remedy.text()},
                            {"options", std::move(options)},
                            {"convert_mends", isMended}});
    }
    return problems;
}

} // namespace

std::map<std::string, int64_t> countOps(const Graph &graph)
{
    std::map<std::string, int64_t> counts;
    for (const Node *node : nodesWithin(graph.root()))
        ++counts[node->op.name()];
    return counts;
}

std::vector<std::pair<std::string, int64_t>> opsByFrequency(const Graph &graph)
{
    const std::map<std::string, int64_t> counts = countOps(graph);
    std::vector<std::pair<std::string, int64_t>> ops(counts.begin(), counts.end());
    std::ranges::stable_sort(ops, std::greater(), &std::pair<std::string, int64_t>::second);
    return ops;
}

std::string oneLine(std::string_view text, size_t most)
{
    // A character takes up to four bytes, and a value may be a whole vocabulary.
    std::string line(text.substr(0, 8 * most));
    std::ranges::replace_if(line, [](char byte) { return byte == '\n' || byte == '\r' || byte == '\t'; }, ' ');
    absl::RemoveExtraAsciiWhitespace(&line);
    return shortened(printable(line), most);
}

std::string countsText(const std::vector<Node *> &nodes, std::initializer_list<Role> roles)
{
    std::map<std::pair<const Role *, std::string_view>, int64_t> counts;
    for (const Node *node : nodes) {
        if (const Role *role = std::ranges::find(roles, iterates(*node) ? Role::Loop : roleOf(*node));
            role != roles.end())
            ++counts[{role, titleOf(*node)}];
    }
    std::string text = counted(std::ssize(nodes), "node");
    for (const auto &[kind, count] : counts)
        text += ", " + counted(count, kind.second, kind.second);
    return text;
}

Json tensorJson(const std::string &name, Value value)
{
    const ValueType &type = value.type();
    Json shape = type.shape.hasRank() ? Json::array() : Json();
    Json dims = shape;
    for (const int64_t dim : type.shape.dims())
        shape.push_back(dim < 0 ? Json() : Json(dim));
    for (const std::string &text : dimensionTexts(value)) {
        const std::optional<int64_t> number = parseNumber<int64_t>(text);
        dims.push_back(number ? Json(*number) : text.empty() ? Json() : Json(text));
    }
    return {{"name", name}, {"dtype", dtypeName(type.dtype)}, {"shape", std::move(shape)}, {"dims", std::move(dims)}};
}

Json metadataJson(const Metadata &metadata)
{
    Json entries = Json::array();
    for (const auto &[key, value] : metadata)
        entries.push_back({{"key", key}, {"value", value}});
    return entries;
}

Json countsJson(const Graph &graph)
{
    const auto counts = countOps(graph);
    int64_t total = 0;
    for (const auto &[op, count] : counts)
        total += count;
    return {{"nodes", total}, {"ops", counts}};
}

Json rewritesJson(const Conversion &conversion, Stage last)
{
    Json rewrites = Json::array();
    const auto add = [&rewrites](const Rewrite &rewrite, const Graph &from, const Graph &to) {
        rewrites.push_back({{"kind", rewriteKey(rewrite.kind)},
                            {"node", rewrite.subject},
                            {"summary", rewrite.summary},
                            {"reason", rewrite.reason},
                            {"from", namesIn(from, rewrite.removed)},
                            {"to", namesIn(to, rewrite.added)}});
    };
    for (const Rewrite &rewrite : conversion.rewrites)
        add(rewrite, conversion.before(), conversion.after());
    const bool isLowered = conversion.graph(last).dialect != conversion.after().dialect;
    for (const Rewrite &rewrite : conversion.reportOf(last).rewrites()) {
        if (!isLowered || (rewrite.kind >= RewriteKind::AddedCheck && rewrite.kind != RewriteKind::Lowered))
            add(rewrite, conversion.after(), conversion.graph(last));
    }
    return rewrites;
}

Json fitJson(const FitOptions &options)
{
    return {{"target", options.target.empty() ? Runtime().name : options.target},
            {"max_trips", options.maxTrips},
            {"take", options.takes},
            {"state_as_io", options.stateAsIo},
            {"no_fuse", !options.fuse},
            {"opset", options.opset != 0 ? Json(options.opset) : Json()}};
}

Json warningsJson(const Diagnostics &warnings)
{
    Json texts = Json::array();
    for (const Diagnostic &warning : warnings)
        texts.push_back(warning.text());
    return texts;
}

Json controlFlowJson(const Conversion &conversion)
{
    Json found = Json::array();
    std::unordered_map<const Node *, int> depths = {{nullptr, -1}};
    DecidingInputFinder deciding(conversion.after());
    for (const Node *node : nodesWithin(conversion.after().root())) {
        if (node->regions.empty())
            continue;
        const Node *owner = node->parent->owner;
        const int depth = depths[owner] + 1;
        depths[node] = depth;
        const Role role = roleOf(*node);
        if (!isConditional(role) && !iterates(*node))
            continue;
        Json &entry = found.emplace_back(Json{{"node", node->name},
                                              {"op", node->op.name()},
                                              {"depth", depth},
                                              {"predicate", spellPredicate(*node, 48)},
                                              {"value_count", node->outputCount()},
                                              {"kept_by", Json::array()}});
        for (const DecidingInput &input : isConditional(role) ? deciding.find(*node) : std::vector<DecidingInput>{})
            entry["kept_by"].push_back({{"node", input.node->name},
                                        {"shape_only", input.shapeOnly},
                                        {"dimension", input.dimension.empty() ? Json() : Json(input.dimension)},
                                        {"text", describe(input)}});
    }
    return found;
}

Json infoJson(const Conversion &conversion)
{
    const Graph &after = conversion.after();
    Json outputs = Json::array();
    for (size_t i = 0; i < after.outputNames.size(); ++i)
        outputs.push_back(tensorJson(after.outputNames[i], after.root().results[i]));
    const auto &details = conversion.model->file.graph.fileDetails;
    const ParameterCount parameters = countParameters(conversion.before());
    return {{"model", conversion.model->path.string()},
            {"format", conversion.model->file.format},
            {"metadata", metadataJson(details ? details->modelMetadata() : Metadata())},
            {"parameters",
             {{"count", parameters.elements},
              {"tensors", parameters.weights},
              {"bytes", static_cast<int64_t>(std::ceil(parameters.bytes))}}},
            {"signatures", conversion.model->file.signatures},
            {"fit", fitJson(conversion.options.fit)},
            {"inputs", inputsJson(conversion)},
            {"outputs", std::move(outputs)},
            {"declared_ranges", declaredRangesJson(conversion.before())},
            {"before", countsJson(conversion.before())},
            {"after", countsJson(after)},
            {"control_flow", controlFlowJson(conversion)},
            {"problems", problemsJson(conversion)},
            {"warnings", warningsJson(conversion.warnings)}};
}

std::string jsonText(const Json &json)
{
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace switchyard
