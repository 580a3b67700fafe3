#include "core/diagram/grouping.h"

#include "core/diagram/text_metrics.h"
#include "core/support/ranges.h"

#include <span>
#include <unordered_map>

namespace switchyard::diagram {
namespace {

/// A box of more children than this is grouped by name.
constexpr size_t maxChildrenUngrouped = 22;
/// A box of more children than this is cut into runs.
constexpr size_t maxChildren = 36;
/// The lower limit for a box whose children are all groups, since those are tall and mostly stand in one line.
constexpr size_t maxChildGroups = 16;
/// Beside more boxes than this, a loop or a cond would have no room to start open.
constexpr size_t fewBesideControlFlow = 10;
/// This many neighbours such as layer_1, layer_2... are grouped even in a box that has room for them.
constexpr size_t longRepeat = 6;
constexpr size_t maxRunTitleLength = 26;
constexpr size_t smallGroup = 8;
constexpr size_t runsAtOnce = 12;
constexpr size_t minUnused = 6;

using Members = std::vector<int>;

class Grouper {
public:
    Grouper(std::vector<Box> &boxes, std::vector<BoxTraits> &traits, std::string key)
        : m_boxes(boxes), m_traits(traits), m_key(std::move(key))
    {
    }

    void run(int container)
    {
        for (m_pending = {{container, 0, Stage::Unused}}; !m_pending.empty();) {
            if (const Task task = takeLast(m_pending); m_boxes[task.box].children.size() > fewBesideControlFlow)
                regroup(task);
        }
    }

private:
    /// The first way of grouping that a box's children have not been through.
    enum class Stage { Unused, Names, Runs };

    struct Task {
        int box;
        /// How much of the children's names they share.
        size_t prefix;
        Stage stage;
    };

    void regroup(Task task)
    {
        Members kept;
        Members members;
        for (const int child : m_boxes[task.box].children)
            (m_traits[child].pinned ? kept : members).push_back(child);
        const int unused = task.stage == Stage::Unused ? setAsideUnused(members) : noBox;
        if (task.stage != Stage::Runs) {
            if (members.size() > maxChildrenUngrouped)
                members = byName(members, task.prefix);
            members = byRepeat(members);
            if (members.size() > maxChildren)
                members = byBank(members);
            if (members.size() > maxChildren || (members.size() > fewBesideControlFlow && anyHoldsControlFlow(members)))
                members = byLooseStretch(members);
        }
        const bool allGroups =
            std::ranges::all_of(members, [&](int member) { return m_boxes[member].kind == BoxKind::Group; });
        if (members.size() > (allGroups ? maxChildGroups : maxChildren))
            members = byRun(members);
        kept.insert(kept.end(), members.begin(), members.end());
        if (unused != noBox)
            kept.push_back(unused);
        for (const int child : kept)
            m_boxes[child].parent = task.box;
        m_boxes[task.box].children = std::move(kept);
    }

    int makeGroup(Members members, std::string title, std::string_view name, Stage stage)
    {
        const int index = static_cast<int>(m_boxes.size());
        for (const int member : members)
            m_boxes[member].parent = index;
        const NodeId first = m_boxes[members[0]].node;
        // A name scope keeps its key from stage to stage. One in the unused part must not share it.
        const bool used = m_traits[members[0]].used;
        std::string key = stage == Stage::Runs
                              ? "run " + std::to_string(first) + " " + std::to_string(m_boxes[members.back()].node)
                                    + " " + std::to_string(members.size())
                              : m_key + (used ? " names " : " unused ") + std::string(name);
        m_boxes.push_back({.kind = BoxKind::Group,
                           .children = std::move(members),
                           .node = first,
                           .title = std::move(title),
                           .key = std::move(key)});
        m_traits.push_back({.name = name, .used = used, .controlFlow = anyHoldsControlFlow(m_boxes[index].children)});
        m_pending.push_back({index, stage == Stage::Names && !name.empty() ? name.size() + 1 : 0, stage});
        return index;
    }

