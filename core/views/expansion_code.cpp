#include "core/views/expansion_code.h"

#include "core/debug/present_values.h"
#include "core/exec/expansion.h"
#include "core/support/failure.h"
#include "core/support/text.h"
#include "core/views/run_overlay.h"

namespace switchyard {

bool hasExpansion(const Node &node)
{
    return static_cast<bool>(opOf(node).expand);
}

ExpansionCode::ExpansionCode(const Node &node, Tensors inputs)
{
    if (!hasExpansion(node))
        throw Error({.node = node.name, .cause = "Its op " + node.op.name() + " is not defined by other ops."});
    inputs.resize(node.inputs.size());
    for (size_t index = 0; index < inputs.size(); ++index) {
        if (const Tensor *constant = node.inputs[index] ? constantOf(*node.inputs[index].node) : nullptr)
            inputs[index] = *constant;
    }
    Expansion expansion = namingNode(node.name, [&] { return Expansion(node, inputs); });
    const auto graph = std::make_shared<const Graph>(std::move(expansion.graph));
    m_code = std::make_shared<const Code>(graph, listing::listGraph(*graph));
    if (expansion.feeds.size() < graph->inputs.size())
        return;
    m_machine.emplace(planRun(*graph, expansion.feeds));
    try {
        while (m_machine->step()) {
        }
    } catch (const Error &error) {
        m_failure = error.diagnostic().cause;
    }
}

std::optional<int> ExpansionCode::failedLine() const
{
    const Node *node = m_failure.empty() ? nullptr : m_machine->nextNode();
    return node ? m_code->index.lineOf(node->id) : std::nullopt;
}

Tensor ExpansionCode::valueOf(Value value) const
{
    return m_machine && isPresent(*m_machine, *value.node) ? m_machine->value(value) : Tensor();
}

LineNote ExpansionCode::noteOn(int line, size_t room) const
{
    const listing::Line &own = m_code->lines[line];
    return noteOf(own.assigned, own.opensBlock(), room, [this](Value value) { return valueOf(value); });
}

std::string ExpansionCode::describe(Value value) const
{
    const Tensor tensor = valueOf(value);
    return tensor ? briefText(tensor, roomInToolTip) : "no value";
}

} // namespace switchyard
