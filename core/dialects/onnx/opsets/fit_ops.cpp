#include "core/dialects/onnx/opsets/fit_ops.h"

#include "core/analysis/infer_types.h"
#include "core/dialects/onnx/opsets/changes.h"
#include "core/dialects/onnx/opsets/signature_fit.h"
#include "core/dialects/onnx/signature_table.h"
#include "core/graph/refusal_text.h"
#include "core/graph/walk.h"
#include "core/passes/flatten/runtime.h"
#include "core/passes/simplify/graft.h"
#include "core/passes/simplify/simplify.h"
#include "core/support/context.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

using namespace opsets;

bool isOfOtherOpset(OpId op, int opset)
{
    return op.domain() == onnxDomain && op.version() != opset;
}

/// Whether no rule leads from the op to this opset, which leaves its expansion.
bool hasNoWayTo(OpId op, int opset)
{
    // ONNX has withdrawn the first GroupNormalization, whose scales meant something else.
    constexpr int firstSoundGroupNorm = 21;
    return isOfOtherOpset(op, opset)
           && (!findOnnxSignature(op) || !findOnnxSignature(onnxOp(op.name(), opset))
               || (op.name() == "GroupNormalization" && std::min(op.version(), opset) < firstSoundGroupNorm));
}

/// Takes a node one opset up or down. Returns whether its definition changes there.
bool crossOneOpset(Restatement &step, int opset)
{
    const OpId from = step.node.op;
    const bool goesUp = opset > from.version();
    const OpId to = onnxOp(from.name(), from.version() + (goesUp ? 1 : -1));
    const OnnxSignature *far = findOnnxSignature(to);
    step.node.op = to;
    if (far && far->since == findOnnxSignature(from)->since)
        return false;
    const Change *change = findChange(from.name(), std::max(from.version(), to.version()));
    if (!change)
        throw Error(far ? "its definition changed in a way that Switchyard cannot restate" : "the op is not there");
    if (const Change::Rule rule = goesUp ? change->up : change->down)
        rule(step);
    return true;
}

void restate(Restatement &step, int opset)
{
    if (!findOnnxSignature(step.node.op))
        throw Error("Switchyard does not know what the op means in the model's opset");
    bool hasChanged = false;
    while (step.node.op.version() != opset && !step.isReplaced())
        hasChanged = crossOneOpset(step, opset) || hasChanged;
    if (hasChanged && !step.isReplaced())
        fitToSignature(step);
}

/// One round. What it adds may still be of another opset.
bool restateNodes(Graph &graph, PassReport &report, int opset)
{
    const std::vector<Node *> nodes =
        filtered(nodesWithin(graph.root()), [opset](const Node *node) { return isOfOtherOpset(node->op, opset); });
    if (nodes.empty())
        return false;
    Graph analysed = graph.clone();
    const std::vector<NodeFacts> facts = analyzeValues(
        analysed, Evaluation::ForShapes, SizeOptions{.certainty = Certainty::ForRewriting, .believesNames = false});
    GraphEdit edit(graph);
    for (Node *node : nodes) {
        throwIfStopped();
        // Its expansion is for the next round, or has failed and said why.
        if (opOf(*node).expand && hasNoWayTo(node->op, opset))
            continue;
        try {
            Restatement step(*node, *analysed.find(node->id), knownInputsOf(*node, facts));
            restate(step, opset);
            std::vector<NodeId> added = step.commit(graph, edit, *node);
            if (!step.isReplaced() && added.empty())
                continue;
            if (!step.isReplaced())
                added.push_back(node->id);
            report.add({.kind = RewriteKind::Lowered,
                        .subject = node->name,
                        .summary = fmt::format("{} for opset {}", node->op.name(), opset),
                        .reason = "That opset defines the op in another way.",
                        .removed = step.isReplaced() ? std::vector{node->id} : std::vector<NodeId>(),
                        .added = std::move(added)});
        } catch (const Error &error) {
            report.refusals.push_back(refusalOf(*node, error));
        }
    }
    return edit.commit();
}

