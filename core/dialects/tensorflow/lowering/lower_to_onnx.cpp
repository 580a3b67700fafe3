#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"

#include "core/analysis/effects.h"
#include "core/analysis/infer_types.h"
#include "core/dialects/tensorflow/lowering/complex_rules.h"
#include "core/dialects/tensorflow/lowering/input_ranks.h"
#include "core/dialects/tensorflow/lowering/prepare.h"
#include "core/dialects/tensorflow/lowering/region_lowering.h"
#include "core/dialects/tensorflow/lowering/shortcuts.h"
#include "core/dialects/tensorflow/passes/tensorflow_passes.h"
#include "core/ops/advice.h"
#include "core/ops/node_factory.h"
#include "core/passes/simplify/simplify.h"
#include "core/passes/simplify/unobserved_writes.h"
#include "core/support/text.h"

namespace switchyard {
namespace {

using namespace lowering;

/// An If or a Loop needs an output, even if it is only there for the effects of an op that was kept.
void giveOutput(Graph &graph, Node &owner)
{
    for (Region *region : owner.regions) {
        region->append(makeConstant(graph, owner.name + "/done", Tensor::scalar(true)));
        region->nodes.back()->origins = owner.origins;
        region->results.push_back(region->nodes.back()->output());
    }
    owner.outputs = {{.dtype = DType::Bool}};
}

/// Removes what the rules left unused, and their marks.
void tidy(Graph &graph, bool fold)
{
    PassContext unreported = {.fold = fold};
    simplify(graph, unreported);
    for (Node *node : nodesWithin(graph.root())) {
        node->attributes.erase(fitsMark);
        node->attributes.erase(layoutMark);
        if (!node->regions.empty() && node->outputs.empty())
            giveOutput(graph, *node);
    }
    inferTypes(graph);
}

void nameCut(const Graph &graph, std::vector<Refusal> &refusals)
{
    std::vector<const Node *> unwanted;
    for (const Refusal &refusal : refusals) {
        if (refusal.remedy == cutItOff && graph.find(refusal.node))
            unwanted.push_back(graph.find(refusal.node));
    }
    const Remedy advice = unwanted.empty() ? cutItOff : adviceToCutAfter(unwanted);
    for (Refusal &refusal : refusals)
        refusal.remedy = refusal.remedy == cutItOff ? advice : refusal.remedy;
}

} // namespace

bool lowerToOnnx(Graph &graph, PassContext &context)
{
    requireExpressibleControlFlow(graph);
    Graph lowered = graph.clone();
    constexpr Pass preparations[] = {{"drop control edges", dropControlEdges},
                                     {"drop unobserved writes", dropUnobservedWrites},
                                     {"lower GatherTree", lowerGatherTree}};
    runPasses(preparations, lowered, context);
    inferTypes(lowered);
    declareInputRanks(lowered, context.report.warnings);

    RegionLowering lowering(lowered, context.report);
    lowering.run();
    nameCut(graph, context.report.refusals);
    std::vector<Shape> outputShapes;
    for (const Value &output : lowered.root().results)
        outputShapes.push_back(output.type().shape);
    tidy(lowered, context.fold);
    lowering.builder().restoreRefinedShapes();
    for (size_t i = 0; const Value &output : lowered.root().results) {
        Shape &shape = output.node->outputs[output.index].shape;
        shape = meetShapes(shape, outputShapes[i++]).value_or(shape);
    }
    graph = lowered.clone();
    return true;
}

bool hasOnnxLowering(OpId op)
{
    const Role role = lookUpOp(op).role;
    // These are structured, frozen, restated or dropped before the rules are applied.
    constexpr std::string_view goFirst[] = {"GatherTree",       "Addons>GatherTree", "Assert",
                                            "PrintV2",          "ReadVariableOp",    "ResourceGather",
                                            "ResourceGatherNd", "TensorArrayCloseV3"};
    return role != Role::Plain || std::ranges::count(goFirst, op.name()) > 0 || Rules::instance().has(op.name())
           || hasComplexRule(op.name());
}

} // namespace switchyard
