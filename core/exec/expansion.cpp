#include "core/exec/expansion.h"

#include "core/exec/machine.h"
#include "core/ops/advice.h"
#include "core/ops/infer_call.h"
#include "core/ops/kernel_call.h"
#include "core/support/inability.h"

namespace switchyard {

Expansion::Expansion(const Node &expanded, Tensors inputs, int opset) : node(expanded), knownInputs(std::move(inputs))
{
    graph.opset = opset;
    opOf(node).expand(*this);
}

void inferByExpansion(InferCall &call)
{
    Tensors inputs;
    for (int index = 0; index < call.inputCount(); ++index)
        inputs.push_back(call.constant(index) ? *call.constant(index) : Tensor());
    const Expansion expansion(call.node(), std::move(inputs));
    // A node whose inputs are all known is left to its kernel, so that the limits on folding hold.
    const bool willBeEvaluated = expansion.feeds.size() == expansion.graph.inputs.size();
    for (int index = 0; index < call.outputCount(); ++index) {
        const Value result = expansion.graph.root().results[index];
        call.output(index) = result.type();
        if (constantOf(*result.node) && !willBeEvaluated)
            call.setValue(index, *constantOf(*result.node));
    }
}

void evaluateByExpansion(KernelCall &call)
{
    Tensors inputs;
    for (int index = 0; index < call.inputCount(); ++index)
        inputs.push_back(call.hasInput(index) ? call.input(index) : Tensor());
    const Expansion expansion(call.node(), std::move(inputs));
    Machine machine(planRun(expansion.graph, expansion.feeds), false);
    // The user's file has none of the expansion's nodes, so an error must not name one, nor advise a cut there.
    try {
        while (machine.step()) {
        }
    } catch (const Inability &error) {
        const bool advisesCut =
            machine.nextNode() && error.diagnostic().remedy == adviceToCutAfter(*machine.nextNode());
        throw Inability(error.diagnostic().cause, advisesCut ? "" : error.diagnostic().remedy);
    } catch (const Error &error) {
        throw Error(error.diagnostic().cause, error.diagnostic().remedy);
    }
    for (int index = 0; Tensor & result : machine.results())
        call.setOutput(index++, std::move(result));
}

} // namespace switchyard
