#include "core/dialects/onnx/opsets/restatement.h"

#include "core/ops/node_factory.h"
#include "core/passes/simplify/graft.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

namespace switchyard::opsets {

Restatement::Restatement(const Node &original, const Node &analysed, Tensors knownInputs)
    : node(original), m_analysed(analysed), m_inputs(original.inputs.size())
{
    m_piece.opset = lastCheckedOpset;
    m_builder.setSource(&original);
    for (size_t i = 0; i < m_inputs.size(); ++i) {
        if (!original.inputs[i])
            continue;
        Node &input = makeInput(m_piece, original.inputs[i].name(), original.inputs[i].type());
        m_piece.inputs.push_back({input.name, &input});
        m_known.push_back(std::move(knownInputs[i]));
        m_inputs[i] = m_builder.adopt(input)[0];
    }
    while (!m_inputs.empty() && !m_inputs.back())
        m_inputs.pop_back();
}

Tensor Restatement::known(int index) const
{
    const Term input = (*this)[index];
    if (!input)
        return {};
    if (input.shape() == Shape(Dims{0}))
        return Tensor::zeros(input.dtype(), {0});
    const NodeId id = input.value().node->id;
    return input.constant() ? *input.constant() : id < m_known.size() ? m_known[id] : Tensor();
}

Term Restatement::folded(int index)
{
    const Tensor value = known(index);
    return value ? constant(value) : (*this)[index];
}

Dims Restatement::constantInts(int index, std::string_view what) const
{
    if (!(*this)[index])
        return {};
    if (const Tensor value = known(index))
        return value.toInts();
    throw Error(fmt::format("its {} are not constant", what),
                Remedy("Pin what decides them with {}", Setting::Pin) + Remedy(" or {}.", Setting::Shape));
}

void Restatement::setInput(int index, Term term)
{
    m_inputs.resize(std::max(inputCount(), index + 1));
    m_inputs[index] = term;
    while (!m_inputs.empty() && !m_inputs.back())
        m_inputs.pop_back();
}

void Restatement::dropDefault(std::string_view name, const Attribute &value)
{
    if (const Attribute *given = node.attributes.find(name); given && *given == value)
        node.attributes.erase(name);
}

Terms Restatement::apply()
{
    m_piece.opset = node.op.version();
    Terms outputs = m_builder.emit({node.op.name(), m_inputs, node.attributes, node.outputCount()});
    m_piece.opset = lastCheckedOpset;
    return outputs;
}

std::vector<NodeId> Restatement::commit(Graph &graph, GraphEdit &edit, Node &original)
{
    if (isReplaced())
        return graftInPlaceOf(graph, edit, original, m_piece, transformed(m_outputs, &Term::value));
    Graft graft = graftBefore(graph, edit, original, m_piece, transformed(m_inputs, &Term::value));
    // Older checkers count the inputs that a Loop leaves out.
    if (original.regions.empty())
        original.inputs.assign(graft.values.begin(), graft.values.end());
    original.op = node.op;
    original.attributes = node.attributes;
    return std::move(graft.added);
}

} // namespace switchyard::opsets
