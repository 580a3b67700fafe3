#include "core/graph/graph_edit.h"

#include "core/graph/walk.h"
#include "core/support/ranges.h"

#include <unordered_set>
#include <utility>

namespace switchyard {
namespace {

void dropRepeats(std::vector<Node *> &nodes)
{
    if (nodes.size() < 2)
        return;
    std::unordered_set<const Node *> seen;
    std::erase_if(nodes, [&seen](const Node *node) { return !seen.insert(node).second; });
}

Node &adopt(const Node &anchor, Node &node)
{
    node.parent = anchor.parent;
    if (node.origins.empty())
        node.origins = anchor.origins;
    return node;
}

/// Climbs from `source` to the first node whose region encloses `target`, making each step a control result.
Node &climbToward(Node &source, const Region &target, const RegionTree &tree)
{
    Node *step = &source;
    for (; !tree.encloses(*step->parent, target); step = step->parent->owner)
        step->parent->controlResults.push_back(step);
    return *step;
}

/// Makes `waiter`, or else the owner around it that lies in the same region as `source`, wait for `source`.
void addLiftedEdge(Node &source, Node *waiter)
{
    while (waiter->parent != source.parent)
        waiter = waiter->parent->owner;
    if (waiter != &source)
        waiter->controlInputs.push_back(&source);
}

} // namespace

void GraphEdit::replace(Value old, Value with)
{
    if (old.node->id >= m_values.size())
        m_values.resize(m_graph.idLimit());
    auto &outputs = m_values[old.node->id];
    outputs.resize(std::max<size_t>(outputs.size(), old.index + 1));
    outputs[old.index] = with;
}

void GraphEdit::replaceControl(const Node &old, std::vector<Node *> with)
{
    m_controls[old.id] = std::move(with);
}

void GraphEdit::replaceNode(Node &old, Node &with)
{
    for (int i = 0; i < std::min(old.outputCount(), with.outputCount()); ++i)
        replace(old.output(i), with.output(i));
    with.controlInputs.insert(with.controlInputs.end(), old.controlInputs.begin(), old.controlInputs.end());
    replaceControl(old, {&insertBefore(old, with)});
    remove(old);
}

Value *GraphEdit::replacementOf(Value value)
{
    if (!value || value.node->id >= m_values.size())
        return nullptr;
    auto &outputs = m_values[value.node->id];
    return value.index < std::ssize(outputs) && outputs[value.index] ? &outputs[value.index] : nullptr;
}

Value GraphEdit::resolve(Value value)
{
    Value end = value;
    while (const Value *next = replacementOf(end))
        end = *next;
    while (Value *next = replacementOf(value))
        value = std::exchange(*next, end);
    return end;
}

void GraphEdit::resolve(std::vector<Node *> &controls) const
{
    if (std::ranges::none_of(controls, [this](const Node *node) { return m_controls.contains(node->id); }))
        return;
    std::vector<Node *> pending(controls.rbegin(), controls.rend());
    std::unordered_set<const Node *> seen;
    controls.clear();
    while (!pending.empty()) {
        Node *node = takeLast(pending);
        if (!seen.insert(node).second)
            continue;
        if (const auto found = m_controls.find(node->id); found != m_controls.end())
            pending.insert(pending.end(), found->second.rbegin(), found->second.rend());
        else
            controls.push_back(node);
    }
}

Node &GraphEdit::insertBefore(const Node &anchor, Node &node)
{
    m_places[anchor.id].before.push_back(&node);
    return adopt(anchor, node);
}

Node &GraphEdit::insertAfter(const Node &anchor, Node &node)
{
    m_places[anchor.id].after.push_back(&node);
    return adopt(anchor, node);
}

void GraphEdit::remove(Node &node)
{
    m_places[node.id].removed = true;
}

void GraphEdit::rebuildList(Region &region)
{
    std::vector<Node *> pending(region.nodes.rbegin(), region.nodes.rend());
    region.nodes.clear();
    while (!pending.empty()) {
        Node *node = takeLast(pending);
        auto entry = m_places.extract(node->id);
        if (!entry) {
            region.append(*node);
            continue;
        }
        const Place &place = entry.mapped();
        pending.insert(pending.end(), place.after.rbegin(), place.after.rend());
        if (place.removed)
            markRemoved(*node);
        else
            pending.push_back(node);
        pending.insert(pending.end(), place.before.rbegin(), place.before.rend());
    }
}

bool GraphEdit::commit()
{
    if (m_values.empty() && m_controls.empty() && m_places.empty())
        return false;
    for (std::vector<Region *> pending = {&m_graph.root()}; !pending.empty();) {
        Region &region = *takeLast(pending);
        if (!m_places.empty())
            rebuildList(region);
        for (Node *node : region.nodes) {
            for (Value &input : node->inputs)
                input = resolve(input);
            resolve(node->controlInputs);
            pending.insert(pending.end(), node->regions.begin(), node->regions.end());
        }
        for (Value &result : region.results)
            result = resolve(result);
        resolve(region.controlResults);
    }
    m_values.clear();
    m_controls.clear();
    m_places.clear();
    return true;
}

void placeControlEdges(Graph &graph)
{
    const std::vector<Region *> regions = regionsWithin(graph.root());
    const auto hasControlEdges = [](const Region *region) {
        return !region->controlResults.empty()
               || std::ranges::any_of(region->nodes, [](const Node *node) { return !node->controlInputs.empty(); });
    };
    if (std::ranges::none_of(regions, hasControlEdges))
        return;
    const RegionTree tree(graph.root());
    for (Region *region : regions) {
        for (Node *node : region->nodes) {
            for (Node *source : std::exchange(node->controlInputs, {})) {
                if (!source->isParameter())
                    addLiftedEdge(climbToward(*source, *region, tree), node);
            }
        }
        for (Node *source : std::exchange(region->controlResults, {})) {
            if (source->isParameter())
                continue;
            Node &reached = climbToward(*source, *region, tree);
            if (reached.parent == region)
                region->controlResults.push_back(&reached);
            else
                addLiftedEdge(reached, region->owner);
        }
    }
    for (Region *region : regions) {
        dropRepeats(region->controlResults);
        for (Node *node : region->nodes)
            dropRepeats(node->controlInputs);
    }
}

NodeCopies copyNodes(Graph &graph, const std::vector<Node *> &nodes)
{
    NodeCopies copies;
    std::vector<const Node *> originals;
    const auto copy = [&](const Node *node) {
        originals.push_back(node);
        return copies[node->id] = &graph.copyNode(*node);
    };
    std::ranges::for_each(nodes, copy);
    for (size_t next = 0; next < originals.size(); ++next) {
        Node &owner = *copies[originals[next]->id];
        for (const Region *original : originals[next]->regions) {
            Region &region = graph.addRegion(owner, original->kind) = *original;
            region.owner = &owner;
            for (std::vector<Node *> *list : {&region.parameters, &region.nodes}) {
                for (Node *&node : *list)
                    (node = copy(node))->parent = &region;
            }
        }
    }
    const auto repoint = [&copies](Node *&node) { node = node ? valueOr(copies, node->id, node) : nullptr; };
    for (const Node *original : originals) {
        Node &node = *copies[original->id];
        for (Value &input : node.inputs)
            repoint(input.node);
        std::ranges::for_each(node.controlInputs, repoint);
        for (Region *region : node.regions) {
            for (Value &result : region->results)
                repoint(result.node);
            std::ranges::for_each(region->controlResults, repoint);
        }
    }
    return copies;
}

} // namespace switchyard
