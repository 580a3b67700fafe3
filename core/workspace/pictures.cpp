#include "core/workspace/pictures.h"

#include "core/diagram/draw_graph.h"
#include "core/diagram/svg_writer.h"
#include "core/graph/walk.h"
#include "core/support/text.h"
#include "core/workspace/provenance.h"

#include <cctype>
#include <ranges>

namespace switchyard {
namespace {

/// "41 nodes, 3 Switch, 1 Merge".
std::string describe(const std::vector<Node *> &nodes)
{
    constexpr std::pair<Role, std::string_view> countedRoles[] = {
        {Role::Switch, "Switch"}, {Role::Merge, "Merge"}, {Role::While, "While"}, {Role::Loop, "Loop"},
        {Role::Scan, "Scan"},     {Role::If, "If"},       {Role::Case, "Case"},
    };
    std::string text = counted(std::ssize(nodes), "node");
    for (const auto &[role, name] : countedRoles) {
        const auto count = std::ranges::count(nodes, role, [](const Node *node) { return roleOf(*node); });
        if (count > 0)
            text += ", " + counted(count, name, name);
    }
    return text;
}

/// Returns how many nodes it faded.
int fadeRemoved(const std::shared_ptr<const Conversion> &conversion, const std::vector<Node *> &nodes,
                std::vector<bool> &faded)
{
    const Provenance provenance(conversion);
    faded.resize(std::max(faded.size(), conversion->before().idLimit()));
    std::vector<bool> feedsWhatStays(faded.size());
    std::vector<bool> feedsWhatWent(faded.size());
    for (const Value &output : conversion->before().root().results)
        feedsWhatStays[output.node->id] = true;
    int count = 0;
    for (const Node *node : nodes | std::views::reverse) {
        // Fading an Identity between two nodes that stay would only break the picture apart.
        const bool bridges = roleOf(*node) == Role::Identity && feedsWhatStays[node->id];
        // A folded predicate was replaced by a constant, but that went too.
        const bool needless = feedsWhatWent[node->id] && !feedsWhatStays[node->id] && roleOf(*node) != Role::Input;
        const Fate fate = provenance.fate(node->id);
        const bool went = (fate == Fate::Removed && !bridges) || (fate == Fate::Replaced && needless);
        faded[node->id] = faded[node->id] || went;
        count += went;
        for (const Value &input : node->inputs) {
            if (input)
                (went ? feedsWhatWent : feedsWhatStays)[input.node->id] = true;
        }
    }
    return count;
}

} // namespace

StagePicture drawStage(const std::shared_ptr<const Conversion> &conversion, Stage stage, diagram::ViewState view,
                       const std::stop_token &stop)
{
    const Graph &graph = conversion->graph(stage);
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    StagePicture drawn{.title = std::string(stageName(stage)), .subtitle = describe(nodes)};
    drawn.title[0] = static_cast<char>(std::toupper(drawn.title[0]));
    if (stage == Stage::Onnx) {
        drawn.title = "ONNX";
        if (!conversion->refusals.empty())
            drawn.subtitle += ", " + std::to_string(conversion->refusals.size()) + " not lowered";
    }
    if (stage == Stage::Before && conversion->stages.contains(Stage::After)) {
        if (const int removed = fadeRemoved(conversion, nodes, view.faded); removed > 0)
            drawn.subtitle += ", " + std::to_string(removed) + " removed (faded)";
    }
    drawn.picture = diagram::drawGraph(graph, view, stop);
    return drawn;
}

std::string toSvg(std::span<const StagePicture> pictures, diagram::Theme theme)
{
    std::vector<diagram::Pane> panes;
    for (const StagePicture &drawn : pictures)
        panes.push_back({drawn.title, drawn.subtitle, &drawn.picture});
    return diagram::toSvg(panes, theme);
}

diagram::RegionId findRegion(const Graph &graph, std::string_view path)
{
    const auto nameOf = [](const Region &region) { return region.owner->name + ":" + region.label(); };
    std::vector<std::string> names;
    std::vector<const Region *> matches;
    for (const Region *region : regionsWithin(graph.root())) {
        if (!region->owner)
            continue;
        names.push_back(nameOf(*region));
        const Node &owner = *region->owner;
        const bool isMain = region == owner.regions.back() && !isConditional(roleOf(owner));
        if (path.ends_with(names.back()) && regionPath(*region) == path)
            return {owner.id, region->index()};
        if (names.back() == path || (isMain && owner.name == path))
            matches.push_back(region);
    }
    if (matches.size() == 1)
        return {matches[0]->owner->id, matches[0]->index()};

    const std::string quoted = "'" + std::string(path) + "'";
    if (!matches.empty()) {
        names.clear();
        std::ranges::transform(matches, std::back_inserter(names),
                               [](const Region *found) { return regionPath(*found); });
        throw Error("Several regions are called " + quoted + ".", "Give a whole path: " + quotedList(names) + ".");
    }
    const std::string nearest = nearestName(path, names);
    throw Error("There is no region " + quoted + ".", names.empty()     ? "This stage has no regions."
                                                      : nearest.empty() ? "The regions are " + quotedList(names) + "."
                                                                        : "Did you mean '" + nearest + "'?");
}

} // namespace switchyard
