// As a text diff does, this starts from what is sure and grows from there. Say that the second export has one more
// Relu, and so numbers the later nodes anew:
//
//     first      x -> MatMul_0(W) -------------> Add_1(b) -> Relu_2 -> y
//     second     x -> MatMul_0(W) -> Relu_1 ---> Add_2(b) -> Relu_3 -> y
//
// Both MatMuls have the same nodes above them, and no other node has. The Adds and the last Relus have the same below
// them. Those are anchors. From each pair, pairing spreads along the edges, to neighbours that are alike and have no
// rival. That leaves Relu_1. Each later round asks for less likeness, and looks only at the nodes that are left.

#include "core/compare/node_pairing.h"

#include "core/compare/name_pairing.h"
#include "core/compare/node_keys.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/ops/values/random_bits.h"
#include "core/support/context.h"
#include "core/support/ranges.h"

#include <absl/strings/ascii.h>

#include <functional>
#include <set>
#include <unordered_map>

namespace switchyard {
namespace {

using Links = std::vector<NodeKeys::Link>;
/// Nodes are alike if this gives them the same number.
using Key = uint64_t (*)(const NodeKeys &);

uint64_t byContent(const NodeKeys &keys)
{
    return keys.content.own;
}

uint64_t byOp(const NodeKeys &keys)
{
    return keys.form.own;
}

uint64_t byOpAndName(const NodeKeys &keys)
{
    return mixKey(keys.form.own, keys.path);
}

/// A name less the numbers that an exporter may have given it.
std::string stemOf(std::string name)
{
    std::erase_if(name, [](char letter) { return absl::ascii_isdigit(letter) || letter == '_'; });
    return name;
}

struct Side {
    explicit Side(const Graph &graph)
        : nodes(nodesAndParametersWithin(graph.root())), keys(keysOfNodes(graph)), partners(graph.idLimit())
    {
    }

    const NodeKeys &of(const Node *node) const { return keys[node->id]; }
    bool isFree(const Node *node) const { return !partners[node->id]; }
    /// A weight is told by what uses it, since it may have changed, and so may its name.
    static bool isLeaf(const Node *node) { return node->inputs.empty() && node->regions.empty(); }

    std::vector<Node *> nodes;
    std::vector<NodeKeys> keys;
    std::vector<const Node *> partners;
};

/// The nodes of the two graphs that share a key, in the order in which the keys came.
class Groups {
public:
    struct Group {
        SmallVector<const Node *, 1> sides[2];

        bool isPair() const { return sides[0].size() == 1 && sides[1].size() == 1; }
    };

    void add(int side, uint64_t key, const Node *node)
    {
        const auto [entry, isNew] = m_places.emplace(key, m_groups.size());
        auto &members = (isNew ? m_groups.emplace_back() : m_groups[entry->second]).sides[side];
        if (members.empty() || members.back() != node)
            members.push_back(node);
    }

    const std::vector<Group> &all() const { return m_groups; }

private:
    std::unordered_map<uint64_t, size_t> m_places;
    std::vector<Group> m_groups;
};

class Pairer {
public:
    Pairer(const Graph &first, const Graph &second) : m_sides{Side(first), Side(second)}
    {
        if (pairIfSpelledAlike())
            return;
        pairInputs(first, second);
        pairUnique([](const NodeKeys &keys) { return keys.content.above; });
        pairUnique([](const NodeKeys &keys) { return keys.content.below; });
        spread(byContent);
        pairUnique(byContent, takesWeights);
        spread(byContent);
        pairUnique([](const NodeKeys &keys) { return keys.form.above; });
        pairUnique([](const NodeKeys &keys) { return keys.form.below; });
        pairNamesakesThatDidNotShift();
        pairOutputs(first, second);
        spreadLoosely();
        pairInOrder([](const NodeKeys &keys) { return keys.content.above; }, isInner);
        pairInOrder([](const NodeKeys &keys) { return keys.form.above; }, isInner);
        pairUnique(byOpAndName);
        spreadLoosely();
        pairReplacedOps();
        pairInOrder([](const NodeKeys &keys) { return mixKey(keys.content.own, keys.path); }, isAny);
        pairInOrder(byContent, isUnusedLeaf());
        pairUnique(byOpAndName, isUnusedLeaf());
    }

    NodePairing take() { return {std::move(m_sides[0].partners), std::move(m_sides[1].partners)}; }

private:
    using Filter = std::function<bool(int side, const Node *)>;

    static bool isAny(int, const Node *) { return true; }
    static bool isInner(int, const Node *node) { return !Side::isLeaf(node); }

    static bool takesWeights(int, const Node *node)
    {
        return std::ranges::any_of(node->inputs, [](Value input) { return input && Side::isLeaf(input.node); });
    }

    Filter isUnusedLeaf() const
    {
        return
            [this](int side, const Node *node) { return Side::isLeaf(node) && m_sides[side].of(node).users.empty(); };
    }

    bool pair(const Node *a, const Node *b)
    {
        if (!m_sides[0].isFree(a) || !m_sides[1].isFree(b) || a->isParameter() != b->isParameter())
            return false;
        m_sides[0].partners[a->id] = b;
        m_sides[1].partners[b->id] = a;
        m_pairs.emplace_back(a, b);
        return true;
    }

    Groups groupFreeNodes(Key key, const Filter &passes) const
    {
        throwIfStopped();
        Groups groups;
        for (const int side : {0, 1}) {
            for (const Node *node : m_sides[side].nodes) {
                if (m_sides[side].isFree(node) && passes(side, node))
                    groups.add(side, key(m_sides[side].of(node)), node);
            }
        }
        return groups;
    }

