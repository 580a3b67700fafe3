#include "core/compare/graph_diff.h"

#include "core/compare/interface_changes.h"
#include "core/compare/node_changes.h"
#include "core/costs/weights.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/context.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace switchyard {
namespace {

using Nodes = std::vector<const Node *>;

/// One of the two graphs, with what listing its changes needs.
struct DiffSide {
    DiffSide(const Graph &graph, const Nodes &ownPartners)
        : nodes(nodesAndParametersWithin(graph.root())), partners(ownPartners), users(graph.idLimit()),
          places(graph.idLimit())
    {
        for (size_t place = 0; Node * node : nodes) {
            places[node->id] = place++;
            forEachUse(*node, [&](Value used, const Region &) {
                if (Nodes &known = users[used.node->id]; known.empty() || known.back() != node)
                    known.push_back(node);
            });
        }
    }

    bool isAlone(const Node *node) const { return !partners[node->id]; }

    /// Whether a node with no partner came or went with another, and so needs no row.
    bool isBroughtAlong(const Node &node) const
    {
        const Nodes &own = users[node.id];
        return (node.parent->owner && isAlone(node.parent->owner))
               || (constantOf(node) && !own.empty()
                   && std::ranges::all_of(own, [this](const Node *user) { return isAlone(user); }));
    }

    /// Files put all weights first, but a weight belongs beside its user.
    const Node &anchorOf(const Node &node) const
    {
        return constantOf(node) && !users[node.id].empty() ? *users[node.id].front() : node;
    }

    std::string namesOfUsers(const Node &node) const { return quotedList(transformed(users[node.id], &Node::name), 2); }

    std::vector<Node *> nodes;
    const Nodes &partners;
    /// These two go by id.
    std::vector<Nodes> users;
    std::vector<size_t> places;
};

/// What a node with no partner is, and where it stands.
ChangeReasons describeLoneNode(const Node &node, const DiffSide &side)
{
    ChangeReasons reasons;
    if (const Tensor *value = constantOf(node))
        reasons.push_back({"holds", summarize(*value)});
    if (roleOf(node) == Role::Input && node.outputCount() > 0)
        reasons.push_back({"type", typeText(node.outputs[0].dtype, node.outputs[0].shape)});
    std::vector<std::string> sources;
    for (const Value &input : node.inputs) {
        if (input && !constantOf(*input.node))
            sources.push_back(input.node->name);
    }
    if (!sources.empty())
        reasons.push_back({"takes", quotedList(sources, 2)});
    if (!side.users[node.id].empty())
        reasons.push_back({"feeds", side.namesOfUsers(node)});
    int64_t inside = 0;
    for (const Region *region : node.regions)
        inside += std::ssize(nodesWithin(*region));
    if (inside > 0)
        reasons.push_back({"holds", counted(inside, "node")});
    return reasons;
}

class NodeLister {
public:
    NodeLister(const Graph &first, const Graph &second, GraphDiff &diff)
        : m_first(first, diff.pairing.ofFirst), m_second(second, diff.pairing.ofSecond),
          m_comparer(first, second, diff.pairing), m_diff(diff)
    {
    }

    void list()
    {
        listRemoved();
        for (const Node *node : m_second.nodes) {
            throwIfStopped();
            if (const Node *partner = m_second.partners[node->id])
                listChanged(*partner, *node, m_comparer.compare(*partner, *node));
            else
                listAdded(*node);
        }
        // Any other change may change the types that follow it. With none, it is the files that declare others.
        for (size_t i = 0; m_rows.empty() && m_diff.changes.empty() && i < m_second.nodes.size(); ++i) {
            const Node &node = *m_second.nodes[i];
            if (const Node *partner = m_second.partners[node.id])
                listChanged(*partner, node, typeChanges(*partner, node));
        }
        std::ranges::stable_sort(m_rows, {}, &Row::place);
        for (Row &row : m_rows)
            m_diff.changes.push_back(std::move(row.change));
    }

private:
    struct Row {
        /// Among the second graph's nodes.
        size_t place = 0;
        GraphChange change;
    };

    void listRemoved()
    {
        size_t place = 0;
        for (const Node *node : m_first.nodes) {
            if (const Node *partner = m_first.partners[node->id]) {
                place = constantOf(*node) ? place : m_second.places[partner->id] + 1;
                continue;
            }
            m_diff.marks.first[node->id] = Change::Removed;
            const Node *user = m_first.partners[m_first.anchorOf(*node).id];
            if (!m_first.isBroughtAlong(*node))
                m_rows.push_back({user ? m_second.places[user->id] : place,
                                  {Change::Removed, node->name, std::string(titleOf(*node)), node->id, std::nullopt,
                                   describeLoneNode(*node, m_first)}});
        }
    }

    void addRow(Change kind, std::optional<NodeId> inFirst, const Node &node, ChangeReasons reasons)
    {
        m_rows.push_back({m_second.places[m_second.anchorOf(node).id],
                          {kind, node.name, std::string(titleOf(node)), inFirst, node.id, std::move(reasons)}});
    }

    void listAdded(const Node &node)
    {
        m_diff.marks.second[node.id] = Change::Added;
        if (!m_second.isBroughtAlong(node))
            addRow(Change::Added, std::nullopt, node, describeLoneNode(node, m_second));
    }

