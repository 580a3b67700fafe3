#include "core/dialects/onnx/building/products.h"
#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/tensor/axes.h"

namespace switchyard::lowering {
namespace {

Term matMul(C c)
{
    const bool isBatched = c.opName().starts_with("Batch");
    const auto factor = [&](int input, const char *flag) {
        const Term x = cast(c[input], c.outputDType());
        return !c.attribute<bool>(flag) ? x : isBatched ? moveAxis(x, -1, -2) : transpose(x, {1, 0});
    };
    return multiplied(factor(0, isBatched ? "adj_x" : "transpose_a"), factor(1, isBatched ? "adj_y" : "transpose_b"));
}

/// As a MatMul, since few runtimes have Einsum, and ONNX Runtime's crashes on empty inputs.
Term einsum(C c)
{
    Terms operands;
    for (int index = 0; index < c.inputCount(); ++index)
        operands.push_back(c[index]);
    const std::vector<std::string> labels = einsumLabels(c.attribute<std::string>("equation"), operands);
    for (int index = 0; index < c.inputCount(); ++index)
        operands[index] = c.atRank(index, static_cast<int>(labels[index].size()));
    return einsumByMatMul(operands, labels);
}

} // namespace

void addProductRules(Rules &rules)
{
    rules.add({"MatMul", "SparseMatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3"}, matMul);
    rules.add({"Cross"}, [](C c) {
        const auto turned = [&](int input, const Dims &order) { return gather(c[input], c[input].ints(order), -1); };
        return turned(0, {1, 2, 0}) * turned(1, {2, 0, 1}) - turned(0, {2, 0, 1}) * turned(1, {1, 2, 0});
    });
    rules.add({"Einsum"}, einsum);
    rules.add({"BiasAdd", "BiasAddV1"}, [](C c) {
        return c[0] + (c.hasChannelsFirst() ? unsqueeze(c[1], math::axisRange(1, c[0].rank() - 1)) : c[1]);
    });
    rules.add({"BiasAddGrad"}, [](C c) {
        return reduce("ReduceSum", c[0],
                      math::withoutAxis(math::axisRange(0, c[0].rank()), c.hasChannelsFirst() ? 1 : -1));
    });
}

} // namespace switchyard::lowering
