#include "core/dialects/tensorflow/file/graph_names.h"

#include "core/dialects/tensorflow/file/file_details.h"
#include "core/dialects/tensorflow/file/tensor_name.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/unique_names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>

#include <unordered_set>

namespace switchyard {
namespace {

std::string validNodeName(std::string_view wanted)
{
    std::string name(wanted);
    for (char &letter : name)
        letter = absl::ascii_isalnum(letter) || absl::StrContains("./->", letter) ? letter : '_';
    return !name.empty() && (absl::ascii_isalnum(name[0]) || name[0] == '.') ? name : "node" + name;
}

/// For a function or an argument.
std::string validIdentifier(std::string_view wanted)
{
    constexpr size_t longest = 100;
    std::string name(wanted.substr(wanted.size() - std::min(wanted.size(), longest)));
    for (char &letter : name)
        letter = absl::ascii_isalnum(letter) ? absl::ascii_tolower(letter) : '_';
    name.erase(0, name.find_first_not_of('_'));
    return !name.empty() && name[0] >= 'a' ? name : "v" + name;
}

/// The tensors that are wanted under one node's name, by output index.
struct NamedValues {
    std::string name;
    std::map<int, Value> values;
    bool isOutput = false;
    /// Which of the graph's outputs they are, each with its index.
    std::vector<std::pair<size_t, int>> outputs;
};

class NameChooser {
public:
    NameChooser(const Graph &graph, const Captures &captures) : m_graph(graph), m_captures(captures)
    {
        m_names.nodes.resize(graph.idLimit());
    }

    GraphNames run()
    {
        for (const GraphInput &input : m_graph.inputs) {
            const TensorName name(input.name);
            m_names.nodes[input.node->id] = publicName(name.index == 0 ? std::string(name.node) : input.name);
        }
        m_names.outputs = m_graph.outputNames;
        for (size_t i = 0; i < m_graph.outputNames.size(); ++i)
            want(m_graph.outputNames[i], m_graph.root().results[i], i);
        wantNamedResults();
        for (const NamedValues &named : m_wanted)
            provide(named);
        nameNodes(m_graph.root(), m_rootNames);
        nameFunctions();
        return std::move(m_names);
    }

private:
    std::string publicName(const std::string &wanted)
    {
        std::string name = m_rootNames.fresh(validNodeName(wanted));
        if (name != wanted)
            m_names.warnings.push_back({.node = wanted,
                                        .cause = "A GraphDef cannot give it that name.",
                                        .remedy = fmt::format("Refer to it as '{}'.", name)});
        return name;
    }

    std::string outputName(const NamedValues &named)
    {
        std::string name = publicName(named.name);
        for (const auto &[output, index] : named.outputs) {
            if (name != named.name)
                m_names.outputs[output] = index == 0 ? name : fmt::format("{}:{}", name, index);
        }
        return name;
    }

    void want(const std::string &spelling, Value value, std::optional<size_t> output)
    {
        const bool isOutput = output.has_value();
        constexpr int maxOutputs = 1 << 12;
        const TensorName name(spelling);
        const bool isTensor = name.index < maxOutputs && !name.isControl;
        const auto [entry, isNew] =
            m_wantedIndices.try_emplace(isTensor ? std::string(name.node) : spelling, m_wanted.size());
        if (isNew)
            m_wanted.push_back({.name = entry->first, .isOutput = isOutput});
        if (isOutput == m_wanted[entry->second].isOutput)
            m_wanted[entry->second].values.try_emplace(isTensor ? name.index : 0, value);
        if (output)
            m_wanted[entry->second].outputs.emplace_back(*output, isTensor ? name.index : 0);
    }