    void pairRivalless(const Groups &groups)
    {
        for (const Groups::Group &group : groups.all()) {
            if (group.isPair())
                pair(group.sides[0][0], group.sides[1][0]);
        }
    }

    void pairUnique(Key key, const Filter &passes = isInner) { pairRivalless(groupFreeNodes(key, passes)); }

    /// If all names, ops and edges are the same, there is nothing to guess.
    bool pairIfSpelledAlike()
    {
        const Groups groups = groupFreeNodes([](const NodeKeys &keys) { return keys.spelling; }, isAny);
        const auto isEven = [](const Groups::Group &group) { return group.sides[0].size() == group.sides[1].size(); };
        if (!std::ranges::all_of(groups.all(), isEven))
            return false;
        for (const Groups::Group &group : groups.all()) {
            for (size_t i = 0; i < group.sides[0].size(); ++i)
                pair(group.sides[0][i], group.sides[1][i]);
        }
        return true;
    }

    void pairInputs(const Graph &first, const Graph &second)
    {
        const auto places =
            pairNames(transformed(first.inputs, &GraphInput::name), transformed(second.inputs, &GraphInput::name));
        for (size_t i = 0; i < places.size(); ++i) {
            if (places[i])
                pair(first.inputs[i].node, second.inputs[*places[i]].node);
        }
    }

    void pairOutputs(const Graph &first, const Graph &second)
    {
        const auto places = pairNames(first.outputNames, second.outputNames);
        for (size_t i = 0; i < places.size(); ++i) {
            if (places[i])
                m_outputs.emplace_back(first.root().results[i].node, second.root().results[*places[i]].node);
        }
        for (const auto &[a, b] : m_outputs) {
            if (byOp(m_sides[0].of(a)) == byOp(m_sides[1].of(b)))
                pair(a, b);
        }
    }

    /// Once Add_1 has proved to be Add_2, no other Add_N can be taken at its word.
    void pairNamesakesThatDidNotShift()
    {
        std::set<std::string> shifted;
        for (const auto &[a, b] : m_pairs) {
            if (a->name != b->name)
                shifted.insert(stemOf(a->name));
        }
        pairUnique(byOpAndName, [&shifted](int side, const Node *node) {
            return isInner(side, node) && !shifted.contains(stemOf(node->name));
        });
    }

    /// Among nodes that nothing tells apart, any choice will do, as long as their neighbours follow it.
    void pairInOrder(Key key, const Filter &passes)
    {
        const Groups groups = groupFreeNodes(key, passes);
        for (const Groups::Group &group : groups.all()) {
            auto other = group.sides[1].begin();
            for (const Node *node : group.sides[0]) {
                other = std::find_if(other, group.sides[1].end(), [&](const Node *b) { return m_sides[1].isFree(b); });
                if (other != group.sides[1].end() && pair(node, *other))
                    spread(byContent, m_pairs.size() - 1);
            }
        }
    }

    void pairNeighbours(const Node *a, const Node *b, Links NodeKeys::*direction, Key key, bool mindsSlots)
    {
        Groups groups;
        for (const int side : {0, 1}) {
            const Side &own = m_sides[side];
            for (const NodeKeys::Link &link : own.of(side == 0 ? a : b).*direction) {
                if (own.isFree(link.node))
                    groups.add(side, mixKey(key(own.of(link.node)), mindsSlots ? link.slot : 0), link.node);
            }
        }
        pairRivalless(groups);
    }

    /// From the pair at `start`, each later one, and each that this makes.
    void spread(Key key, size_t start = 0, bool mindsSlots = true)
    {
        for (size_t next = start; next < m_pairs.size(); ++next) {
            const auto [a, b] = m_pairs[next];
            pairNeighbours(a, b, &NodeKeys::sources, key, mindsSlots);
            pairNeighbours(a, b, &NodeKeys::users, key, mindsSlots);
        }
    }

    void spreadLoosely()
    {
        throwIfStopped();
        spread(byContent);
        // One more input of a Concat, or one more loop variable, moves the others along.
        spread(byContent, 0, false);
        spread(byOp);
    }

    bool shareASource(const Node *a, const Node *b) const
    {
        return std::ranges::any_of(a->inputs, [&](Value input) {
            const Node *partner = input && !constantOf(*input.node) ? m_sides[0].partners[input.node->id] : nullptr;
            return partner && std::ranges::count(b->inputs, partner, &Value::node) > 0;
        });
    }

    /// A node with another op is still the same node if it has the same user, and the same name or source.
    void pairReplacedOps()
    {
        const auto offer = [this](const Node *a, const Node *b) {
            if (m_sides[0].isFree(a) && (a->name == b->name || shareASource(a, b)) && pair(a, b))
                spread(byOp, m_pairs.size() - 1);
        };
        for (const auto &[a, b] : m_outputs)
            offer(a, b);
        for (size_t next = 0; next < m_pairs.size(); ++next) {
            const auto [userA, userB] = m_pairs[next];
            const Links &sourcesA = m_sides[0].of(userA).sources;
            const Links &sourcesB = m_sides[1].of(userB).sources;
            for (size_t i = 0; i < std::min(sourcesA.size(), sourcesB.size()); ++i) {
                if (sourcesA[i].slot == sourcesB[i].slot)
                    offer(sourcesA[i].node, sourcesB[i].node);
            }
        }
    }

    Side m_sides[2];
    /// In the order in which they were found.
    std::vector<std::pair<const Node *, const Node *>> m_pairs;
    /// What gives each output that both graphs have.
    std::vector<std::pair<const Node *, const Node *>> m_outputs;
};

} // namespace

NodePairing pairNodes(const Graph &first, const Graph &second)
{
    return Pairer(first, second).take();
}

} // namespace switchyard
