#include "core/diagram/scene.h"

#include "core/analysis/value_names.h"
#include "core/diagram/captions.h"
#include "core/graph/walk.h"
#include "core/support/ranges.h"

#include <map>
#include <set>

namespace switchyard::diagram {
namespace {

/// More edges than this between two items are drawn as one.
constexpr size_t maxParallel = 3;
/// A value with more consumers on show than this is a hub.
constexpr size_t maxConsumers = 8;
/// With more values than this across its border, a box is crowded.
constexpr size_t maxCrossings = 40;
constexpr size_t maxChips = 4;
constexpr int maxPlainControl = 6;
/// Looking for implied control edges is quadratic.
constexpr size_t maxLinksToSearch = 4000;

void eraseDropped(Scene &scene)
{
    std::erase_if(scene.links, [](const Link &link) { return link.from == noItem; });
}

void bundle(Scene &scene)
{
    std::map<std::pair<int, int>, std::vector<Link>> between;
    for (const Link &link : scene.links)
        between[{link.from, link.to}].push_back(link);
    scene.links.clear();
    for (auto &[ends, links] : between) {
        // Beside a data edge, or another control edge, a control edge says nothing new.
        if (std::ranges::all_of(links, &Link::isControl))
            links.resize(1);
        else
            std::erase_if(links, [](const Link &link) { return link.isControl(); });
        if (links.size() > maxParallel || scene.items[ends.first].isClosed() || scene.items[ends.second].isClosed()) {
            links[0].count = static_cast<int>(links.size());
            links.resize(1);
        }
        scene.links.insert(scene.links.end(), links.begin(), links.end());
    }
}

bool hasDetour(const Link &link, const std::vector<std::vector<const Link *>> &leaving)
{
    std::vector<bool> reached(leaving.size());
    for (std::vector<int> pending = {link.from}; !pending.empty() && !reached[link.to];) {
        for (const Link *step : leaving[takeLast(pending)]) {
            if (step != &link && step->from != noItem && !reached[step->to]) {
                reached[step->to] = true;
                pending.push_back(step->to);
            }
        }
    }
    return reached[link.to];
}

/// Where there are many control edges, leaves out each one whose order a longer path shows too.
void dropImpliedControl(Scene &scene)
{
    if (scene.links.size() > maxLinksToSearch
        || std::ranges::count_if(scene.links, &Link::isControl) <= maxPlainControl)
        return;
    std::vector<std::vector<const Link *>> leaving(scene.items.size());
    for (const Link &link : scene.links) {
        if (!link.closesLoop())
            leaving[link.from].push_back(&link);
    }
    for (Link &link : scene.links) {
        if (link.isControl() && hasDetour(link, leaving))
            link.from = noItem;
    }
    eraseDropped(scene);
}

std::string tagText(const Link &link)
{
    const Value value{link.value.node, std::max(link.value.index, 0)};
    const std::string name = value.node->outputs.empty() ? pillFace(value.node->name).title : shortName(value);
    return link.count > 1 ? name + " +" + std::to_string(link.count - 1) : name;
}

int addTag(Scene &scene, const Link &link, int beside)
{
    const Item &neighbour = scene.items[beside];
    return scene.add({.face = {.style = FaceStyle::Tag, .title = tagText(link)},
                      .value = link.value,
                      .region = neighbour.region,
                      .faded = link.faded},
                     neighbour.parent);
}

/// A capture's pill names the value already, and a closed box has room for its tag inside.
void tagConsumer(Scene &scene, Link &link)
{
    Item &consumer = scene.items[link.to];
    if (consumer.isCapture) {
        link.from = noItem;
    } else if (consumer.face.style == FaceStyle::Stack && consumer.face.chips.size() < maxChips && !link.isControl()) {
        consumer.face.chips.push_back({tagText(link), Color::Card});
        link.from = noItem;
    } else {
        link.from = addTag(scene, link, link.to);
    }
}

bool endsAtBorder(const Scene &scene, const Link &link)
{
    const auto [from, to] = scene.siblingsOf(link);
    return from == to;
}

void tagHubs(Scene &scene)
{
    std::map<std::pair<int, uint64_t>, std::vector<size_t>> consumers;
    for (size_t i = 0; i < scene.links.size(); ++i) {
        if (const Link &link = scene.links[i]; link.count == 1 && !endsAtBorder(scene, link))
            consumers[{link.from, keyOf(link.value)}].push_back(i);
    }
    for (const auto &[source, links] : consumers) {
        if (links.size() <= maxConsumers)
            continue;
        if (Link naming = scene.links[links[0]]; scene.items[naming.from].face.style != FaceStyle::Pill) {
            naming.faded = scene.items[naming.from].faded;
            naming.to = addTag(scene, naming, naming.from);
            scene.links.push_back(naming);
        }
        for (const size_t index : links)
            tagConsumer(scene, scene.links[index]);
    }
    eraseDropped(scene);
}

/// The open items whose borders a link crosses.
std::vector<int> crossedBy(const Scene &scene, const Link &link)
{
    const auto [from, to] = scene.siblingsOf(link);
    std::vector<int> crossed;
    for (auto [item, outermost] : {std::pair(link.from, from), std::pair(link.to, to)}) {
        while (item != outermost && from != to)
            crossed.push_back(item = scene.items[item].parent);
    }
    return crossed;
}

/// Where too many links cross a box's border, draws one thick link between the outermost boxes, and names the values in
/// tags on their users.
void tagCrowds(Scene &scene)
{
    std::vector<std::set<uint64_t>> crossings(scene.items.size());
    for (const Link &link : scene.links) {
        for (const int item : crossedBy(scene, link)) {
            if (crossings[item].size() <= maxCrossings)
                crossings[item].insert(keyOf(link.value));
        }
    }
    std::map<std::pair<int, int>, Link> bundles;
    for (Link &link : scene.links) {
        if (std::ranges::none_of(crossedBy(scene, link),
                                 [&](int item) { return crossings[item].size() > maxCrossings; }))
            continue;
        const auto [from, to] = scene.siblingsOf(link);
        Link &thick = bundles.try_emplace({from, to}, Link{from, to, link.value, 0, link.faded}).first->second;
        thick.count += link.count;
        thick.faded &= link.faded;
        if (link.to == to || (link.isControl() && scene.items[link.to].isClosed()))
            link.from = noItem;
        else
            tagConsumer(scene, link);
    }
    eraseDropped(scene);
    for (const auto &[ends, thick] : bundles)
        scene.links.push_back(thick);
}

} // namespace

void thinLinks(Scene &scene)
{
    bundle(scene);
    dropImpliedControl(scene);
    tagHubs(scene);
    tagCrowds(scene);
}

} // namespace switchyard::diagram
