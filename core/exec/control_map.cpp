#include "core/exec/control_map.h"

#include "core/analysis/stable_names.h"
#include "core/exec/frame_plan.h"
#include "core/ops/control_flow.h"
#include "core/support/ranges.h"

#include <absl/strings/str_join.h>

#include <ranges>

namespace switchyard {
namespace {

constexpr int none = DataflowScopes::none;

} // namespace

std::string StackEntry::text() const
{
    const bool showsPart = !part.empty() && part != "body" && part != "call";
    return name + (iteration ? "[" + std::to_string(*iteration) + "]" : "") + (showsPart ? ":" + part : "");
}

std::string stackText(std::span<const StackEntry> stack)
{
    return absl::StrJoin(transformed(stack, &StackEntry::text), " › ");
}

ControlMap::ControlMap(const Graph &graph, Ancestry ancestry)
    : m_graph(graph), m_ancestry(std::move(ancestry)), m_scopes(graph.scopes ? *graph.scopes : DataflowScopes()),
      m_branchDepth(graph.idLimit())
{
    m_scopes.scopeOfNode.resize(graph.idLimit(), none);
    indexConds();
    nameVariables();
}

void ControlMap::indexConds()
{
    std::vector<int> depthOfScope;
    for (const DataflowScope &scope : m_scopes.scopes) {
        const int index = static_cast<int>(depthOfScope.size());
        const bool isBranch = !scope.isFrame();
        m_nearestBranch.push_back(isBranch ? index : scope.parent == none ? none : m_nearestBranch[scope.parent]);
        depthOfScope.push_back((scope.parent == none ? 0 : depthOfScope[scope.parent]) + (isBranch ? 1 : 0));
    }
    for (int cond = 0; cond < std::ssize(m_scopes.conds); ++cond) {
        for (const NodeId merge : m_scopes.conds[cond].merges)
            m_condsOfMerge[merge].push_back(cond);
    }
    for (const Node *node : nodesWithin(m_graph.root())) {
        const int scope = m_scopes.scopeOfNode[node->id];
        const Node *owner = node->parent->owner;
        m_branchDepth[node->id] = (owner ? m_branchDepth[owner->id] : 0) + (scope == none ? 0 : depthOfScope[scope]);
    }
}

void ControlMap::nameVariables()
{
    // A frame's variables are called what the While's will be.
    m_variableNames = m_scopes.variableNames;
    for (const Node *node : nodesWithin(m_graph.root())) {
        if (isLoopMerge(*node))
            m_variableNames.emplace(node->id, node->name);
        for (int index = 0; std::string & name : stableVariableNames(*node))
            m_variableNames[loopForm(*node).parameter(index++).node->id] = std::move(name);
        for (const Region *region : meaningOf(*node) == Meaning::Generate ? node->regions : std::vector<Region *>()) {
            for (const Node *parameter : region->parameters)
                m_variableNames[parameter->id] = parameter->name;
        }
    }
}

const std::string &ControlMap::nameOf(const Event &event) const
{
    static const std::string nameless;
    return !event.node ? nameless : event.isOfLoop() ? loopName(*event.node) : event.node->name;
}

const std::string &ControlMap::loopName(const Node &loop) const
{
    const int scope = m_scopes.scopeOfNode[loop.id];
    const bool isFrame = loop.regions.empty() && scope != none && m_scopes.scopes[scope].isFrame();
    return isFrame ? m_scopes.scopes[scope].ownerName : loop.name;
}

const std::string &ControlMap::variableName(Value variable) const
{
    return m_variableNames.at(variable.node->id);
}

Values ControlMap::findValues(std::string_view name) const
{
    Values found;
    for (const auto &[id, variable] : m_variableNames) {
        if (variable == name)
            found.push_back(m_graph.find(id)->output());
    }
    if (!found.empty())
        return found;
    if (const GraphInput *input = inputNamed(m_graph, name))
        return {input->node->output()};
    for (const Node *node : nodesAndParametersWithin(m_graph.root())) {
        for (int index = 0; index < node->outputCount(); ++index) {
            const std::string own = node->output(index).name();
            const bool isByNumber = name.starts_with(node->name) && name == node->name + ":" + std::to_string(index);
            if (own == name || own + ":0" == name || isByNumber || (index == 0 && name == node->name))
                found.push_back(node->output(index));
        }
    }
    for (size_t i = 0; found.empty() && i < m_graph.outputNames.size(); ++i) {
        if (m_graph.outputNames[i] == name || m_graph.outputNames[i] == std::string(name) + ":0")
            found.push_back(m_graph.root().results[i]);
    }
    return found;
}

BranchChoice ControlMap::choiceOf(int branchScope) const
{
    const DataflowScope &scope = m_scopes.scopes[branchScope];
    const DataflowCond &found = m_scopes.conds[scope.cond];
    const std::vector<NodeId> &nodes = found.merges.empty() ? found.switches : found.merges;
    return {found.name, nodes.empty() ? nullptr : m_graph.find(nodes.front()), scope.index,
            scope.kind == RegionKind::Case};
}

void ControlMap::appendBranchesAround(const Node &node, bool isOutsideOwnFrame, std::vector<StackEntry> &stack) const
{
    const size_t first = stack.size();
    int scope = m_scopes.scopeOfNode[node.id];
    if (isOutsideOwnFrame && scope != none && m_scopes.scopes[scope].isFrame())
        scope = m_scopes.scopes[scope].parent;
    for (; scope != none && !m_scopes.scopes[scope].isFrame(); scope = m_scopes.scopes[scope].parent) {
        const BranchChoice choice = choiceOf(scope);
        stack.push_back({.name = std::string(choice.name), .part = choice.label(), .node = choice.node});
    }
    std::reverse(stack.begin() + first, stack.end());
}

std::vector<StackEntry> ControlMap::stack(const Machine &machine, const Node *node) const
{
    std::vector<StackEntry> entries;
    const Node *innermost = nullptr;
    for (const Level &level : machine.stack()) {
        const bool isFrame = !level.region && level.iteration;
        if (!level.region || level.region->kind != RegionKind::Function)
            appendBranchesAround(*level.node, isFrame, entries);
        entries.push_back({isFrame ? loopName(*level.node) : level.node->name,
                           level.region ? level.region->label() : "", level.iteration, level.node, level.region});
        innermost = level.node;
    }

    if (node && node != innermost && !machine.event().isOfDataset())
        appendBranchesAround(*node, roleOf(*node) == Role::Enter || roleOf(*node) == Role::LoopCond, entries);
    return entries;
}

std::vector<BranchChoice> ControlMap::allBranches(const Program &program) const
{
    std::vector<BranchChoice> branches;
    for (int scope = 0; scope < std::ssize(m_scopes.scopes); ++scope) {
        if (!m_scopes.scopes[scope].isFrame())
            branches.push_back(choiceOf(scope));
    }
    for (const Node *node : nodesWithin(m_graph.root())) {
        if (!isConditional(roleOf(*node)) || program.blockOfNode[node->id] == Program::noBlock)
            continue;
        for (int index = 0; index < std::ssize(node->regions); ++index)
            branches.push_back({node->name, node, index, roleOf(*node) == Role::Case});
    }
    return branches;
}

void BranchTracker::findChoices(const Machine &machine)
{
    const Event &event = machine.event();
    if (!event.node || event.isOfDataset())
        return;
    reveal(machine, m_map.m_scopes.scopeOfNode[event.node->id]);
    if (event.kind == Event::Kind::Branch)
        m_choices.push_back(
            {event.node->name, event.node, static_cast<int>(event.index), roleOf(*event.node) == Role::Case});
    if (roleOf(*event.node) != Role::Merge)
        return;
    // A branch may have no node of its own.
    const auto conds = m_map.m_condsOfMerge.find(event.node->id);
    if (conds == m_map.m_condsOfMerge.end())
        return;
    for (const int cond : conds->second) {
        if (const std::optional<int> side = switchedTo(machine, cond))
            reveal(machine, m_map.m_scopes.conds[cond].firstScope + *side);
    }
}

/// Records each branch around `scope` as taken, unless that is known already or its Switches disagree.
void BranchTracker::reveal(const Machine &machine, int scope)
{
    SmallVector<int, 4> unseen;
    while (scope != none && (scope = m_map.m_nearestBranch[scope]) != none) {
        const int cond = m_map.m_scopes.scopes[scope].cond;
        if (m_seenIn[cond] == passOf(machine, cond))
            break;
        unseen.push_back(scope);
        scope = m_map.m_scopes.scopes[scope].parent;
    }
    for (const int branch : unseen | std::views::reverse) {
        const int cond = m_map.m_scopes.scopes[branch].cond;
        const int side = m_map.m_scopes.scopes[branch].index;
        if (switchedTo(machine, cond).value_or(side) != side)
            return;
        m_seenIn[cond] = passOf(machine, cond);
        m_choices.push_back(m_map.choiceOf(branch));
    }
}

int64_t BranchTracker::passOf(const Machine &machine, int cond) const
{
    const DataflowCond &found = m_map.m_scopes.conds[cond];
    for (const std::vector<NodeId> *nodes : {&found.merges, &found.switches}) {
        for (const NodeId id : *nodes) {
            if (const int64_t pass = machine.passOf(*m_map.m_graph.find(id)))
                return pass;
        }
    }
    return 0;
}

std::optional<int> BranchTracker::switchedTo(const Machine &machine, int cond) const
{
    for (const NodeId id : m_map.m_scopes.conds[cond].switches) {
        const Node &gate = *m_map.m_graph.find(id);
        for (int index = 0; machine.hasRun(gate) && index < gate.outputCount(); ++index) {
            if (machine.value(gate.output(index)))
                return roleOf(gate) == Role::Switch ? 1 - index : index;
        }
    }
    return std::nullopt;
}

} // namespace switchyard