    int setAsideUnused(Members &members)
    {
        const auto isUnused = [&](int member) { return !m_traits[member].used; };
        Members unused = filtered(members, isUnused);
        if (unused.size() < minUnused || unused.size() == members.size())
            return noBox;
        std::erase_if(members, isUnused);
        const int group = makeGroup(std::move(unused), "unused", {}, Stage::Names);
        m_boxes[group].kind = BoxKind::Unused;
        return group;
    }

    /// The name up to the end of the part that starts at `prefix`; "" if there is no such part.
    std::string_view scopeOf(int member, size_t prefix) const
    {
        const std::string_view name = m_traits[member].name;
        return prefix < name.size() ? name.substr(0, name.find('/', prefix)) : std::string_view();
    }

    std::vector<Members> splitByScope(const Members &members, size_t prefix) const
    {
        std::vector<Members> parts;
        std::unordered_map<std::string_view, size_t> partOfScope;
        for (const int member : members) {
            const std::string_view scope = scopeOf(member, prefix);
            const size_t part =
                scope.empty() ? parts.size() : partOfScope.emplace(scope.substr(prefix), parts.size()).first->second;
            if (part == parts.size())
                parts.emplace_back();
            parts[part].push_back(member);
        }
        return parts;
    }

    Members byName(const Members &members, size_t prefix)
    {
        // A scope that holds nearly everything gets no box: it would only be one more to open.
        std::vector<std::pair<Members, size_t>> parts;
        Members dominant = members;
        for (size_t start = prefix; !dominant.empty();) {
            std::vector<Members> split = splitByScope(std::exchange(dominant, {}), start);
            size_t next = start;
            for (Members &part : split) {
                if (part.size() * 10 >= members.size() * 9) {
                    next = scopeOf(part[0], start).size() + 1;
                    dominant = std::move(part);
                } else {
                    parts.emplace_back(std::move(part), start);
                }
            }
            start = next;
        }
        // Scopes are sorted by their last node, since that is when the program has finished with them.
        std::ranges::sort(parts, {}, [](const auto &part) { return part.first.back(); });

        size_t countWithPairs = 0;
        for (const auto &[part, start] : parts)
            countWithPairs += part.size() == 2 ? 2 : 1;
        const size_t smallestGroup = countWithPairs > maxChildren && parts.size() <= maxChildrenUngrouped ? 2 : 3;
        Members grouped;
        for (const auto &[part, start] : parts) {
            if (part.size() < smallestGroup)
                grouped.insert(grouped.end(), part.begin(), part.end());
            else
                grouped.push_back(makeScopeGroup(part, start));
        }
        return grouped;
    }

    int makeScopeGroup(const Members &members, size_t start)
    {
        std::string_view scope = scopeOf(members[0], start);
        while (true) {
            const std::string_view inner = scopeOf(members[0], scope.size() + 1);
            const auto shares = [&](int member) { return scopeOf(member, scope.size() + 1) == inner; };
            if (inner.empty() || !std::ranges::all_of(members, shares))
                return makeGroup(members, std::string(scope.substr(start)), scope, Stage::Names);
            scope = inner;
        }
    }

    /// How a run's title names one of its ends.
    std::string endTitle(int member, bool first) const
    {
        while (m_boxes[member].key.starts_with("run "))
            member = first ? m_boxes[member].children.front() : m_boxes[member].children.back();
        const std::string_view name = m_traits[member].name;
        const Box &box = m_boxes[member];
        return nameTail(box.title.empty() ? name.substr(name.rfind('/') + 1) : box.title, 20);
    }

    int makeRun(std::span<const int> members)
    {
        const std::string first = endTitle(members.front(), true);
        const std::string last = endTitle(members.back(), false);
        const std::string stem = stemOf(members.front());
        const bool repeats =
            !stem.empty() && std::ranges::all_of(members, [&](int member) { return stemOf(member) == stem; });
        std::string title = first + " … " + last;
        if (characterCount(title) > maxRunTitleLength)
            title = repeats ? nameTail(stem, 20) + " ×" + std::to_string(members.size()) : first + " …";
        return makeGroup({members.begin(), members.end()}, std::move(title), {}, Stage::Runs);
    }

