#include "core/views/model_comparison.h"

#include "core/analysis/value_names.h"
#include "core/graph/walk.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <ranges>

namespace switchyard {
namespace {

/// What the readers found that is in neither graph.
void compareFiles(const ModelFile &first, const ModelFile &second, std::vector<GraphChange> &changes)
{
    const auto compare = [&changes](const char *label, std::vector<std::string> a, std::vector<std::string> b) {
        std::ranges::sort(a);
        std::ranges::sort(b);
        const auto textOf = [](const auto &list) { return list.empty() ? "none" : quotedList(list); };
        if (a != b)
            changes.push_back({.subject = "Model", .reasons = {{label, fromTo(textOf(a), textOf(b))}}});
    };
    const auto causesOf = [](const Faults &faults) {
        return transformed(faults, [](const Fault &fault) { return fault.diagnostic.cause; });
    };
    compare("signatures", first.signatures, second.signatures);
    compare("faults", causesOf(first.faults), causesOf(second.faults));
}

std::optional<size_t> findChange(const GraphDiff &diff, const Graph &graph, std::optional<NodeId> GraphChange::*side,
                                 const std::vector<const Node *> &partners, NodeId id)
{
    for (const Node *node = graph.find(id); node; node = node->parent->owner) {
        const auto found = std::ranges::find(diff.changes, std::optional(node->id), side);
        if (found != diff.changes.end())
            return found - diff.changes.begin();
        if (partners[node->id])
            break;
    }
    return std::nullopt;
}

DetailSection sectionOfChange(const ModelComparison &comparison, const GraphChange &change, std::string title)
{
    DetailSection section = {std::move(title)};
    if (change.kind != Change::Changed)
        section.rows.push_back(
            {.label = "only in", .text = change.kind == Change::Added ? comparison.secondName : comparison.firstName});
    for (const ChangeReason &reason : change.reasons)
        section.rows.push_back({.label = reason.label, .text = reason.text});
    return section;
}

} // namespace

std::optional<size_t> ModelComparison::changeOfFirst(NodeId node) const
{
    return findChange(diff, firstGraph(), &GraphChange::inFirst, diff.pairing.ofFirst, node);
}

std::optional<size_t> ModelComparison::changeOfSecond(NodeId node) const
{
    return findChange(diff, secondGraph(), &GraphChange::inSecond, diff.pairing.ofSecond, node);
}

std::optional<NodeId> ModelComparison::placeInOther(NodeId node, bool isOfFirst) const
{
    const Graph &graph = isOfFirst ? firstGraph() : secondGraph();
    const std::vector<const Node *> &partners = isOfFirst ? diff.pairing.ofFirst : diff.pairing.ofSecond;
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    std::vector<bool> isReached(graph.idLimit());
    isReached[node] = true;
    for (const Node *user : nodes) {
        if (std::ranges::none_of(user->inputs, [&](Value input) { return input && isReached[input.node->id]; }))
            continue;
        if (partners[user->id])
            return partners[user->id]->id;
        isReached[user->id] = true;
    }
    for (const Node *user : nodes | std::views::reverse) {
        if (!isReached[user->id])
            continue;
        for (const Value &input : user->inputs) {
            if (input && partners[input.node->id] && !constantOf(*input.node))
                return partners[input.node->id]->id;
            if (input)
                isReached[input.node->id] = true;
        }
    }
    const Node *owner = graph.find(node)->parent->owner;
    return owner && partners[owner->id] ? std::optional(partners[owner->id]->id) : std::nullopt;
}

std::shared_ptr<const ModelComparison> compareModels(const Conversion &first, const Conversion &second, Stage stage)
{
    const auto comparison =
        std::make_shared<ModelComparison>(ModelComparison{withStage(first, stage), withStage(second, stage), stage});
    std::tie(comparison->firstName, comparison->secondName) = namesOfSides(first.model->path, second.model->path);
    comparison->diff = diffGraphs(comparison->firstGraph(), comparison->secondGraph());
    compareFiles(first.model->file, second.model->file, comparison->diff.changes);
    return comparison;
}

std::pair<std::string, std::string> namesOfSides(const std::filesystem::path &first,
                                                 const std::filesystem::path &second)
{
    const auto nameOf = [](const std::filesystem::path &path) {
        return (path.has_filename() ? path : path.parent_path()).filename().string();
    };
    if (nameOf(first) == nameOf(second))
        return {"the first", "the second"};
    return {nameOf(first), nameOf(second)};
}

Details describeChange(const ModelComparison &comparison, size_t index)
{
    const GraphChange &change = comparison.diff.changes[index];
    return {.title = change.subject,
            .subtitle = change.node,
            .sections = {sectionOfChange(comparison, change, "Difference")}};
}

void addChangeSections(Details &details, const ModelComparison &comparison, const Node &node)
{
    // A weight may be a constant, or a variable that another node reads.
    std::vector<const Node *> weights;
    for (const Value &input : node.inputs) {
        const Node *source = input ? sourceOf(input).node : nullptr;
        if (source && meaningOf(*source) == Meaning::ReadVariable)
            source = sourceOf(source->inputs.at(0)).node;
        if (source && (roleOf(*source) == Role::Constant || roleOf(*source) == Role::Variable))
            weights.push_back(source);
    }
    std::vector<DetailSection> sections;
    for (const GraphChange &change : comparison.diff.changes) {
        const bool isOfWeight = std::ranges::count(weights, change.inSecond, &Node::id) > 0;
        if (change.inSecond == node.id) {
            const bool isOfNode = change.subject == titleOf(node);
            sections.insert(isOfNode ? sections.begin() : sections.end(),
                            sectionOfChange(comparison, change, isOfNode ? "Difference" : "Difference in the output"));
        } else if (isOfWeight) {
            std::vector<DetailRow> &rows =
                sections.emplace_back(sectionOfChange(comparison, change, "Difference in a weight")).rows;
            std::erase_if(rows, [](const DetailRow &row) { return row.label == "feeds"; });
            rows.insert(rows.begin(), {.label = "weight", .text = change.node, .link = change.inSecond});
        }
    }
    details.sections.insert(details.sections.begin(), sections.begin(), sections.end());
}

} // namespace switchyard
