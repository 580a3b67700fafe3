#include "core/diagram/grouping/repeats.h"

#include "core/support/disjoint_sets.h"
#include "core/support/ranges.h"

#include <map>
#include <ranges>
#include <set>

namespace switchyard::diagram {
namespace {

constexpr int nowhere = -1;
constexpr size_t minParallelBlocks = 4;
constexpr size_t minParallelMembers = 6;
/// In steps of the main path.
constexpr int longestPeriod = 160;
constexpr int minBlockMembers = 3;
/// A block that occurs only twice must have this many cards, or the likeness may be chance.
constexpr int minPairedSize = 10;
/// How much longer a step with weights makes a path.
constexpr int weightsWorth = 12;

std::vector<LikeBlocks> blocksBetweenHubs(const MemberGraph &members, size_t minEdgesOfHub, std::vector<bool> &isTaken)
{
    const int count = static_cast<int>(members.size());
    const auto isHub = [&](int place) {
        return isTaken[place] || std::max(members[place].sources.size(), members[place].users.size()) >= minEdgesOfHub;
    };
    DisjointSets sets;
    for (int place = 0; place < count; ++place) {
        for (const int source : members[place].sources) {
            if (!isHub(place) && !isHub(source))
                sets.unite(place, source);
        }
    }
    std::vector<Places> blocks(count);
    for (int place = 0; place < count; ++place) {
        if (!isHub(place))
            blocks[sets.find(place)].push_back(place);
    }
    // Blocks with the same hubs before and after them cannot feed one another.
    std::map<std::pair<uint64_t, std::set<int>>, LikeBlocks> alike;
    for (Places &block : blocks) {
        uint64_t likeness = 0;
        std::set<int> hubs;
        for (const int place : block) {
            likeness += members[place].likeness;
            for (const int source : members[place].sources | std::views::filter(isHub))
                hubs.insert(source);
            for (const int user : members[place].users | std::views::filter(isHub))
                hubs.insert(count + user);
        }
        if (!block.empty())
            alike[{likeness, std::move(hubs)}].push_back(std::move(block));
    }
    std::vector<LikeBlocks> found;
    for (auto &[key, like] : alike) {
        if (like.size() < minParallelBlocks || like.size() * like[0].size() < minParallelMembers)
            continue;
        for (const int place : like | std::views::join)
            isTaken[place] = true;
        found.push_back(std::move(like));
    }
    std::ranges::sort(found);
    return found;
}

class MainPath {
public:
    explicit MainPath(const MemberGraph &members)
        : m_members(members), m_count(static_cast<int>(members.size())), m_stepOf(m_count, nowhere)
    {
        findSteps();
        attachSideMembers();
    }

    SerialBlocks blocks()
    {
        SerialBlocks found{.sectionOf = std::vector<int>(m_count, nowhere)};
        std::vector<bool> isTaken(m_path.size());
        std::vector<int> blockOf(m_count, nowhere);
        std::vector<Places *> all;
        for (const Period &period : findPeriods()) {
            const auto range = std::ranges::subrange(isTaken.begin() + period.start, isTaken.begin() + period.end);
            // Two rows may share the few steps that either could begin with.
            const auto first = std::find(range.begin(), range.end(), false);
            const auto last = std::find(first, range.end(), true);
            const int count = static_cast<int>(last - first) / period.length;
            if (count < 2)
                continue;
            const int start = bestStart(static_cast<int>(first - isTaken.begin()),
                                        static_cast<int>(last - first) % period.length, period.length);
            LikeBlocks row(count);
            for (int step = 0; step < count * period.length; ++step)
                std::ranges::copy(m_ofStep[start + step], std::back_inserter(row[step / period.length]));
            int size = 0;
            for (const int place : row[0])
                size += m_members[place].size;
            if (count == 2 && size < minPairedSize)
                continue;
            std::fill_n(isTaken.begin() + start, count * period.length, true);
            if (std::ssize(row[0]) >= minBlockMembers || size > std::ssize(row[0]))
                found.rows.push_back(std::move(row));
        }
        for (Places &block : found.rows | std::views::join) {
            for (const int place : block)
                blockOf[place] = static_cast<int>(all.size());
            all.push_back(&block);
        }
        takeInFeeders(all, blockOf);
        numberSections(found.sectionOf);
        return found;
    }

private:
    /// The steps from `start` up to `end` repeat every `length` steps.
    struct Period {
        int start;
        int end;
        int length;

