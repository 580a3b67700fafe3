#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"

#include "core/analysis/effects.h"
#include "core/analysis/infer_types.h"
#include "core/dialects/tensorflow/lowering/complex_rules.h"
#include "core/dialects/tensorflow/lowering/input_ranks.h"
#include "core/dialects/tensorflow/lowering/prepare.h"
#include "core/dialects/tensorflow/lowering/region_lowering.h"
#include "core/dialects/tensorflow/lowering/shortcuts.h"
#include "core/dialects/tensorflow/passes/lower_gather_tree.h"
#include "core/ops/advice.h"
#include "core/ops/node_factory.h"
#include "core/passes/simplify/simplify.h"
#include "core/passes/simplify/unobserved_writes.h"
#include "core/support/text.h"

#include <fmt/core.h>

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
void tidy(Graph &graph, bool fold, const std::stop_token &stop)
{
    PassReport ignored;
    keepEffects(graph);
    simplify(graph, fold, ignored, stop);
    for (Node *node : nodesWithin(graph.root())) {
        node->attributes.erase(fitsMark);
        node->attributes.erase(layoutMark);
        if (!node->regions.empty() && node->outputs.empty())
            giveOutput(graph, *node);
    }
    inferTypes(graph, stop);
}

void nameCut(const Graph &graph, std::vector<Refusal> &refusals)
{
    std::vector<const Node *> unwanted;
    for (const Refusal &refusal : refusals) {
        if (refusal.remedy == cutItOff && graph.find(refusal.node))
            unwanted.push_back(graph.find(refusal.node));
    }
    const std::string advice = unwanted.empty() ? std::string(cutItOff) : adviceToCutAfter(unwanted);
    for (Refusal &refusal : refusals)
        refusal.remedy = refusal.remedy == cutItOff ? advice : refusal.remedy;
}

} // namespace

OnnxLowering lowerToOnnx(const Graph &graph, bool fold, const std::stop_token &stop)
{
    SWITCHYARD_ASSERT(graph.dialect == Dialect::TensorFlow);
    requireExpressibleControlFlow(graph);
    OnnxLowering result = {graph.clone()};
    Graph &lowered = result.graph;
    dropControlEdges(lowered, result.report, result.refusals);
    dropUnobservedWrites(lowered, result.report);
    lowerGatherTree(lowered, result.report);
    inferTypes(lowered, stop);
    declareInputRanks(lowered, result.report.warnings, stop);

    RegionLowering lowering(result, stop);
    lowering.run();
    nameCut(graph, result.refusals);
    std::vector<Shape> outputShapes;
    for (const Value &output : lowered.root().results)
        outputShapes.push_back(output.type().shape);
    tidy(lowered, fold, stop);
    lowering.builder().restoreRefinedShapes();
    for (size_t i = 0; const Value &output : lowered.root().results) {
        Shape &shape = output.node->outputs[output.index].shape;
        shape = bothShapes(shape, outputShapes[i++]).value_or(shape);
    }
    return {lowered.clone(), std::move(result.report), std::move(result.refusals)};
}

Diagnostic describeRefusals(const std::vector<Refusal> &refusals)
{
    std::map<std::pair<std::string, std::string>, std::vector<std::string>> nodesByCauseAndOp;
    std::vector<std::string> remedies;
    for (const Refusal &refusal : refusals) {
        nodesByCauseAndOp[{refusal.cause, refusal.op}].push_back(refusal.nodeName);
        if (!refusal.remedy.empty() && std::ranges::count(remedies, refusal.remedy) == 0)
            remedies.push_back(refusal.remedy);
    }
    Diagnostic message = {.cause = counted(std::ssize(refusals), "node") + " cannot be lowered to ONNX"};
    char separator = ':';
    for (const auto &[key, nodes] : nodesByCauseAndOp) {
        message.cause += fmt::format("{} {} {}, because {}", std::exchange(separator, ';'), key.second,
                                     quotedList(nodes, 2), key.first);
    }
    message.cause += '.';
    for (const std::string &remedy : remedies)
        message.remedy += remedy + ' ';
    message.remedy += "With --partial, convert keeps such ops in the domain 'tensorflow'.";
    return message;
}

bool hasOnnxLowering(OpId op)
{
    const Role role = lookUpOp(op).role;
    // These are structured, frozen, restated or dropped before the rules are applied.
    constexpr std::string_view goFirst[] = {"GatherTree",       "Addons>GatherTree", "Assert",
                                            "PrintV2",          "ReadVariableOp",    "ResourceGather",
                                            "ResourceGatherNd", "TensorArrayCloseV3"};
    return op.isTensorFlow()
           && (role != Role::Plain || std::ranges::count(goFirst, op.name()) > 0 || Rules::instance().has(op.name())
               || hasComplexRule(op.name()));
}

} // namespace switchyard
