#include "core/views/node_details.h"

#include "core/analysis/spelling.h"
#include "core/analysis/value_names.h"
#include "core/debug/array_rows.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/ops/signatures.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/pipeline/fitted_stage.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"
#include "core/views/file_facts.h"

namespace switchyard {
namespace {

constexpr size_t maxOps = 100;

void addSection(Details &details, std::string title, std::vector<DetailRow> rows, size_t maxRows = 40)
{
    if (rows.empty())
        return;
    if (const size_t count = rows.size(); count > maxRows) {
        rows.resize(maxRows - 1);
        rows.push_back({.text = "and " + std::to_string(count - rows.size()) + " more"});
    }
    details.sections.push_back({std::move(title), std::move(rows)});
}

/// The flow of a TensorArray is a scalar only in name. "" for any other value.
std::string describeArray(Value value)
{
    const Value array = arrayBehind(value);
    if (!array)
        return {};
    const ValueType &type = array.type();
    return type.elementDType == DType::Unknown ? "array" : "array of " + typeText(type.elementDType, type.elementShape);
}

std::string describeType(Value value)
{
    if (std::string array = describeArray(value); !array.empty())
        return array;
    const ValueType &type = value.type();
    std::string text = typeTextOf(value);
    if (type.elementDType != DType::Unknown)
        return text + " of " + typeText(type.elementDType, type.elementShape);
    return type.shape.rank() == 0 && !isHandle(type.dtype) ? text + " scalar" : text;
}

DetailRow nodeRow(const Node &node)
{
    return {.label = node.op.name(), .text = node.name, .link = node.id};
}

DetailRow valueRow(std::string label, Value value)
{
    if (!value)
        return {.label = std::move(label), .text = "left out"};
    DetailRow row{.label = std::move(label),
                  .text = value.node->isParameter() ? shortName(value) : value.name(),
                  .link = value.node->id,
                  .value = value};
    if (const Tensor *constant = constantOf(*value.node)) {
        row.tensor = *constant;
        row.note = summarize(*constant, 4);
    }
    return row;
}

/// The parameter that holds a loop's carried value `index`; null for another node, or if there is no such value.
Value loopVariable(const Node &node, int index)
{
    const LoopForm form = isLoop(node) ? loopForm(node) : LoopForm();
    return index >= 0 && index < form.carriedCount ? form.body->parameters[form.firstParameter + index]->output()
                                                   : Value();
}

std::vector<DetailRow> variableRows(const Node &node)
{
    std::vector<DetailRow> rows;
    while (const Value variable = loopVariable(node, static_cast<int>(rows.size())))
        rows.push_back({.text = shortName(variable),
                        .note = arrayBehind(variable) ? describeArray(variable)
                                                      : typeText(variable.type().dtype, variable.type().shape),
                        .link = variable.node->id,
                        .value = variable});
    return rows;
}

std::vector<DetailRow> tripRows(const Node &node, const Provenance &provenance)
{
    std::vector<DetailRow> rows;
    for (const UnrolledTrip &trip : node.trips) {
        const Node *loop = provenance.find(trip.loop);
        rows.push_back({.text = loop ? loop->name : "a loop",
                        .note = "iteration " + std::to_string(trip.iteration),
                        .link = loop ? std::optional(loop->id) : std::nullopt});
    }
    return rows;
}

std::vector<DetailRow> inputRows(const Node &node)
{
    std::vector<DetailRow> rows;
    for (int index = 0; index < std::ssize(node.inputs); ++index) {
        const bool selects = index == 0 && isConditional(roleOf(node));
        const Value variable = loopVariable(node, isLoop(node) ? index - loopForm(node).firstInput : -1);
        rows.push_back(valueRow(selects    ? "on"
                                : variable ? shortName(variable)
                                           : inputLabel(node, index),
                                node.inputs[index]));
    }
    for (const Node *control : node.controlInputs)
        rows.push_back({.label = "after", .text = control->name, .link = control->id});
    return rows;
}

std::vector<DetailRow> outputRows(const Node &node)
{
    std::vector<DetailRow> rows;
    for (int index = 0; index < node.outputCount(); ++index) {
        const bool named = index < std::ssize(node.outputNames) && !node.outputNames[index].empty();
        const Value variable = loopVariable(node, index);
        const std::string name = variable ? shortName(variable) : named ? shortName(node.output(index)) : "";
        const std::string argument = outputLabel(node, index);
        const bool hasArgument =
            node.regions.empty() && !isControlFlow(roleOf(node)) && argument != std::to_string(index);
        // An exporter names most values after their nodes, which would only repeat the subtitle.
        const bool tellsMore =
            !name.empty() && (node.name.empty() || !node.output(index).name().starts_with(node.name));
        rows.push_back({.label = name.empty() || hasArgument ? argument : name,
                        .text = (hasArgument && tellsMore ? name + " " : "") + describeType(node.output(index)),
                        .value = node.output(index)});
    }
    return rows;
}

std::vector<DetailRow> userRows(const Graph &graph, const Node &node)
{
    const auto isOurs = [&](const Value &value) { return value.node == &node; };
    std::vector<DetailRow> rows;
    for (const Node *user : nodesWithin(graph.root())) {
        const auto returnsIt = [&](const Region *region) { return std::ranges::any_of(region->results, isOurs); };
        if (std::ranges::any_of(user->inputs, isOurs) || std::ranges::count(user->controlInputs, &node) > 0
            || std::ranges::any_of(user->regions, returnsIt))
            rows.push_back(nodeRow(*user));
    }
    for (size_t index = 0; index < graph.outputNames.size(); ++index) {
        if (isOurs(graph.root().results[index]))
            rows.push_back({.label = "output", .text = graph.outputNames[index]});
    }
    return rows;
}

std::vector<DetailRow> attributeRows(const Node &node)
{
    std::vector<DetailRow> rows;
    if (std::string predicate = spellPredicate(node, 60); !predicate.empty())
        rows.push_back({.label = "tests", .text = std::move(predicate)});
    for (const auto &[name, attribute] : node.attributes) {
        if (name.starts_with("_switchyard") && name != savedValueAttribute)
            continue;
        const std::string label = name == savedValueAttribute ? "saved value" : name;
        if (const auto *tensor = std::get_if<Tensor>(&attribute))
            rows.push_back({.label = label, .note = summarize(*tensor, 4), .tensor = *tensor});
        else
            rows.push_back({.label = label, .text = shortened(printable(toString(attribute)), 200)});
    }
    if (!node.device.empty())
        rows.push_back({.label = "device", .text = node.device});
    return rows;
}

/// How many nodes there are of each control-flow op, and under "" in all.
std::map<std::string, int> countControlFlow(const Graph &graph)
{
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    std::map<std::string, int> counts{{"", static_cast<int>(nodes.size())}};
    for (const Node *node : nodes) {
        if (roleOf(*node) >= Role::Switch)
            ++counts[node->op.name()];
    }
    return counts;
}

std::vector<DetailRow> countRows(const Conversion &conversion)
{
    std::map<std::string, int> before = countControlFlow(conversion.before());
    std::map<std::string, int> after = countControlFlow(conversion.graph(resultStage(conversion)));
    std::vector<DetailRow> rows;
    const auto add = [&](const std::string &op, int was, int is) {
        rows.push_back(
            {.text = op.empty() ? "All nodes" : op, .note = std::to_string(was) + " → " + std::to_string(is)});
    };
    for (const auto &[op, count] : before)
        add(op, count, after.contains(op) ? after[op] : 0);
    for (const auto &[op, count] : after) {
        if (!before.contains(op))
            add(op, 0, count);
    }
    return rows;
}

std::vector<DetailRow> nodeRows(const Conversion &conversion, std::span<const NodeId> ids, Stage preferred)
{
    std::vector<DetailRow> rows;
    for (const NodeId id : ids) {
        if (const Node *node = findInStages(conversion, id, preferred).first)
            rows.push_back(nodeRow(*node));
    }
    return rows;
}

} // namespace

Details describeModel(const Conversion &conversion)
{
    Details details{.title = conversion.model->path.filename().string(), .subtitle = conversion.model->file.format};
    const Stage result = resultStage(conversion);
    addSection(details, "Model", modelRows(conversion));
    addSection(details, "Before → " + std::string(stageName(result)), countRows(conversion));

    const Graph &graph = conversion.graph(result);
    std::vector<DetailRow> outputs;
    for (size_t index = 0; index < graph.outputNames.size(); ++index) {
        const Value value = graph.root().results[index];
        outputs.push_back(
            {.text = graph.outputNames[index], .note = typeTextOf(value), .link = value.node->id, .value = value});
    }
    addSection(details, "Outputs", std::move(outputs));
    addSection(details, "Ops in the file", opRows(conversion), maxOps);
    return details;
}

Details describeNode(const Conversion &conversion, Stage stage, const Node &node, const Provenance &provenance)
{
    Details details{.title = node.op.name(), .subtitle = node.name, .changes = provenance.explain(node.id)};
    addSection(details, "Unrolled from", tripRows(node, provenance));
    addSection(details, "Loop variables", variableRows(node));
    addSection(details, "Inputs", inputRows(node));
    addSection(details, "Outputs", outputRows(node));
    addSection(details, "Used by", userRows(conversion.graph(stage), node));
    addSection(details, "Attributes", attributeRows(node));
    addSection(details, "Source", sourceRows(conversion, node));
    std::ranges::move(weightSections(node), std::back_inserter(details.sections));
    addSection(details, "Metadata", metadataRows(conversion, node));
    return details;
}

Details describeRewrite(const Conversion &conversion, const Rewrite &rewrite)
{
    Details details{.title = std::string(rewriteTitle(rewrite.kind)),
                    .subtitle = rewrite.subject,
                    .changes = {{.text = rewrite.reason}}};
    addSection(details, "Now", nodeRows(conversion, rewrite.added, Stage::After));
    addSection(details, "Removed", nodeRows(conversion, rewrite.removed, Stage::Before));
    addSection(details, "Moved", nodeRows(conversion, rewrite.moved, Stage::After));
    return details;
}

std::vector<NodeId> nodesOfRewrite(const Conversion &conversion, const Provenance &provenance, const Rewrite &rewrite,
                                   Stage stage)
{
    const Graph &graph = conversion.graph(stage);
    std::vector<NodeId> nodes;
    for (const std::vector<NodeId> *ids : {&rewrite.removed, &rewrite.added}) {
        if (nodes.empty())
            std::ranges::copy_if(*ids, std::back_inserter(nodes), [&](NodeId id) { return graph.find(id); });
    }
    if (nodes.empty()) {
        for (const NodeId id : rewrite.added)
            std::ranges::copy(provenance.counterparts(id, stage), std::back_inserter(nodes));
    }
    return nodes;
}

std::pair<const Node *, Stage> findInStages(const Conversion &conversion, NodeId node, Stage preferred)
{
    std::pair<const Node *, Stage> last{nullptr, preferred};
    for (const auto &[stage, graph] : conversion.stages) {
        if (const Node *found = graph->find(node)) {
            last = {found, stage};
            if (stage == preferred)
                break;
        }
    }
    return last;
}

const Node *findNodeNamed(const Graph &graph, std::string_view name)
{
    for (const Node *node : nodesAndParametersWithin(graph.root())) {
        if (node->name == name || (!name.empty() && std::ranges::count(node->outputNames, name) > 0))
            return node;
    }
    return nullptr;
}

} // namespace switchyard
