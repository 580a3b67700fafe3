#include "core/dialects/onnx/split/copy_sequences.h"

#include "core/graph/carried_names.h"
#include "core/ops/node_factory.h"

namespace switchyard {

void copySequenceOutputs(Graph &step)
{
    constexpr int firstOpsetWithSequenceIdentity = 14;
    const auto isSequence = [](Value value) { return value.type().dtype == DType::Variant; };
    Region &root = step.root();
    if (step.opset < firstOpsetWithSequenceIdentity || std::ranges::none_of(root.results, isSequence))
        return;
    Node &goesOn = makeInput(step, continueName, {DType::Bool, Shape::scalar()});
    root.append(goesOn);
    step.inputs.push_back({continueName, &goesOn});
    Node &copy = makeNode(step, Role::If, "copy_sequences", {goesOn.output()});
    step.addRegion(copy, RegionKind::Then);
    step.addRegion(copy, RegionKind::Else);
    root.append(copy);
    for (Value &result : root.results) {
        if (!isSequence(result))
            continue;
        for (Region *branch : copy.regions)
            branch->results.push_back(result);
        copy.outputs.push_back(result.type());
        result = copy.output(copy.outputCount() - 1);
    }
}

} // namespace switchyard