    void listChanged(const Node &first, const Node &second, ChangeReasons reasons)
    {
        if (reasons.empty())
            return;
        m_diff.marks.first[first.id] = m_diff.marks.second[second.id] = Change::Changed;
        if (constantOf(second) && !m_second.users[second.id].empty())
            reasons.push_back({"feeds", m_second.namesOfUsers(second)});
        if (first.name != second.name)
            reasons.push_back({"name", fromTo(first.name, second.name), true});
        addRow(Change::Changed, first.id, second, std::move(reasons));
    }

    const DiffSide m_first;
    const DiffSide m_second;
    const NodeComparer m_comparer;
    GraphDiff &m_diff;
    std::vector<Row> m_rows;
};

std::optional<std::string> noteOnNames(const Graph &second, const NodePairing &pairing)
{
    const std::vector<Node *> renamed = filtered(nodesWithin(second.root()), [&](const Node *node) {
        const Node *partner = pairing.ofSecond[node->id];
        return partner && partner->name != node->name && roleOf(*node) != Role::Input;
    });
    if (renamed.empty())
        return std::nullopt;
    return fmt::format("{} another name, such as '{}', which was '{}'.",
                       counted(std::ssize(renamed), "node has", "nodes have"), renamed[0]->name,
                       pairing.ofSecond[renamed[0]->id]->name);
}

/// In a long list the rarer kind of change matters most: after an optimiser, the few weights that hold other numbers,
/// and after more training, all else. Moves those to the front, and gives a note on the weights.
std::optional<std::string> leadWithRareChanges(const Graph &first, const Graph &second,
                                               std::vector<GraphChange> &changes)
{
    constexpr size_t longestPlainList = 10;
    const auto isOfWeight = [&](const GraphChange &change) {
        const Tensor *a = change.inFirst ? storedValueOf(*first.find(*change.inFirst)) : nullptr;
        const Tensor *b = change.inSecond ? storedValueOf(*second.find(*change.inSecond)) : nullptr;
        return a && b && a->rank() > 0 && a->dims() == b->dims() && a->dtype() == b->dtype()
               && (isFloat(a->dtype()) || a->rank() > 1) && *a != *b;
    };
    if (changes.size() <= longestPlainList)
        return std::nullopt;
    const auto others = std::ranges::stable_partition(changes, isOfWeight).begin();
    if (others == changes.begin() || others == changes.end())
        return std::nullopt;
    std::vector<std::string> names;
    std::ranges::transform(changes.begin(), others, std::back_inserter(names), &GraphChange::node);
    if (names.size() * 2 > changes.size())
        std::ranges::rotate(changes, others);
    return fmt::format("{} other values: {}.", counted(std::ssize(names), "weight has", "weights have"),
                       quotedList(names));
}

} // namespace

std::string GraphChange::what() const
{
    std::vector<std::string> parts;
    for (const ChangeReason &reason : reasons) {
        if (!reason.isDetail)
            parts.push_back(reason.label + ": " + reason.text);
    }
    return parts.empty() ? subject : subject + ", " + absl::StrJoin(parts, "; ");
}

std::string GraphDiff::summary() const
{
    return countChanges(transformed(changes, &GraphChange::kind));
}

GraphDiff diffGraphs(const Graph &first, const Graph &second)
{
    GraphDiff diff = {
        .changes = modelChanges(first, second),
        .pairing = pairNodes(first, second),
        .marks = {std::vector(first.idLimit(), Change::None), std::vector(second.idLimit(), Change::None)}};
    NodeLister(first, second, diff).list();
    std::ranges::move(outputChanges(first, second, diff.pairing), std::back_inserter(diff.changes));
    for (const std::optional<std::string> &note : {leadWithRareChanges(first, second, diff.changes),
                                                   noteOnNames(second, diff.pairing), noteOnMetadata(first, second)}) {
        if (note)
            diff.notes.push_back(*note);
    }
    return diff;
}

std::string_view signOf(Change kind)
{
    return kind == Change::Added ? "+" : kind == Change::Removed ? "−" : "~";
}

std::vector<std::string> diffLines(const GraphDiff &diff)
{
    std::vector<std::string> lines = transformed(diff.changes, [](const GraphChange &change) {
        return fmt::format("{} {}{}{}", signOf(change.kind), change.node, change.node.empty() ? "" : "  ",
                           change.what());
    });
    if (!lines.empty())
        lines.emplace_back();
    lines.push_back(diff.changes.empty() ? "No changes." : diff.summary());
    lines.insert(lines.end(), diff.notes.begin(), diff.notes.end());
    return lines;
}

nlohmann::ordered_json diffJson(const GraphDiff &diff)
{
    nlohmann::ordered_json changes = nlohmann::ordered_json::array();
    for (const GraphChange &change : diff.changes) {
        const char *kind = change.kind == Change::Added     ? "added"
                           : change.kind == Change::Removed ? "removed"
                                                            : "changed";
        changes.push_back({{"kind", kind}, {"node", change.node}, {"what", change.what()}});
    }
    return {{"changes", std::move(changes)}, {"notes", diff.notes}};
}

} // namespace switchyard
