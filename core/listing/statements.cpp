#include "core/listing/statements.h"

#include "core/analysis/order.h"
#include "core/analysis/trip_count.h"
#include "core/graph/walk.h"
#include "core/listing/calls.h"
#include "core/ops/control_flow.h"
#include "core/support/ranges.h"

namespace switchyard::listing {
namespace {

using Kind = Statement::Kind;

Values outputsOf(const Node &node, int first = 0)
{
    Values outputs;
    for (int i = first; i < node.outputCount(); ++i)
        outputs.push_back(node.output(i));
    return outputs;
}

Values parametersOf(const Region &region)
{
    return transformed(region.parameters, [](const Node *parameter) { return parameter->output(); });
}

} // namespace

Statements::Statements(const Graph &graph) : m_isAwaited(findAwaitedNodes(graph)), m_isInline(graph.idLimit())
{
    countUses(graph);
    chooseInlineNodes(graph);
    addRegions(graph);
}

bool Statements::isAlias(const Node &node) const
{
    if (!node.controlInputs.empty() || m_isAwaited[node.id])
        return false;
    const Op &op = opOf(node);
    if (op.meaning == Meaning::Cast)
        return node.outputs[0].dtype != DType::Unknown && node.outputs[0].dtype == node.inputs[0].type().dtype;
    const std::string index = op.subscript ? op.subscript(node, [](Value) { return "i"; }) : "";
    return op.role == Role::Identity || (!index.empty() && index.find_first_not_of(":, ") == std::string::npos);
}

Value Statements::resolve(Value value) const
{
    const auto found = value ? m_resolved.find(keyOf(value)) : m_resolved.end();
    return found == m_resolved.end() ? value : found->second;
}

bool Statements::isUsed(Value value) const
{
    return m_soleUser.contains(keyOf(value));
}

void Statements::countUses(const Graph &graph)
{
    const auto noteUse = [this](Value value, const Region &user) {
        if (const auto [entry, isNew] = m_soleUser.try_emplace(keyOf(resolve(value)), &user); !isNew)
            entry->second = nullptr;
    };
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    for (const Node *node : nodes) {
        for (int i = 0; isAlias(*node) && i < node->outputCount(); ++i)
            m_resolved[keyOf(node->output(i))] = resolve(node->inputs[i]);
        const LoopForm form = loopForm(*node);
        for (int i = 0; form.condition && i < form.carriedCount; ++i)
            m_resolved[keyOf(form.condition->parameters[i]->output())] = form.parameter(i);
    }
    for (Node *node : nodes) {
        if (!isAlias(*node))
            forEachUse(*node, noteUse);
    }
    for (const Value &result : graph.root().results)
        noteUse(result, graph.root());
}

/// Each node takes in the operands that only it uses, the shortest first, while its line stays short.
void Statements::chooseInlineNodes(const Graph &graph)
{
    constexpr size_t maxWidth = 84;
    constexpr size_t usualName = 10;
    std::vector<size_t> widths(graph.idLimit());
    for (const Node *node : nodesWithin(graph.root())) {
        const bool isFree = node->controlInputs.empty() && !m_isAwaited[node->id];
        if (const Tensor *constant = constantOf(*node)) {
            m_isInline[node->id] = isFree;
            widths[node->id] = isFree && isShort(*constant) ? spellLiteral(*constant).text.size() : 2 * usualName;
            continue;
        }
        if (isAlias(*node) || !node->regions.empty())
            continue;
        size_t &width = widths[node->id] = spellNode(*node, [](Value) { return Spelling(); }).text.size();
        Values candidates;
        for (const Value &input : node->inputs) {
            const Value operand = resolve(input);
            const bool isConstant = operand && constantOf(*operand.node);
            width += isConstant ? widths[operand.node->id] : usualName;
            if (operand && !isConstant && isInline(operand))
                candidates.push_back(operand);
        }
        std::ranges::stable_sort(candidates, {}, [&widths](Value operand) { return widths[operand.node->id]; });
        for (const Value &operand : candidates) {
            const size_t wider = width + std::max(widths[operand.node->id], usualName) - usualName;
            m_isInline[operand.node->id] = wider <= maxWidth;
            width = wider <= maxWidth ? wider : width;
        }
        const auto user = node->outputCount() == 1 ? m_soleUser.find(keyOf(node->output())) : m_soleUser.end();
        m_isInline[node->id] = user != m_soleUser.end() && user->second == node->parent && isFree
                               && roleOf(*node) == Role::Plain && !isStateful(*node) && width <= maxWidth;
    }
}

void Statements::addRegions(const Graph &graph)
{
    struct Place {
        const Region *region;
        size_t nextNode = 0;
    };
    std::vector<Place> stack = {{&graph.root()}};
    addOpening(graph.root(), 0);
    while (!stack.empty()) {
        const Region &region = *stack.back().region;
        const int depth = static_cast<int>(stack.size());
        const Region *next = nullptr;
        if (stack.back().nextNode < region.nodes.size()) {
            const Node &node = *region.nodes[stack.back().nextNode++];
            const bool isArgument = roleOf(node) == Role::Input && node.inputs.empty() && !region.owner;
            if (!node.regions.empty())
                addOpening(*(next = node.regions[0]), depth);
            else if (!m_isInline[node.id] && !isAlias(node) && !isArgument)
                m_statements.push_back(
                    {Kind::Evaluate, &node, &region, depth, outputsOf(node), {node.inputs.begin(), node.inputs.end()}});
        } else {
            addClosing(region, depth);
            stack.pop_back();
            if (region.owner && &region != region.owner->regions.back())
                addOpening(*(next = region.owner->regions[region.index() + 1]), depth - 1);
        }
        if (next)
            stack.push_back({next});
    }
}

void Statements::addOpening(const Region &region, int depth)
{
    const Node *owner = region.owner;
    if (!owner || !isLoop(*owner)) {
        const bool isFirstBranch = owner && isConditional(roleOf(*owner)) && &region == owner->regions[0];
        m_statements.push_back({Kind::Open, owner, &region, depth, parametersOf(region),
                                isFirstBranch ? Values{owner->inputs[0]} : Values()});
        return;
    }
    if (&region != owner->regions[0])
        return;
    const LoopForm form = loopForm(*owner);
    Statement start = {Kind::Copy, owner, owner->parent, depth};
    for (int i = 0; i < form.carriedCount; ++i) {
        start.targets.push_back(form.parameter(i));
        start.operands.push_back(form.first(i));
    }
    if (form.conditionParameter && (!isNeverBrokenOff(form) || isUsed(form.conditionParameter->output()))) {
        start.targets.push_back(form.conditionParameter->output());
        start.operands.push_back(form.firstCondition);
    }
    m_statements.push_back(std::move(start));
    Values ranges(owner->inputs.end() - form.scannedCount, owner->inputs.end());
    if (form.tripLimit)
        ranges.push_back(form.tripLimit);
    m_statements.push_back({Kind::Open, owner, &region, depth, parametersOf(*form.body), std::move(ranges)});
    if (!isNeverBrokenOff(form))
        m_statements.push_back({Kind::Test, owner, &region, depth + 1, {}, {form.conditionParameter->output()}});
}

void Statements::addClosing(const Region &region, int depth)
{
    const Node *owner = region.owner;
    if (region.kind == RegionKind::Root || region.kind == RegionKind::Function) {
        m_statements.push_back({Kind::Return, owner, &region, depth, {}, region.results});
    } else if (region.kind == RegionKind::Condition) {
        m_statements.push_back({Kind::Test, owner, &region, depth, {}, region.results});
    } else if (region.kind != RegionKind::Body) {
        m_statements.push_back({Kind::Copy, owner, &region, depth, outputsOf(*owner), region.results});
    } else {
        const LoopForm form = loopForm(*owner);
        const auto rows = region.results.begin() + form.firstResult + form.carriedCount;
        m_statements.push_back(
            {Kind::Append, owner, &region, depth, outputsOf(*owner, form.carriedCount), {rows, region.results.end()}});
        Statement next = {Kind::Copy, owner, &region, depth};
        for (int i = 0; i < form.carriedCount; ++i) {
            next.targets.push_back(form.parameter(i));
            next.operands.push_back(form.next(i));
        }
        if (!isNeverBrokenOff(form)) {
            next.targets.push_back(form.conditionParameter->output());
            next.operands.push_back(form.nextCondition);
        }
        m_statements.push_back(std::move(next));
    }
    if (!owner || &region != owner->regions.back())
        return;
    const bool takesFunctions = region.kind == RegionKind::Function;
    m_statements.push_back({takesFunctions ? Kind::Evaluate : Kind::Join, owner, owner->parent, depth - 1,
                            outputsOf(*owner),
                            takesFunctions ? Values(owner->inputs.begin(), owner->inputs.end()) : Values()});
}

Values Statements::variablesIn(const Values &operands) const
{
    Values found;
    for (Values pending = operands; !pending.empty();) {
        const Value value = resolve(takeLast(pending));
        if (value && isInline(value))
            pending.insert(pending.end(), value.node->inputs.begin(), value.node->inputs.end());
        else if (value)
            found.push_back(value);
    }
    return found;
}

} // namespace switchyard::listing
