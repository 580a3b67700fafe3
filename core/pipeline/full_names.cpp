#include "core/pipeline/full_names.h"

#include "core/graph/feeds.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/passes/boundary/find_tensor.h"
#include "core/support/name_parts.h"
#include "core/support/ranges.h"

namespace switchyard {
namespace {

template <class Test>
std::string fullNameWhere(const Graph &graph, const std::string &typed, std::string_view kind, Test fits)
{
    const auto nodes = filtered(nodesWithin(graph.root()), [&fits](const Node *node) { return fits(*node); });
    return fullNameAmong(typed, transformed(nodes, &Node::name), kind);
}

[[noreturn]] void failNamedTwice(const std::string &name)
{
    throw Error({.node = name,
                 .cause = "Two settings name it, one by only the end of its name.",
                 .remedy = "Give both the same name, or leave one out."});
}

template <class Map, class FullName>
Map withFullKeys(const Map &given, FullName fullName)
{
    Map full;
    for (const auto &[typed, value] : given) {
        if (const std::string name = fullName(typed); !full.emplace(name, value).second)
            failNamedTwice(name);
    }
    return full;
}

template <class Map>
void requireEachOnce(const Map &given, const Graph &graph)
{
    std::map<const GraphInput *, std::vector<std::string>> spellings;
    for (const auto &entry : given)
        spellings[inputMeant(graph, entry.first)].push_back(entry.first);
    for (const GraphInput &input : graph.inputs) {
        const auto isExact = [&graph](const std::string &name) { return inputNamed(graph, name) != nullptr; };
        if (spellings[&input].size() > 1 && !std::ranges::all_of(spellings[&input], isExact))
            failNamedTwice(input.name);
    }
}

template <class Map>
void respellEndings(Map &values, const Graph &graph)
{
    for (const auto &[typed, value] : Map(values)) {
        try {
            if (const GraphInput *input = inputNamed(graph, typed) ? nullptr : inputMeant(graph, typed)) {
                values[input->name] = value;
                values.erase(typed);
            }
        } catch (const Error &) {
            continue; // Whoever uses the value says that its name is ambiguous.
        }
    }
}

} // namespace

std::string fullNodeName(const Graph &graph, const std::string &typed)
{
    const auto givesIt = [&typed](const Node *node) { return std::ranges::count(node->outputNames, typed) > 0; };
    if (std::ranges::any_of(nodesWithin(graph.root()), givesIt))
        return typed;
    return fullNameWhere(graph, typed, "node", [](const Node &) { return true; });
}

std::string fullLoopName(const Graph &graph, const std::string &typed)
{
    return fullNameWhere(graph, typed, "loop", isLoop);
}

std::string fullRegionName(const Graph &graph, const std::string &typed)
{
    std::vector<std::string> names;
    for (const Region *region : regionsWithin(graph.root())) {
        if (region->owner)
            names.insert(names.end(), {region->owner->name, region->owner->name + ":" + region->label()});
    }
    return fullNameAmong(typed, names, "region");
}

FitOptions withFullNames(FitOptions fit, const Graph &after)
{
    fit.maxTrips = withFullKeys(fit.maxTrips, [&](const std::string &typed) { return fullLoopName(after, typed); });
    fit.takes = withFullKeys(fit.takes, [&](const std::string &typed) {
        return fullNameWhere(after, typed, "conditional", [](const Node &node) { return isConditional(roleOf(node)); });
    });
    return fit;
}

void requireEachInputOnce(const ModelOptions &options, const Graph &graph)
{
    requireEachOnce(options.pins, graph);
    requireEachOnce(options.shapes, graph);
}

ModelOptions withFullInputNames(ModelOptions options, const Graph &before)
{
    respellEndings(options.pins, before);
    respellEndings(options.shapes, before);
    return options;
}

std::map<std::string, std::string> withFullInputNames(std::map<std::string, std::string> feed, const Graph &before)
{
    respellEndings(feed, before);
    return feed;
}

} // namespace switchyard
