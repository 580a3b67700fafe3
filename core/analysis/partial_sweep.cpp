#include "core/analysis/partial_sweep.h"

#include <algorithm>

namespace switchyard {

PartialSweep::PartialSweep(const LoopForm &form, const LocalCaptures &captures, const std::vector<NodeFacts> &facts)
    : m_body(*form.body), m_facts(facts)
{
    for (size_t place = 0; place < m_body.nodes.size(); ++place) {
        for (const Value &input : m_body.nodes[place]->inputs)
            m_users[input.node].readers.push_back(place);
        for (const Value &captured : captures.of(*m_body.nodes[place]))
            m_users[captured.node].capturers.push_back(place);
    }
    for (int i = 0; i < form.carriedCount; ++i) {
        m_users[form.parameter(i).node].variables.push_back(i);
        m_users[form.next(i).node].variables.push_back(i);
    }
}

PartialSweep::Findings PartialSweep::findingsOf(const Node &node) const
{
    Findings found = {node.outputs, m_facts[node.id].values};
    for (size_t index = 0; node.sizes && index < node.sizes->size(); ++index) {
        for (const Sizes *sizes : {&(*node.sizes)[index].dims, &(*node.sizes)[index].elements}) {
            found.sizeKeys.push_back(std::to_string(sizes->size()));
            std::ranges::transform(*sizes, std::back_inserter(found.sizeKeys), &Size::key);
        }
    }
    return found;
}

void PartialSweep::noteVisit(const Node &node, const Findings &earlier)
{
    m_changedOwners.erase(&node);
    const Findings now = findingsOf(node);
    const auto isSame = [](const KnownValue &a, const KnownValue &b) {
        return a.elements == b.elements && a.mask == b.mask;
    };
    if (now.types == earlier.types && now.sizeKeys == earlier.sizeKeys
        && std::ranges::equal(now.values, earlier.values, isSame))
        return;
    const Users &users = m_users[&node];
    m_dueNodes.insert(users.readers.begin(), users.readers.end());
    m_dueVariables.insert(users.variables.begin(), users.variables.end());
    for (const size_t place : users.capturers) {
        m_dueNodes.insert(place);
        m_changedOwners.insert(m_body.nodes[place]);
    }
}

size_t PartialSweep::takeNode()
{
    return m_dueNodes.empty() ? m_body.nodes.size() : m_dueNodes.extract(m_dueNodes.begin()).value();
}

std::vector<int> PartialSweep::takeVariables()
{
    std::vector<int> due(m_dueVariables.begin(), m_dueVariables.end());
    m_dueVariables.clear();
    return due;
}

} // namespace switchyard
