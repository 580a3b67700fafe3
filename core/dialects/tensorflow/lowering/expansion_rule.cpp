#include "core/dialects/tensorflow/lowering/expansion_rule.h"

#include "core/exec/expansion.h"
#include "core/ops/control_flow.h"
#include "core/support/ranges.h"

namespace switchyard::lowering {
namespace {

/// Builds again, in the lowered graph, what the builder of an expansion made: plain ops, Ifs and Loops.
class Replay {
public:
    explicit Replay(Builder &builder) : m_builder(builder) {}

    void bind(const Node &node, const Terms &outputs)
    {
        for (int index = 0; index < node.outputCount(); ++index)
            m_terms[keyOf(node.output(index))] = outputs[index];
    }

    Terms resultsOf(const Region &region, const Terms &arguments = {})
    {
        for (size_t i = 0; i < arguments.size(); ++i)
            bind(*region.parameters[i], {arguments[i]});
        for (const Node *node : region.nodes) {
            if (roleOf(*node) != Role::Input)
                bind(*node, outputsOf(*node));
        }
        return termsOf(region.results);
    }

private:
    Terms termsOf(std::span<const Value> values) const
    {
        return transformed(values, [this](Value value) { return value ? m_terms.at(keyOf(value)) : Term(); });
    }

    Terms outputsOf(const Node &node)
    {
        if (const Tensor *constant = constantOf(node))
            return {m_builder.constant(*constant)};
        const Terms inputs = termsOf(node.inputs);
        if (isLoop(node))
            return outputsOfLoop(loopForm(node), inputs);
        if (roleOf(node) == Role::If)
            return m_builder.branch(
                inputs[0], [&] { return resultsOf(*node.regions[0]); }, [&] { return resultsOf(*node.regions[1]); });
        const Application application = {node.op.name(), inputs, node.attributes, node.outputCount()};
        const Terms outputs = inputs.empty() ? m_builder.emit(application) : m_builder.apply(application);
        for (int index = 0; index < node.outputCount(); ++index)
            m_builder.refine(outputs[index], node.outputs[index].shape);
        return outputs;
    }

    Terms outputsOfLoop(const LoopForm &form, const Terms &inputs)
    {
        const auto makeTrip = [&](Term iteration, Terms arguments) {
            arguments.insert(arguments.begin(), {iteration, m_builder.constant(Tensor::scalar(true))});
            const Terms results = resultsOf(*form.body, arguments);
            const auto rows = results.begin() + form.firstResult + form.carriedCount;
            return Trip{{results.begin() + form.firstResult, rows},
                        {rows, results.end()},
                        form.nextCondition.node == form.conditionParameter ? Term() : results[0]};
        };
        const std::vector<ValueType> &types = form.loop->outputs;
        return m_builder.loop(inputs[0], inputs[1], {inputs.begin() + form.firstInput, inputs.end()}, makeTrip,
                              {types.begin(), types.begin() + form.carriedCount});
    }

    Builder &m_builder;
    std::unordered_map<uint64_t, Term> m_terms;
};

} // namespace

Terms lowerExpansion(C c)
{
    Terms given;
    Tensors known;
    for (int index = 0; const Value &input : c.node().inputs) {
        const Term term = c[index++];
        // A large constant of one value was lowered to an Expand.
        const Tensor *constant = !term ? nullptr : term.constant() ? term.constant() : constantOf(*input.node);
        known.push_back(constant ? *constant : Tensor());
        if (term)
            given.push_back(term);
    }
    const Expansion expansion(c.node(), std::move(known), c.builder().opset());
    Replay replay(c.builder());
    for (size_t i = 0; i < given.size(); ++i)
        replay.bind(*expansion.graph.inputs[i].node, {given[i]});
    return replay.resultsOf(expansion.graph.root());
}

} // namespace switchyard::lowering
