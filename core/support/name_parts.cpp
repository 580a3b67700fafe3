#include "core/support/name_parts.h"

#include "core/support/error.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <map>
#include <set>

namespace switchyard {
namespace {

using Parts = std::vector<std::string_view>;

/// Each part keeps the separator after it.
Parts partsOf(std::string_view name, std::string_view separators)
{
    Parts parts;
    do {
        const size_t length = std::min(name.find_first_of(separators, 1), name.size() - 1) + 1;
        parts.push_back(name.substr(0, length));
        name.remove_prefix(parts.back().size());
    } while (!name.empty());
    return parts;
}

/// A trie over the parts of some names.
class PartTree {
public:
    /// Gives the node that each part leads to.
    std::vector<size_t> add(const Parts &parts)
    {
        std::vector<size_t> path;
        path.reserve(parts.size());
        size_t node = 0;
        for (const std::string_view part : parts) {
            const auto [edge, isNew] = m_edges.try_emplace({node, part}, m_nodes.size());
            if (isNew) {
                ++m_nodes[node].childCount;
                m_nodes.push_back({.parent = node});
            }
            path.push_back(node = edge->second);
            ++m_nodes[node].nameCount;
        }
        return path;
    }

    /// Whether another name agrees up to this part, and has another here.
    bool hasSibling(size_t node) const { return m_nodes[m_nodes[node].parent].childCount > 1; }
    bool isOfOneName(size_t node) const { return m_nodes[node].nameCount == 1; }

private:
    struct Entry {
        size_t parent = 0;
        int childCount = 0;
        int nameCount = 0;
    };

    std::vector<Entry> m_nodes = {Entry()};
    absl::flat_hash_map<std::pair<size_t, std::string_view>, size_t> m_edges;
};

/// The parts that are kept, with an ellipsis for each run of the others.
std::string joinKept(const Parts &parts, const std::vector<bool> &isKept)
{
    std::string label;
    for (size_t i = 0; i < parts.size(); ++i) {
        if (isKept[i])
            label += parts[i];
        else if (i + 1 == parts.size())
            label += "…";
        else if (isKept[i + 1])
            label.append("…").push_back(parts[i].back());
    }
    return label;
}

/// Adds parts to those that must stay, from the end, for as long as there is room.
std::string filledLabel(const Parts &parts, std::vector<bool> isKept, size_t most)
{
    std::string label = joinKept(parts, isKept);
    for (size_t i = parts.size(); i-- > 0;) {
        if (isKept[i])
            continue;
        isKept[i] = true;
        std::string longer = joinKept(parts, isKept);
        if (characterCount(longer) > most)
            break;
        label = std::move(longer);
    }
    return label;
}

/// Cuts each label that is too long anew, at these separators. The names all differ.
void shortenLabels(const std::vector<std::string> &names, std::string_view separators, size_t most,
                   std::vector<std::string> &labels)
{
    if (std::ranges::all_of(labels, [most](const std::string &label) { return characterCount(label) <= most; }))
        return;
    const auto split = transformed(names, [&](const std::string &name) { return partsOf(name, separators); });
    PartTree starts;
    PartTree ends;
    const auto forwards = transformed(split, [&](const Parts &parts) { return starts.add(parts); });
    const auto backwards =
        transformed(split, [&](const Parts &parts) { return ends.add({parts.rbegin(), parts.rend()}); });
    for (size_t index = 0; index < names.size(); ++index) {
        const Parts &parts = split[index];
        const auto offer = [&](std::vector<bool> isKept) {
            const size_t length = characterCount(labels[index]);
            std::string label = length > most ? filledLabel(parts, std::move(isKept), most) : labels[index];
            if (characterCount(label) < length)
                labels[index] = std::move(label);
        };
        // The best label has each part at which the name leaves some others, and the last.
        std::vector<bool> forks = transformed(forwards[index], [&](size_t node) { return starts.hasSibling(node); });
        std::vector<bool> forksAndLast = forks;
        forksAndLast.back() = true;
        offer(forksAndLast);
        if (std::ranges::count(forks, true) > 0)
            offer(forks);
        const auto unique = std::ranges::find_if(backwards[index], [&](size_t node) { return ends.isOfOneName(node); });
        if (unique != backwards[index].end()) {
            std::vector<bool> ending(parts.size());
            std::fill_n(ending.rbegin(), unique - backwards[index].begin() + 1, true);
            offer(ending);
        }
    }
}

} // namespace

bool isEndingOf(std::string_view ending, std::string_view name)
{
    if (ending.empty() || name.size() <= ending.size() || !name.ends_with(ending))
        return false;
    const char before = name[name.size() - ending.size() - 1];
    return before == '/' || before == '.' || ending.front() == '/';
}

std::string fullNameAmong(const std::string &typed, std::span<const std::string> names, std::string_view kind)
{
    if (std::ranges::count(names, typed) > 0)
        return typed;
    std::set<std::string_view> seen;
    const std::vector<std::string> found =
        filtered(names, [&](const std::string &name) { return isEndingOf(typed, name) && seen.insert(name).second; });
    if (found.size() > 1)
        failAmbiguous(typed, found, kind);
    return found.empty() ? typed : found.front();
}

void failAmbiguous(std::string_view typed, std::span<const std::string> names, std::string_view kind)
{
    constexpr size_t maxListed = 20;
    throw Error(fmt::format("The names of {} end in '{}'.", counted(std::ssize(names), kind), typed),
                fmt::format("Give more of the one that you mean: {}.", quotedList(names, maxListed)));
}

std::vector<std::string> distinctLabels(std::span<const std::string> names, size_t most)
{
    const std::vector<std::string> shown = transformed(names, printable);
    const std::set<std::string> sorted(shown.begin(), shown.end());
    const std::vector<std::string> distinct(sorted.begin(), sorted.end());
    std::vector<std::string> labels = distinct;
    shortenLabels(distinct, "/", most, labels);
    // Words are cut only where dropping whole scopes is not enough, and only for a real gain.
    std::vector<std::string> finer = labels;
    shortenLabels(distinct, "/_. ", most, finer);
    for (size_t index = 0; index < labels.size(); ++index) {
        if (characterCount(finer[index]) <= std::max(most, characterCount(labels[index]) * 2 / 3))
            labels[index] = finer[index];
    }

    std::map<std::string_view, int> uses;
    for (const std::string &label : labels)
        ++uses[label];
    return transformed(shown, [&](const std::string &name) {
        const std::string &label = labels[std::ranges::lower_bound(distinct, name) - distinct.begin()];
        return uses[label] == 1 ? label : name;
    });
}

} // namespace switchyard
