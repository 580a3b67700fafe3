#include "core/dialects/onnx/building/expansion_call.h"

#include "core/dialects/onnx/onnx_dialect.h"
#include "core/ops/node_factory.h"
#include "core/tensor/fail.h"

namespace switchyard::lowering {
namespace {

/// Before this opset, Reshape, Squeeze and others take their arguments in other ways than terms.cpp gives them.
constexpr int firstOpsetOfTerms = 14;

/// Whether a value may be a shape or a list of axes, which the type rules of the ops that take it will want to see.
bool mayGiveShapes(const Tensor &value)
{
    constexpr int64_t maxElements = 64;
    return value && (value.dtype() == DType::Int32 || value.dtype() == DType::Int64) && value.size() <= maxElements;
}

} // namespace

ExpansionCall::ExpansionCall(Expansion &expansion)
    : m_expansion(expansion), m_builder(expansion.graph, m_warnings), m_inputs(expansion.knownInputs.size())
{
    Graph &graph = expansion.graph;
    graph.dialect = &onnxDialect();
    graph.opset = graph.opset == 0 ? lastCheckedOpset : graph.opset;
    if (graph.opset < firstOpsetOfTerms)
        throw Error(fmt::format("its expansion needs opset {} or later", firstOpsetOfTerms),
                    "Convert the model to a later opset with onnx.version_converter.");
    m_builder.setSource(&node());
    for (size_t i = 0; i < m_inputs.size(); ++i) {
        const Tensor &known = expansion.knownInputs[i];
        if (!known && !node().inputs[i])
            continue;
        Node &input = makeInput(graph, fmt::format("input_{}", i),
                                known ? ValueType{known.dtype(), known.dims()} : node().inputs[i].type());
        if (input.outputs[0].dtype == DType::Unknown)
            throw Error("the dtype of an input is not known");
        m_inputs[i] = m_builder.adopt(input)[0];
        graph.inputs.push_back({input.name, &input});
        if (known)
            expansion.feeds[input.name] = known;
    }
    for (size_t i = 0; i < m_inputs.size(); ++i) {
        if (mayGiveShapes(expansion.knownInputs[i]))
            m_inputs[i] = m_builder.constant(expansion.knownInputs[i]);
    }
}

Term ExpansionCall::input(int index) const
{
    if (!(*this)[index])
        math::fail("Input {} is missing.", index);
    return m_inputs[index];
}

const Tensor &ExpansionCall::constant(int index) const
{
    if (input(index) && !m_expansion.knownInputs[index])
        throw Error(fmt::format("its input {} is not constant", index));
    return m_expansion.knownInputs[index];
}

void ExpansionCall::setOutputs(const Terms &outputs)
{
    if (std::ssize(outputs) < node().outputCount())
        math::fail("The node has {} outputs, but the op gives {}.", node().outputCount(), outputs.size());
    for (int index = 0; index < node().outputCount(); ++index) {
        m_expansion.graph.root().results.push_back(outputs[index].value());
        m_expansion.graph.outputNames.push_back(fmt::format("output_{}", index));
    }
}

} // namespace switchyard::lowering