/// Adds the refusals of a trial, each for the node of `graph` that its own node was made from.
void addRefusals(const Graph &graph, const Graph &trial, const PassReport &trialReport, int opset, PassReport &report)
{
    std::map<NodeId, NodeId> madeFrom;
    for (const Rewrite &rewrite : trialReport.rewrites()) {
        const NodeId subject = rewrite.removed.empty() ? rewrite.added.back() : rewrite.removed[0];
        for (const NodeId id : rewrite.added)
            madeFrom.try_emplace(id, valueOr(madeFrom, subject, subject));
    }
    std::set<NodeId> refused;
    for (Refusal refusal : trialReport.refusals) {
        const Node *outermost = trial.find(refusal.node);
        while (!graph.find(outermost->id) && !madeFrom.contains(outermost->id))
            outermost = outermost->parent->owner;
        const Node *source = graph.find(valueOr(madeFrom, outermost->id, outermost->id));
        const bool isPart = source->id != refusal.node;
        const bool isForOpset = isOfOtherOpset(trial.find(refusal.node)->op, opset);
        const std::string what = isPart ? fmt::format("the {} that it is made of", refusal.op) : "it";
        refusal.cause =
            isForOpset ? fmt::format("opset {} cannot express {} ({})", opset, what, refusal.cause)
                       : fmt::format("the target lacks {}, and there is no formula for it ({})", what, refusal.cause);
        if (isForOpset && graph.opset >= oldestWrittenOpset && graph.opset <= lastCheckedOpset && graph.opset != opset)
            refusal.remedy += Remedy(refusal.remedy.empty() ? "The model can be written with {}." : " Or keep {}.",
                                     {Setting::Opset, {}, std::to_string(graph.opset)});
        if (refused.insert(source->id).second)
            report.refusals.push_back({source->id, source->name, source->op.name(), refusal.cause, refusal.remedy});
    }
}

/// ONNX Runtime 1.24 has not kept up with the newest versions of some ops, so raising the opset can cost a kernel.
void warnOfLostKernels(const Graph &graph, int oldOpset, Diagnostics &warnings)
{
    std::map<std::string, int> firstWithout = {
        {"Bernoulli", 22},        {"GlobalLpPool", 22},  {"LpNormalization", 22},
        {"MaxRoiPool", 22},       {"Multinomial", 22},   {"RandomNormal", 22},
        {"RandomNormalLike", 22}, {"RandomUniform", 22}, {"RandomUniformLike", 22},
        {"RoiAlign", 22},         {"Swish", 25}};
    for (const Node *node : nodesWithin(graph.root())) {
        const auto entry = firstWithout.extract(node->op.domain() == onnxDomain ? node->op.name() : "");
        if (entry && oldOpset < entry.mapped() && entry.mapped() <= graph.opset)
            warnings.push_back({.node = node->name,
                                .cause = fmt::format("ONNX Runtime 1.24 has no kernel for the {} of opset {}.",
                                                     node->op.name(), graph.opset),
                                .remedy = Remedy("For that runtime, write {}.",
                                                 {Setting::Opset, {}, std::to_string(entry.mapped() - 1)})});
    }
}

/// Lowering knows some shapes that inference does not find, so those are kept.
void inferKeepingShapes(Graph &graph)
{
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    const auto known = transformed(nodes, &Node::outputs);
    inferTypesAndSizes(graph);
    for (size_t i = 0; i < nodes.size(); ++i) {
        for (int index = 0; index < nodes[i]->outputCount(); ++index) {
            Shape &shape = nodes[i]->outputs[index].shape;
            shape = meetShapes(shape, known[i][index].shape).value_or(shape);
        }
    }
}

/// The graph's own, unless the runtime or an expansion needs another.
int opsetFor(const Graph &graph, const Runtime &runtime, bool expands)
{
    if (runtime.opset > 0)
        return runtime.opset;
    if (!expands && graph.opset >= runtime.oldestOpset && graph.opset <= runtime.newestOpset)
        return graph.opset;
    return std::clamp(graph.opset, oldestWrittenOpset, runtime.newestOpset);
}

} // namespace

bool fitOpsToRuntime(Graph &graph, PassContext &context)
{
    const Runtime &runtime = *context.runtime;
    const bool expands = std::ranges::any_of(nodesWithin(graph.root()), [&runtime](const Node *node) {
        return opOf(*node).expand && runtime.lacks(node->op);
    });
    const int opset = opsetFor(graph, runtime, expands);
    if (!expands && opset == graph.opset)
        return false;

    // Each node has its own version, so the trial may mix opsets. Expansions are written for the newest.
    Graph trial = graph.clone();
    trial.opset = lastCheckedOpset;
    PassContext trialContext;
    for (bool hasChanged = true; hasChanged;) {
        trialContext.report.refusals.clear();
        inlineExpansions(trial, trialContext, [&](OpId op) { return runtime.lacks(op) || hasNoWayTo(op, opset); });
        hasChanged = restateNodes(trial, trialContext.report, opset);
    }
    addRefusals(graph, trial, trialContext.report, opset, context.report);
    if (std::ranges::any_of(nodesWithin(trial.root()),
                            [opset](const Node *node) { return isOfOtherOpset(node->op, opset); }))
        return false;

    trial.opset = opset;
    if (runtime.name == Runtime().name)
        warnOfLostKernels(trial, graph.opset, context.report.warnings);
    graph = std::move(trial);
    for (Rewrite &rewrite : trialContext.report.rewrites())
        context.report.add(std::move(rewrite));
    dropDeadNodes(graph, context);
    inferKeepingShapes(graph);
    return true;
}

} // namespace switchyard