        int covered() const { return (end - start) / length * length; }
    };

    auto sourcesOf(int place) const
    {
        return m_members[place].sources | std::views::filter([this, place](int source) {
                   return source < place && !m_members[place].onlyMeasures;
               });
    }

    void findSteps()
    {
        std::vector<int> lengths(m_count);
        Places previous(m_count, nowhere);
        for (int place = 0; place < m_count; ++place) {
            for (const int source : sourcesOf(place)) {
                if (previous[place] == nowhere || lengths[source] > lengths[previous[place]])
                    previous[place] = source;
            }
            lengths[place] = (previous[place] == nowhere ? 0 : lengths[previous[place]]) + m_members[place].size
                             + (m_members[place].holdsWeights ? weightsWorth : 0);
        }
        for (int place = static_cast<int>(std::ranges::max_element(lengths) - lengths.begin()); place != nowhere;
             place = previous[place])
            m_path.push_back(place);
        std::ranges::reverse(m_path);
        for (int step = 0; step < std::ssize(m_path); ++step)
            m_stepOf[m_path[step]] = step;
    }

    void attachSideMembers()
    {
        const int steps = static_cast<int>(m_path.size());
        const auto isOnPath = [&](int place) { return m_stepOf[place] != nowhere && m_path[m_stepOf[place]] == place; };
        // By place, the first step from which a way off the path leads to it.
        std::vector<int> origins(m_count, steps);
        m_bypasses.assign(steps + 1, 0);
        for (int place = 0; place < m_count; ++place) {
            for (const int source : sourcesOf(place))
                origins[place] = std::min(origins[place], isOnPath(source) ? m_stepOf[source] : origins[source]);
            if (isOnPath(place) && origins[place] < m_stepOf[place]) {
                ++m_bypasses[origins[place] + 1];
                --m_bypasses[m_stepOf[place]];
            }
        }
        for (int step = 1; step < steps; ++step)
            m_bypasses[step] += m_bypasses[step - 1];
        m_ofStep.resize(steps);
        m_likenesses.resize(steps);
        for (int place = m_count; place-- > 0;) {
            if (!isOnPath(place)) {
                for (const int user : m_members[place].users) {
                    if (m_stepOf[user] != nowhere && (m_stepOf[place] == nowhere || m_stepOf[user] < m_stepOf[place]))
                        m_stepOf[place] = m_stepOf[user];
                }
            }
            if (m_stepOf[place] != nowhere && (isOnPath(place) || origins[place] < steps)) {
                m_ofStep[m_stepOf[place]].push_back(place);
                m_likenesses[m_stepOf[place]] += m_members[place].likeness;
            }
        }
    }

    /// Those that cover the most come first, and of these the shortest.
    std::vector<Period> findPeriods() const
    {
        const int steps = static_cast<int>(m_path.size());
        std::vector<Period> periods;
        for (int length = 1; length <= std::min(longestPeriod, steps / 2); ++length) {
            for (int start = 0, end = length; end < steps; start = ++end - length) {
                while (end < steps && m_likenesses[end] == m_likenesses[end - length])
                    ++end;
                if (end - start >= 2 * length)
                    periods.push_back({start, end, length});
            }
        }
        std::ranges::stable_sort(periods, std::greater(), &Period::covered);
        return periods;
    }

    /// Blocks are best cut after a step that the fewest edges pass by, and of those after a join.
    int bestStart(int first, int slack, int length) const
    {
        return *std::ranges::min_element(std::views::iota(first, first + slack + 1), {}, [&](int start) {
            const int last = start + length - 1;
            return std::pair(m_bypasses[last], m_bypasses[std::max(last - 1, 0)] == 0);
        });
    }