    /// Makes a run of each stretch of at least `fewest` neighbours that belong together.
    template <class Together>
    Members byStretch(const Members &members, size_t fewest, Together together)
    {
        Members grouped;
        for (size_t begin = 0, end = 1; begin < members.size(); begin = end++) {
            while (end < members.size() && together(members[end - 1], members[end]))
                ++end;
            const std::span<const int> stretch(members.data() + begin, end - begin);
            if (stretch.size() >= fewest && stretch.size() < members.size())
                grouped.push_back(makeRun(stretch));
            else
                grouped.insert(grouped.end(), stretch.begin(), stretch.end());
        }
        return grouped;
    }

    Members byBank(const Members &members)
    {
        std::unordered_map<std::string_view, Members> banks;
        for (const int member : members)
            banks[m_traits[member].bank].push_back(member);
        Members grouped;
        for (const int member : members) {
            const std::string_view op = m_traits[member].bank;
            const Members &bank = banks[op];
            if (op.empty() || bank.size() < 3) {
                grouped.push_back(member);
            } else if (member == bank.front()) {
                grouped.push_back(makeGroup(bank, std::string(op), {}, Stage::Runs));
                m_boxes.back().kind = BoxKind::Bank;
                m_boxes.back().key.insert(0, "bank ");
                m_traits.back().controlFlow = true;
            }
        }
        return grouped;
    }

    /// "layer" for the scope layer_1; "" for what is no group.
    std::string stemOf(int member) const
    {
        std::string stem = m_boxes[member].kind == BoxKind::Group ? m_boxes[member].title : "";
        stem.erase(std::min(stem.find_first_of("0123456789"), stem.size()));
        return stem.substr(0, stem.find_last_not_of('_') + 1);
    }

    /// Such as layer_1, layer_2, layer_3.
    Members byRepeat(const Members &members)
    {
        const bool crowded = members.size() > maxChildrenUngrouped;
        return byStretch(members, crowded ? 3 : longRepeat, [&](int a, int b) {
            return !stemOf(a).empty() && stemOf(a) == stemOf(b)
                   && (crowded || (!holdsControlFlow(a) && !holdsControlFlow(b)));
        });
    }

    bool holdsControlFlow(int member) const
    {
        return m_traits[member].controlFlow && m_boxes[member].kind != BoxKind::Node;
    }

    bool anyHoldsControlFlow(const Members &members) const
    {
        return std::ranges::any_of(members, [&](int member) { return holdsControlFlow(member); });
    }

    /// Groups each stretch of small boxes that lies between large groups or control flow.
    Members byLooseStretch(const Members &members)
    {
        const auto isLoose = [&](int member) {
            return !m_traits[member].controlFlow && m_boxes[member].children.size() <= smallGroup;
        };
        return byStretch(members, 4, [&](int a, int b) { return isLoose(a) && isLoose(b); });
    }

    Members byRun(const Members &members)
    {
        const size_t count = std::clamp<size_t>(members.size() / runsAtOnce, 3, runsAtOnce);
        Members runs;
        for (size_t i = 0; i < count; ++i) {
            const size_t begin = members.size() * i / count;
            runs.push_back(makeRun({members.data() + begin, members.size() * (i + 1) / count - begin}));
        }
        return runs;
    }

    std::vector<Box> &m_boxes;
    std::vector<BoxTraits> &m_traits;
    const std::string m_key;
    std::vector<Task> m_pending;
};

} // namespace

void groupChildren(std::vector<Box> &boxes, int container, std::vector<BoxTraits> &traits)
{
    if (boxes[container].children.size() > fewBesideControlFlow)
        Grouper(boxes, traits, boxes[container].key).run(container);
}

} // namespace switchyard::diagram
