#include "core/dialects/tensorflow/lowering/borrowed_rule.h"

#include "core/dialects/tensorflow/lowering/list_plan.h"
#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/ops/signatures.h"

namespace switchyard::lowering {

Terms asTensorFlow(std::string_view opName, const Terms &inputs, Attributes attributes)
{
    static const Graph noGraph;
    static const Uses noUses(noGraph);
    static const ListPlan noLists(noGraph, noUses);
    Surroundings surroundings = {inputs[0].builder(), noUses, noLists};
    Node node(0, OpId::parameter());
    setTensorFlowOp(node, opName);
    node.attributes = std::move(attributes);
    for (const Term &input : inputs)
        surroundings.terms[keyOf(node.inputs.emplace_back(input.value()))] = input;
    applySignature(node);
    return Rules::instance().apply(Call(node, surroundings));
}

} // namespace switchyard::lowering
