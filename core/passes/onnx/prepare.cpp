#include "core/passes/onnx/prepare.h"

#include "core/formats/model_file.h"
#include "core/ops/control_flow.h"
#include "core/passes/effects.h"
#include "core/passes/onnx/list_plan.h"
#include "core/passes/prune.h"
#include "core/support/text.h"

#include <fmt/core.h>

#include <unordered_set>

namespace switchyard::lowering {
namespace {

/// What protobuf's readers accept. It also bounds the recursion of the lowering.
constexpr int deepestNesting = 30;

bool isOneOf(const Node &node, std::initializer_list<std::string_view> names)
{
    return node.op.isTensorFlow() && std::ranges::count(names, node.op.name()) > 0;
}

Values valuesThatMustBeScalars(const Graph &graph)
{
    Values values;
    for (const Node *node : nodesWithin(graph.root())) {
        const ListOp *listOp = listOpOf(*node);
        if (isConditional(roleOf(*node)) || isOneOf(*node, {"Range"}))
            values.insert(values.end(), node->inputs.begin(), node->inputs.end());
        else if (roleOf(*node) == Role::While)
            values.push_back(node->regions[0]->results[0]);
        else if (listOp && listOp->size != ListOp::none)
            values.push_back(node->inputs[listOp->size]);
    }
    return values;
}

/// The nodes of unknown rank that those values are computed from, element by element.
std::unordered_set<const Node *> nodesThatMustBeScalars(const Graph &graph)
{
    std::unordered_set<const Node *> nodes;
    for (Values pending = valuesThatMustBeScalars(graph); !pending.empty();) {
        const Value value = pending.back();
        const Node &node = *value.node;
        pending.pop_back();
        if (value.type().shape.hasRank() || !nodes.insert(&node).second)
            continue;
        if (node.isParameter() && roleOf(*node.parent->owner) == Role::While) {
            pending.push_back(node.parent->owner->inputs[parameterIndex(node)]);
        } else if (isOneOf(node, {"Identity",     "Cast",     "Less",     "LessEqual",  "Greater",
                                  "GreaterEqual", "Equal",    "NotEqual", "LogicalAnd", "LogicalOr",
                                  "LogicalNot",   "Add",      "AddV2",    "Sub",        "Mul",
                                  "FloorDiv",     "FloorMod", "Minimum",  "Maximum",    "PlaceholderWithDefault"})) {
            pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
        }
    }
    return nodes;
}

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
        } else if (effects.has(*node, Effects::Acts) && opOf(*node).category != Category::Control) {
            for (Node *kept = node; kept && !isKept[kept->id]; kept = kept->parent->owner) {
                isKept[kept->id] = true;
                kept->parent->controlResults.push_back(kept);
            }
        }
    }
    warnOfDropped(asserts, "Assert", "The model will not reject what TensorFlow's did.", warnings);
    warnOfDropped(prints, "Print", "The model will print nothing.", warnings);
}

/// The writes to TensorArrays that reach a reader by a control edge, and not by their flow.
std::vector<std::pair<const Node *, const Node *>> looseWritesAndArrays(const Graph &graph)
{
    const Uses uses(graph);
    std::vector<std::pair<const Node *, const Node *>> writes;
    for (const Node *node : nodesWithin(graph.root())) {
        const ListOp *listOp = listOpOf(*node);
        if (listOp && listOp->name.starts_with("TensorArray") && listOp->writes != ListOp::Nothing
            && uses.of(node->output()).empty())
            writes.emplace_back(node, node->inputs[0].node);
    }
    return writes;
}

} // namespace

void requireExpressibleControlFlow(const Graph &graph)
{
    std::unordered_map<const Region *, int> depths;
    for (const Region *region : regionsWithin(graph.root())) {
        const int depth = depths[region] = region->owner ? depths[region->enclosing()] + 1 : 0;
        if (depth > deepestNesting)
            throw Error({.node = region->owner->name,
                         .cause = fmt::format("Control flow is nested more than {} deep here, and no ONNX runtime "
                                              "reads that.",
                                              deepestNesting),
                         .remedy = "Pin inputs with --set so that some of it folds, or write a GraphDef."});
        for (const Node *node : region->nodes) {
            if (isDataflowControl(roleOf(*node)))
                throw Error({.node = node->name,
                             .cause = fmt::format("This {} could not be structured, and ONNX has nothing like it.",
                                                  node->op.name()),
                             .remedy = "The warnings say why. With --partial, a GraphDef can hold it."});
        }
    }
}

void declareScalarInputs(Graph &graph, Diagnostics &warnings)
{
    const std::unordered_set<const Node *> scalars = nodesThatMustBeScalars(graph);
    for (const GraphInput &input : graph.inputs) {
        Node &node = *input.node;
        const bool hasScalarDefault = !node.inputs.empty() && node.inputs[0].type().shape.rank() == 0;
        if (node.outputs[0].shape.hasRank()
            || (!scalars.contains(&node) && !hasScalarDefault && !node.attributeOr(legacyScalarAttribute, false)))
            continue;
        node.attributes.set("shape", Shape::scalar());
        warnings.push_back({.node = input.name,
                            .cause = "This input has no rank, which ONNX needs, so it is declared a scalar.",
                            .remedy = fmt::format("If it is none, give its shape, as in --shape {}=?,3.", input.name)});
    }
}

void dropControlEdges(Graph &graph, PassReport &report, std::vector<Refusal> &refusals)
{
    const auto looseWrites = looseWritesAndArrays(graph);
    keepOnlyLastingEffects(graph, report.warnings);
    if (std::vector<NodeId> removed = prune(graph); !removed.empty())
        report.rewrites.push_back({.kind = RewriteKind::DroppedDead,
                                   .summary = counted(std::ssize(removed), "node"),
                                   .reason = "Only control edges led to them, and ONNX has none.",
                                   .removed = std::move(removed)});
    for (const auto &[write, array] : looseWrites) {
        if (array->parent)
            refusals.push_back({write->id, write->name, write->op.name(), "only a control edge orders this write",
                                "Read from the TensorArray that write() returns."});
    }
}

} // namespace switchyard::lowering
