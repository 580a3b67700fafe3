#include "core/compare/interface_changes.h"

#include "core/compare/name_pairing.h"
#include "core/compare/node_changes.h"
#include "core/graph/file_details.h"
#include "core/graph/walk.h"
#include "core/ops/dialect.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <absl/strings/str_join.h>

#include <map>
#include <set>

namespace switchyard {
namespace {

using Places = std::vector<std::optional<size_t>>;

GraphChange changeOfModel(ChangeReason reason)
{
    return {.subject = "Model", .reasons = {std::move(reason)}};
}

/// By domain, the versions that nodes are read under. A constant means the same in all.
std::map<std::string, std::set<int>> opsetsOf(const Graph &graph)
{
    std::map<std::string, std::set<int>> opsets;
    for (const Node *node : nodesWithin(graph.root())) {
        if (node->op.version() > 0 && roleOf(*node) != Role::Constant)
            opsets[node->op.domain()].insert(node->op.version());
    }
    return opsets;
}

void compareOpsets(const Graph &first, const Graph &second, std::vector<GraphChange> &changes)
{
    const std::string ofDefault = fromTo(std::to_string(first.opset), std::to_string(second.opset));
    bool hasToldOfDefault = first.opset == second.opset;
    const auto inSecond = opsetsOf(second);
    for (const auto &[domain, versions] : opsetsOf(first)) {
        if (const auto other = inSecond.find(domain); other != inSecond.end() && other->second != versions) {
            const std::string text = fromTo(absl::StrJoin(versions, " and "), absl::StrJoin(other->second, " and "));
            changes.push_back(changeOfModel({"opset of " + domain, text}));
            hasToldOfDefault = hasToldOfDefault || text == ofDefault;
        }
    }
    if (!hasToldOfDefault)
        changes.push_back(changeOfModel({"opset", ofDefault}));
}

/// Callers of a format that names its values may also pass them by position. Elsewhere the order is only the nodes'.
bool isReordered(const Graph &graph, const Places &places)
{
    return graph.dialect->rules.namesValues
           && !std::ranges::is_sorted(filtered(places, [](const auto &place) { return place.has_value(); }));
}

std::string declaredTypeOf(const Graph &graph, size_t output)
{
    return graph.fileDetails ? graph.fileDetails->declaredOutputType(graph.outputNames[output]) : "";
}

ChangeReasons compareOutputs(const Graph &first, size_t a, const Graph &second, size_t b, const NodePairing &pairing)
{
    ChangeReasons reasons;
    if (first.outputNames[a] != second.outputNames[b])
        reasons.push_back({"name", fromTo(first.outputNames[a], second.outputNames[b])});
    if (const auto change = sourceChange(first.root().results[a], second.root().results[b], pairing))
        reasons.push_back({"source", *change});
    const std::string types[] = {declaredTypeOf(first, a), declaredTypeOf(second, b)};
    if (types[0] != types[1] && !types[0].empty() && !types[1].empty())
        reasons.push_back({"declared type", fromTo(types[0], types[1])});
    return reasons;
}

} // namespace

std::vector<GraphChange> modelChanges(const Graph &first, const Graph &second)
{
    if (first.dialect != second.dialect)
        return {changeOfModel({"ops", fromTo(first.dialect->rules.name, second.dialect->rules.name)})};
    std::vector<GraphChange> changes;
    compareOpsets(first, second, changes);
    const auto a = transformed(first.inputs, &GraphInput::name);
    const auto b = transformed(second.inputs, &GraphInput::name);
    if (isReordered(first, pairNames(a, b)))
        changes.push_back(changeOfModel({"order of the inputs", fromTo(quotedList(a), quotedList(b))}));
    return changes;
}

std::vector<GraphChange> outputChanges(const Graph &first, const Graph &second, const NodePairing &pairing)
{
    std::vector<GraphChange> changes;
    const auto nodeOf = [](const Graph &graph, size_t output) { return graph.root().results[output].node->id; };
    const Places places = pairNames(first.outputNames, second.outputNames);
    std::vector<bool> isKept(second.outputNames.size());
    for (size_t a = 0; a < places.size(); ++a) {
        if (!places[a]) {
            changes.push_back({Change::Removed, first.outputNames[a], "Output", nodeOf(first, a)});
            continue;
        }
        const size_t b = *places[a];
        isKept[b] = true;
        if (ChangeReasons reasons = compareOutputs(first, a, second, b, pairing); !reasons.empty())
            changes.push_back({Change::Changed, second.outputNames[b], "Output", nodeOf(first, a), nodeOf(second, b),
                               std::move(reasons)});
    }
    for (size_t b = 0; b < isKept.size(); ++b) {
        if (!isKept[b])
            changes.push_back({Change::Added, second.outputNames[b], "Output", std::nullopt, nodeOf(second, b)});
    }
    if (isReordered(first, places))
        changes.push_back(changeOfModel(
            {"order of the outputs", fromTo(quotedList(first.outputNames), quotedList(second.outputNames))}));
    return changes;
}

std::optional<std::string> noteOnMetadata(const Graph &first, const Graph &second)
{
    const auto metadataOf = [](const Graph &graph) {
        return graph.fileDetails ? graph.fileDetails->modelMetadata() : Metadata();
    };
    const Metadata sides[] = {metadataOf(first), metadataOf(second)};
    std::vector<std::string> keys;
    for (const int side : {0, 1}) {
        for (const auto &entry : sides[side]) {
            if (std::ranges::count(sides[1 - side], entry) == 0 && std::ranges::count(keys, entry.first) == 0)
                keys.push_back(entry.first);
        }
    }
    return keys.empty() ? std::nullopt : std::optional("The metadata differs in " + quotedList(keys) + ".");
}

} // namespace switchyard
