#include "core/analysis/variable_uses.h"

#include "core/analysis/effects.h"
#include "core/ops/op.h"
#include "core/ops/signatures.h"

#include <map>

namespace switchyard {

const Tensor *VariableUses::savedValue() const
{
    for (const Node *node : nodes) {
        if (const Attribute *saved = node->attributes.find(savedValueAttribute))
            return std::get_if<Tensor>(saved);
    }
    return nullptr;
}

bool takesRef(const Node &node, int input)
{
    const ArgumentSignature *argument = node.regions.empty() ? placeOfInput(node, input).argument : nullptr;
    return argument && argument->isRef;
}

std::vector<VariableUses> findVariableUses(const Graph &graph)
{
    std::vector<VariableUses> variables;
    std::map<std::pair<std::string, std::string>, size_t> bySharedName;
    std::unordered_map<uint64_t, size_t> byAlias;
    const auto addAlias = [&](size_t variable, Value alias) {
        byAlias[keyOf(alias)] = variable;
        variables[variable].aliases.push_back(alias);
    };
    for (Node *node : nodesWithin(graph.root())) {
        if (roleOf(*node) == Role::Variable) {
            const auto shared = node->attributeOr<std::string>("shared_name", {});
            size_t variable = variables.size();
            if (!shared.empty())
                variable = bySharedName.try_emplace({node->attributeOr<std::string>("container", {}), shared}, variable)
                               .first->second;
            variables.resize(std::max(variables.size(), variable + 1));
            variables[variable].nodes.push_back(node);
            addAlias(variable, node->output());
        }
        for (int i = 0; !byAlias.empty() && i < std::ssize(node->inputs); ++i) {
            const auto found = node->inputs[i] ? byAlias.find(keyOf(node->inputs[i])) : byAlias.end();
            if (found == byAlias.end())
                continue;
            const size_t index = found->second;
            VariableUses &variable = variables[index];
            if (variable.users.empty() || variable.users.back() != node)
                variable.users.push_back(node);
            if (isRef(node->inputs[i])) {
                variable.mayChange |= !isKnown(*node) || (takesRef(*node, i) && !readsVariable(*node));
                if (i == 0 && takesRef(*node, i) && node->outputCount() == 1 && isRef(node->output()))
                    addAlias(index, node->output());
            } else if (roleOf(*node) == Role::Identity) {
                addAlias(index, node->output(i));
            } else {
                variable.mayChange |= i != 0 || !readsVariable(*node);
            }
        }
    }
    for (const Region *region : byAlias.empty() ? std::vector<Region *>{} : regionsWithin(graph.root())) {
        for (const Value &result : region->results) {
            if (const auto found = byAlias.find(keyOf(result)); found != byAlias.end() && !isRef(result))
                variables[found->second].mayChange = true;
        }
    }
    return variables;
}

} // namespace switchyard