    void takeInFeeders(const std::vector<Places *> &blocks, std::vector<int> &blockOf) const
    {
        for (int place = m_count; place-- > 0;) {
            const Member &member = m_members[place];
            const int block = member.users.empty() ? nowhere : blockOf[member.users[0]];
            if (block == nowhere || blockOf[place] != nowhere || member.feedsOutside || m_stepOf[place] == nowhere
                || std::ranges::count(m_ofStep[m_stepOf[place]], place) > 0)
                continue;
            if (std::ranges::all_of(member.users, [&](int user) { return blockOf[user] == block; })) {
                blockOf[place] = block;
                blocks[block]->push_back(place);
            }
        }
        for (Places *block : blocks)
            std::ranges::sort(*block);
    }

    void numberSections(std::vector<int> &sectionOf) const
    {
        std::vector<int> ofStep(m_path.size());
        for (size_t step = 1; step < m_path.size(); ++step)
            ofStep[step] = ofStep[step - 1] + (m_bypasses[step - 1] == 0);
        for (int place = 0; place < m_count; ++place) {
            if (m_stepOf[place] != nowhere)
                sectionOf[place] = ofStep[m_stepOf[place]];
        }
    }

    const MemberGraph &m_members;
    const int m_count;
    Places m_path;
    /// By place, its own step or the first that it feeds.
    std::vector<int> m_stepOf;
    /// By step: the members that count for it, their likeness, and how many ways lead past it.
    std::vector<Places> m_ofStep;
    std::vector<uint64_t> m_likenesses;
    std::vector<int> m_bypasses;
};

} // namespace

std::vector<LikeBlocks> findParallelBlocks(const MemberGraph &members)
{
    std::vector<bool> isTaken(members.size());
    std::vector<LikeBlocks> found;
    // The large hubs come first, since a branch may have small ones of its own.
    for (const size_t minEdgesOfHub : {size_t{16}, size_t{8}, minParallelBlocks})
        std::ranges::move(blocksBetweenHubs(members, minEdgesOfHub, isTaken), std::back_inserter(found));
    return found;
}

std::vector<LikeBlocks> findLikeNeighbours(const MemberGraph &members, const std::vector<bool> &mayJoin)
{
    std::map<uint64_t, Places> alike;
    for (int place = 0; place < std::ssize(members); ++place) {
        if (mayJoin[place])
            alike[members[place].likeness].push_back(place);
    }
    std::vector<LikeBlocks> found;
    // By place, the last row that holds it, and the last that leads to it without holding it.
    std::vector<size_t> heldBy(members.size());
    std::vector<size_t> reachedFrom(members.size());
    for (const Places &like : alike | std::views::values) {
        int previous = nowhere;
        for (const int place : like) {
            const Member &member = members[place];
            const auto isReached = [&](int source) { return reachedFrom[source] == found.size(); };
            bool continues =
                previous != nowhere
                && (std::ranges::count(member.sources, previous) > 0 || member.sources == members[previous].sources
                    || member.users == members[previous].users);
            for (int between = previous + 1; continues && between < place; ++between) {
                if (std::ranges::any_of(members[between].sources, [&](int source) {
                        return heldBy[source] == found.size() || isReached(source);
                    }))
                    reachedFrom[between] = found.size();
            }
            // A box around both would feed what lies between them, and be fed by it.
            continues = continues && std::ranges::none_of(member.sources, isReached);
            if (!continues)
                found.emplace_back();
            found.back().push_back({place});
            heldBy[place] = found.size();
            previous = place;
        }
    }
    std::erase_if(found, [](const LikeBlocks &row) { return row.size() < 2; });
    std::ranges::sort(found);
    return found;
}

SerialBlocks findSerialBlocks(const MemberGraph &members)
{
    return MainPath(members).blocks();
}

} // namespace switchyard::diagram
