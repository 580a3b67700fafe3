#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"

#include "core/analysis/effects.h"
#include "core/analysis/infer_types.h"
#include "core/dialects/tensorflow/lowering/input_ranks.h"
#include "core/dialects/tensorflow/lowering/list_plan.h"
#include "core/dialects/tensorflow/lowering/restatement.h"
#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/dialects/tensorflow/passes/tensorflow_passes.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/passes/flatten/unnamed_control_flow.h"
#include "core/passes/simplify/prune.h"
#include "core/passes/simplify/unobserved_writes.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

using namespace lowering;

/// What protobuf's readers accept. It also bounds the recursion of the lowering.
constexpr int maxNestingWritten = 30;

void warnOfDropped(const std::vector<std::string> &names, std::string_view op, std::string_view effect,
                   Diagnostics &warnings)
{
    if (!names.empty())
        warnings.push_back({.cause = fmt::format("ONNX has no {}, so {} dropped: {}. {}", op,
                                                 names.size() == 1 ? "one is" : fmt::format("{} are", names.size()),
                                                 quotedList(names, 3), effect)});
}

void keepOnlyLastingEffects(Graph &graph, Diagnostics &warnings)
{
    const Effects effects(graph);
    for (Region *region : regionsWithin(graph.root()))
        region->controlResults.clear();
    std::vector<std::string> asserts;
    std::vector<std::string> prints;
    std::vector<bool> isKept(graph.idLimit());
    for (Node *node : nodesWithin(graph.root())) {
        node->controlInputs.clear();
        if (isOneOf(*node, {"Assert", "Print", "PrintV2"})) {
            (node->op.name() == "Assert" ? asserts : prints).push_back(node->name);
        } else if (effects.has(*node, Effects::Acts) && !isControlFlow(roleOf(*node))) {
            for (Node *kept = node; kept && !isKept[kept->id]; kept = kept->parent->owner) {
                isKept[kept->id] = true;
                kept->parent->controlResults.push_back(kept);
            }
        }
    }
    warnOfDropped(asserts, "Assert", "The model will not reject what the original did.", warnings);
    warnOfDropped(prints, "Print", "The model will print nothing.", warnings);
}

/// Throws Error if the graph has dataflow control flow, or nests deeper than an ONNX file can.
void requireExpressibleControlFlow(const Graph &graph)
{
    std::unordered_map<const Region *, int> depths;
    for (const Region *region : regionsWithin(graph.root())) {
        const int depth = depths[region] = region->owner ? depths[region->enclosing()] + 1 : 0;
        if (depth > maxNestingWritten)
            throw Error(
                {.node = region->owner->name,
                 .cause = fmt::format("Control flow is nested more than {} deep here, and no ONNX runtime "
                                      "reads that.",
                                      maxNestingWritten),
                 .remedy = Remedy("Pin inputs with {} so that some of it folds, or write a GraphDef.", Setting::Pin)});
        for (const Node *node : region->nodes) {
            if (isDataflowControl(roleOf(*node)))
                throw Error(
                    {.node = node->name,
                     .cause =
                         fmt::format("This {} could not be structured, and ONNX has nothing like it.", node->op.name()),
                     .remedy = Remedy("The warnings say why. With {}, a GraphDef can hold it.", Setting::Partial)});
        }
    }
}

/// ONNX has no control edges. Removes them, with Asserts, Prints and all that only those need, and warns of it. Other
/// effects stay, as control results.
bool dropControlEdges(Graph &graph, PassContext &context)
{
    // These writes to TensorArrays reach a reader by a control edge, and not by their flow.
    std::vector<std::pair<const Node *, const Node *>> looseWrites;
    for (const Uses uses(graph); const Node *node : nodesWithin(graph.root())) {
        const ListOp *listOp = listOpOf(*node);
        if (listOp && listOp->name.starts_with("TensorArray") && listOp->writes != ListOp::Nothing
            && uses.of(node->output()).empty())
            looseWrites.emplace_back(node, node->inputs[0].node);
    }
    keepOnlyLastingEffects(graph, context.report.warnings);
    context.report.addSweep(RewriteKind::DroppedDead, "Only control edges led to them, and ONNX has none.",
                            prune(graph));
    for (const auto &[write, array] : looseWrites) {
        if (array->parent)
            context.report.refusals.push_back({write->id, write->name, write->op.name(),
                                               "only a control edge orders this write",
                                               "Read from the TensorArray that write() returns."});
    }
    return true;
}

void markUnnamedControlFlow(Graph &lowered, const Graph &source)
{
    std::set<std::string> names;
    for (const Node *node : nodesWithin(source.root())) {
        if (isControlFlow(roleOf(*node)))
            names.insert(node->name);
    }
    for (Node *node : nodesWithin(lowered.root())) {
        if (isControlFlow(roleOf(*node)) && !names.contains(node->name))
            node->attributes.set(unnamedAttribute, true);
    }
}

} // namespace

bool lowerToOnnx(Graph &graph, PassContext &context)
{
    requireExpressibleControlFlow(graph);
    Graph lowered = graph.clone();
    constexpr Pass preparations[] = {{"restate tables", restateTables},
                                     {"restate ragged variants", restateRaggedVariants},
                                     {"drop control edges", dropControlEdges},
                                     {"drop unobserved writes", dropUnobservedWrites},
                                     {"lower GatherTree", lowerGatherTree}};
    runPasses(preparations, lowered, context);
    inferTypes(lowered);
    declareInputRanks(lowered, context.report.warnings);

    lowerRegions(lowered, graph, context);
    markUnnamedControlFlow(lowered, graph);
    graph = lowered.clone();
    return true;
}

bool hasOnnxLowering(OpId op)
{
    const Role role = lookUpOp(op).role;
    // These are structured, frozen, fused, restated or dropped before the rules are applied.
    constexpr std::string_view goFirst[] = {"GatherTree",
                                            "Addons>GatherTree",
                                            "Assert",
                                            "PrintV2",
                                            "ReadVariableOp",
                                            "ResourceGather",
                                            "ResourceGatherNd",
                                            "TensorArrayCloseV3",
                                            "CudnnRNN",
                                            "CudnnRNNV2",
                                            "CudnnRNNV3",
                                            "HashTable",
                                            "HashTableV2",
                                            "AnonymousHashTable",
                                            "LookupTableFind",
                                            "LookupTableFindV2",
                                            "LookupTableSize",
                                            "LookupTableSizeV2",
                                            "RaggedTensorToVariant",
                                            "RaggedTensorFromVariant"};
    return role != Role::Plain || std::ranges::count(goFirst, op.name()) > 0 || Rules::instance().has(op.name())
           || lookUpOp(op).expand || hasComplexRule(op);
}

} // namespace switchyard
