#include "core/views/pictures.h"

#include "core/compare/graph_diff.h"
#include "core/diagram/fault_marks.h"
#include "core/diagram/svg_writer.h"
#include "core/graph/walk.h"
#include "core/pipeline/full_names.h"
#include "core/pipeline/provenance.h"
#include "core/pipeline/report.h"
#include "core/support/context.h"
#include "core/support/failure.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <ranges>

namespace switchyard {
namespace {

/// Returns how many nodes it faded.
int fadeRemoved(const std::shared_ptr<const Conversion> &conversion, const std::vector<Node *> &nodes,
                std::vector<bool> &faded)
{
    const Provenance provenance(conversion);
    faded.assign(conversion->before().idLimit(), false);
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
        faded[node->id] = went;
        count += went;
        for (const Value &input : node->inputs) {
            if (input)
                (went ? feedsWhatWent : feedsWhatStays)[input.node->id] = true;
        }
    }
    return count;
}

} // namespace

StagePicture drawStage(const std::shared_ptr<const Conversion> &conversion, Stage stage, diagram::ViewState view)
{
    return StageDrawer(conversion, stage).draw(std::move(view));
}

StageDrawer::StageDrawer(std::shared_ptr<const Conversion> conversion, Stage stage, Comparison comparison)
    : m_conversion(std::move(conversion)), m_stage(stage), m_comparison(std::move(comparison))
{
}

void StageDrawer::survey()
{
    const Graph &graph = m_conversion->graph(m_stage);
    const GraphDiff *diff = m_comparison.diff.get();
    if (diff)
        m_changes = m_comparison.otherIsEarlier ? diff->marks.second : diff->marks.first;
    else if (const Graph *other = m_comparison.other.get())
        m_changes = m_comparison.otherIsEarlier ? findChanges(*other, graph).second : findChanges(graph, *other).first;
    const std::vector<Node *> nodes = nodesWithin(graph.root());
    std::string subtitle = countsText(nodes, {Role::Switch, Role::Merge, Role::Loop, Role::If, Role::Case});
    if (const size_t refused = m_conversion->reportOf(m_stage).refusals.size(); refused > 0)
        subtitle += ", " + std::to_string(refused) + (m_stage == Stage::Fitted ? " refused" : " not lowered");
    if (const Faults &faults = m_conversion->faults(); !faults.empty()) {
        subtitle += ", " + counted(std::ssize(faults), "fault");
    } else if (m_stage == Stage::Before && m_conversion->stages.contains(Stage::After)) {
        if (const int removed = fadeRemoved(m_conversion, nodes, m_faded); removed > 0)
            subtitle += ", " + std::to_string(removed) + " removed";
    }
    m_subtitle = diff ? diff->summary() : m_comparison.other ? countChanges(m_changes) : subtitle;
}

StagePicture StageDrawer::draw(diagram::ViewState view)
{
    const std::lock_guard lock(m_turn);
    throwIfStopped();
    if (m_subtitle.empty())
        survey();
    view.groupsAlways = !diagram::isSmall(m_conversion->before().root());
    if (!m_faded.empty())
        view.faded = m_faded;
    if (m_comparison.other)
        view.changes = m_changes;
    const Faults &faults = m_conversion->faults();
    diagram::DisplayList picture = diagram::drawGraph(m_conversion->graph(m_stage), view, m_memory);
    diagram::markFaults(picture, faults);
    const bool keepsBoxes = view.flat && std::ranges::any_of(picture.hierarchy->boxes, &diagram::Box::isGroup);
    return {std::string(faults.empty() ? definitionOf(m_stage).title : "As read"),
            keepsBoxes ? m_subtitle + ", too large to draw flat" : m_subtitle, std::move(picture)};
}

std::string toSvg(std::span<const StagePicture> pictures, diagram::Theme theme)
{
    const auto paneOf = [](const StagePicture &drawn) {
        return diagram::Pane{drawn.title, drawn.subtitle, &drawn.picture};
    };
    return diagram::toSvg(transformed(pictures, paneOf), theme);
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
        names = transformed(matches, [](const Region *found) { return regionPath(*found); });
        throw Error("Several regions are called " + quoted + ".", "Give a whole path: " + quotedList(names) + ".");
    }
    if (const std::string full = fullRegionName(graph, std::string(path)); full != path)
        return findRegion(graph, full);
    const std::string nearest = nearestName(path, names);
    throw Error("There is no region " + quoted + ".", names.empty()     ? "This stage has no regions."
                                                      : nearest.empty() ? "The regions are " + quotedList(names) + "."
                                                                        : "Did you mean '" + nearest + "'?");
}

std::string drawModelSvg(const std::shared_ptr<const Conversion> &conversion, const ModelSvgOptions &options)
{
    const Stage last = options.stages.back();
    diagram::ViewState view{.levels = options.levels, .flat = options.flat};
    if (!options.region.empty())
        view.root =
            namingFile(conversion->model->path, [&] { return findRegion(conversion->graph(last), options.region); });
    const Graph &converted = conversion->graph(last == Stage::Before ? Stage::After : last);
    const Changes changes = options.marksChanges ? findChanges(conversion->before(), converted) : Changes{};
    std::vector<StagePicture> pictures;
    // The stages of an invalid model are all the same.
    for (const Stage stage : conversion->faults().empty() ? options.stages : std::vector{last}) {
        view.changes = stage == Stage::Before ? changes.first : changes.second;
        pictures.push_back(drawStage(conversion, stage, view));
    }
    diagram::appendFaultList(pictures.back().picture, conversion->faults());
    if (view.root)
        pictures.back().subtitle = options.region;
    return toSvg(pictures, options.theme);
}

} // namespace switchyard