    /// One that nothing uses gets no node, which would pass for an output of the written graph.
    void wantNamedResults()
    {
        std::unordered_set<uint64_t> used;
        for (Node *node : nodesWithin(m_graph.root()))
            forEachUse(*node, [&used](Value value, const Region &) { used.insert(keyOf(value)); });
        for (const Node *node : m_graph.root().nodes) {
            for (int i = 0; !node->regions.empty() && i < std::ssize(node->outputNames); ++i) {
                if (!node->outputNames[i].empty() && used.contains(keyOf(node->output(i))))
                    want(node->outputNames[i], node->output(i), std::nullopt);
            }
        }
    }

    void provide(const NamedValues &named)
    {
        const Node &first = *named.values.begin()->second.node;
        const bool isOneNode =
            std::ranges::all_of(named.values, [&](const auto &entry) { return entry.second.node == &first; });
        const bool isInPlace = isOneNode && std::ranges::all_of(named.values, [](const auto &entry) {
                                   return entry.second.index == entry.first;
                               });
        std::string &current = m_names.nodes[first.id];
        if (isInPlace && current == named.name)
            return;
        if (isInPlace && current.empty() && first.name == named.name) {
            current = outputName(named);
            return;
        }
        if (!named.isOutput
            && (!isOneNode || validNodeName(named.name) != named.name || !m_rootNames.claim(named.name)))
            return;
        Alias alias{.name = named.isOutput ? outputName(named) : named.name,
                    .after = named.isOutput ? nullptr : &first};
        for (const auto &[index, value] : named.values)
            alias.values.resize(index + 1, value);
        m_names.aliases.push_back(std::move(alias));
    }

    /// A name that is free goes to its own node before any is made up.
    void nameNodes(const Region &region, UniqueNames &taken)
    {
        for (const Node *node : region.nodes) {
            if (std::string &name = m_names.nodes[node->id]; name.empty()) {
                name = validNodeName(node->name);
                if (!taken.claim(name))
                    name.clear();
            }
        }
        for (const Node *node : region.nodes) {
            if (std::string &name = m_names.nodes[node->id]; name.empty())
                name = taken.fresh(validNodeName(node->name));
        }
    }

    void nameFunctions()
    {
        UniqueNames taken;
        if (const auto *details = dynamic_cast<const TensorFlowDetails *>(m_graph.fileDetails.get())) {
            for (const auto &[name, bytes] : details->functions)
                taken.claim(name);
        }
        for (const Node *node : nodesWithin(m_graph.root()))
            taken.claim(node->op.name());
        // TensorFlow's ops begin with a capital or an underscore, so no identifier of ours is one.
        for (const Region *region : regionsWithin(m_graph.root())) {
            if (!region->owner)
                continue;
            const std::string wanted =
                region->sourceName.empty() ? region->owner->name + "_" + region->label() : region->sourceName;
            nameFunction(*region, taken.fresh(validIdentifier(wanted)));
        }
    }

    void nameFunction(const Region &region, std::string name)
    {
        FunctionNames &function = m_names.functions[&region] = {.name = std::move(name)};
        UniqueNames taken;
        nameNodes(region, taken);
        for (const Node *parameter : region.parameters)
            m_names.nodes[parameter->id] =
                function.arguments.emplace_back(taken.fresh(validIdentifier(parameter->name)));
        const Values &captured = m_captures.of(*region.owner);
        for (const Value &value : captured)
            function.arguments.push_back(taken.fresh(validIdentifier(value.name())));
        const bool carriesCaptures = roleOf(*region.owner) == Role::Loop && region.kind == RegionKind::Body;
        for (size_t i = 0; i < region.results.size() + (carriesCaptures ? captured.size() : 0); ++i)
            function.results.push_back(taken.fresh("result"));
    }

    const Graph &m_graph;
    const Captures &m_captures;
    GraphNames m_names;
    UniqueNames m_rootNames;
    std::vector<NamedValues> m_wanted;
    std::unordered_map<std::string, size_t> m_wantedIndices;
};

} // namespace

GraphNames chooseNames(const Graph &graph, const Captures &captures)
{
    return NameChooser(graph, captures).run();
}

} // namespace switchyard
