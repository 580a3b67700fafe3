#include "core/passes/flatten/list_families.h"

#include "core/ops/advice.h"
#include "core/ops/control_flow.h"
#include "core/ops/dialect.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

bool passesOn(const Node &node)
{
    return roleOf(node) == Role::Identity && node.inputs.size() == 1;
}

} // namespace

ListFamilies::ListFamilies(const Graph &graph, const Effects &effects)
{
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    for (const Node *node : nodes) {
        if (std::optional<ListAccess> access = graph.dialect->idioms().listAccessOf(*node))
            m_accesses.emplace(node, std::move(*access));
    }
    if (m_accesses.empty())
        return;
    for (Node *node : nodes) {
        link(*node);
        forEachUse(*node, [this](Value value, const Region &) { ++m_useCounts[keyOf(value)]; });
    }
    for (const Node *node : nodes) {
        const ListAccess *access = accessOf(*node);
        if (!access)
            continue;
        const Value list = access->list || access->listOutputs == 0 ? access->list : node->output();
        const size_t index =
            list ? m_familyOfSet.try_emplace(setOf(list), m_families.size()).first->second : m_families.size();
        m_families.resize(std::max(m_families.size(), index + 1));
        ListFamily &family = m_families[m_familyOfOp[node] = index];
        family.ops.push_back(node);
        family.isStacked |= access->kind == ListAccess::Kind::Stack || access->kind == ListAccess::Kind::Gather;
        if (access->kind == ListAccess::Kind::Other || effects.isUnstructured(*node))
            family.obstacle = {fmt::format("no tensor op can stand for the {} '{}'", node->op.name(), node->name),
                               adviceToCutAfter(*node)};
        else if (access->handle && access->listOutputs > 0 && !m_useCounts.contains(keyOf(node->output())))
            family.obstacle = {fmt::format("only a control edge orders the write '{}'", node->name),
                               "Read from the TensorArray that write() returns."};
    }
    for (Node *node : nodesAndParametersWithin(graph.root()))
        inspect(*node);
    for (const Value &result : graph.root().results)
        obstruct(result, "the list itself is an output", Remedy("Choose tensors with {}.", Setting::Outputs));
}

int ListFamilies::setOf(Value value)
{
    return m_sets.find(m_numbers.try_emplace(keyOf(value), static_cast<int>(m_numbers.size())).first->second);
}

void ListFamilies::unite(Value a, Value b)
{
    if (a && b) {
        const int first = setOf(a);
        m_sets.unite(first, setOf(b));
    }
}

void ListFamilies::link(const Node &node)
{
    if (const ListAccess *access = accessOf(node)) {
        unite(access->list, access->handle);
        unite(access->list, access->other);
        for (int index = 0; index < access->listOutputs; ++index)
            unite(access->list ? access->list : node.output(), node.output(index));
    } else if (passesOn(node)) {
        unite(node.inputs[0], node.output());
    } else if (isConditional(roleOf(node))) {
        for (const Region *region : node.regions) {
            for (int index = 0; index < node.outputCount(); ++index)
                unite(node.output(index), region->results[index]);
        }
    }
    const LoopForm form = loopForm(node);
    for (int index = 0; index < form.carriedCount; ++index) {
        for (const Value place : {form.first(index), form.parameter(index), form.next(index),
                                  form.condition ? form.condition->parameters[index]->output() : Value()})
            unite(node.output(index), place);
    }
}

void ListFamilies::obstruct(Value value, const std::string &cause, const Remedy &remedy)
{
    if (ListFamily *family = familyOf(value); family && !family->obstacle)
        family->obstacle = {cause, remedy};
}

/// Finds where lists come from and go to other than list ops.
void ListFamilies::inspect(Node &node)
{
    const ListAccess *access = accessOf(node);
    const bool carries = isLoop(node) || isConditional(roleOf(node));
    if (passesOn(node) || (node.isParameter() && isLoop(*node.parent->owner)))
        return;
    for (int index = access ? access->listOutputs : 0; index < node.outputCount(); ++index) {
        if (ListFamily *family = familyOf(node.output(index)); family && carries)
            family->crossings.emplace_back(&node, index);
        else if (family)
            obstruct(node.output(index), fmt::format("the list comes from the {} '{}'", node.op.name(), node.name),
                     adviceToCutAfter(*family->ops.front()));
    }
    if (carries)
        return;
    forEachUse(node, [&](Value value, const Region &) {
        const bool isOperand = access && (value == access->list || value == access->handle || value == access->other);
        if (isOperand || !familyOf(value))
            return;
        obstruct(value, fmt::format("the list goes into the {} '{}'", node.op.name(), node.name));
        if (access)
            familyOf(node)->obstacle = {"its items are lists"};
    });
}

ListFamily *ListFamilies::familyOf(Value value)
{
    const auto number = value ? m_numbers.find(keyOf(value)) : m_numbers.end();
    const auto found =
        number == m_numbers.end() ? m_familyOfSet.end() : m_familyOfSet.find(m_sets.find(number->second));
    return found == m_familyOfSet.end() ? nullptr : &m_families[found->second];
}

ListFamily *ListFamilies::familyOf(const Node &op)
{
    const auto found = m_familyOfOp.find(&op);
    return found == m_familyOfOp.end() ? nullptr : &m_families[found->second];
}

const ListAccess *ListFamilies::accessOf(const Node &node) const
{
    const auto found = m_accesses.find(&node);
    return found == m_accesses.end() ? nullptr : &found->second;
}

bool ListFamilies::isOnlyAppendedTo(const Node &loop, int index) const
{
    const LoopForm form = loopForm(loop);
    const ListAccess *access = accessOf(*form.next(index).node);
    const auto isUsedOnce = [this](Value value) { return valueOr(m_useCounts, keyOf(value), 0) == 1; };
    // ONNX Runtime crashes on stacked strings.
    return !form.condition && !form.hasFixedLayout && access && access->kind == ListAccess::Kind::Insert
           && !access->index && access->list == form.parameter(index) && isUsedOnce(access->list)
           && isUsedOnce(form.next(index)) && access->items[0].type().dtype != DType::String;
}

} // namespace switchyard
