#include "core/diagram/grouping/slices.h"

#include "core/support/disjoint_sets.h"

namespace switchyard::diagram {
namespace {

constexpr int nobody = -1;
constexpr int several = -2;
/// A slice may be this many times larger, in order to end where only one value passes.
constexpr int narrowCutWorth = 4;
/// The edges of a member with more users than this do not make a place wide.
constexpr size_t maxUsersOfNoHub = 8;
constexpr int maxSweepsAtFullSize = 24;

/// By place, whether no edge from an earlier member passes it.
std::vector<bool> findNarrowPlaces(const MemberGraph &members)
{
    std::vector<bool> narrow(members.size());
    int furthest = 0;
    for (int place = 0; place < std::ssize(members); ++place) {
        narrow[place] = furthest <= place;
        if (const auto &users = members[place].users; !users.empty() && users.size() <= maxUsersOfNoHub)
            furthest = std::max(furthest, users.back());
    }
    return narrow;
}

class Slicer {
public:
    Slicer(const MemberGraph &members, const std::vector<bool> &mayJoin)
        : m_members(members), m_mayJoin(mayJoin), m_narrow(findNarrowPlaces(members)), m_sizes(members.size(), 1),
          m_lasts(members.size()), m_count(members.size())
    {
        for (int place = 0; place < std::ssize(members); ++place)
            m_lasts[place] = place;
    }

    std::vector<Places> run(size_t wanted, int largest)
    {
        // Small slices join first, so that all end up about equally large.
        for (int most = 2; most < largest * narrowCutWorth && m_count > wanted; most += 1 + most / 4)
            sweep(wanted, most, largest);
        for (int left = maxSweepsAtFullSize; left > 0 && m_count > wanted;)
            left = sweep(wanted, largest * narrowCutWorth, largest) ? left - 1 : 0;
        std::vector<Places> slices(m_members.size());
        for (int place = 0; place < std::ssize(m_members); ++place)
            slices[m_lasts[m_sets.find(place)]].push_back(place);
        std::erase_if(slices, [](const Places &slice) { return slice.empty(); });
        return slices;
    }

private:
    /// By slice, the only other slice that it feeds and the only one that feeds it.
    std::pair<std::vector<int>, std::vector<int>> onlyNeighbours()
    {
        std::vector<int> users(m_members.size(), nobody);
        std::vector<int> sources(m_members.size(), nobody);
        const auto note = [](int &only, int slice) { only = only == nobody || only == slice ? slice : several; };
        for (int place = 0; place < std::ssize(m_members); ++place) {
            const Member &member = m_members[place];
            const int slice = m_sets.find(place);
            if (member.feedsOutside)
                users[slice] = several;
            if (member.fedFromOutside)
                sources[slice] = several;
            for (const int source : member.sources) {
                if (const int other = m_sets.find(source); other != slice) {
                    note(users[other], slice);
                    note(sources[slice], other);
                }
            }
        }
        return {std::move(users), std::move(sources)};
    }

    bool sweep(size_t wanted, int most, int largest)
    {
        const size_t before = m_count;
        const auto [users, sources] = onlyNeighbours();
        // What is known of a slice's neighbours no longer holds once it has grown.
        std::vector<bool> hasGrown(m_members.size());
        for (int slice = 0; slice < std::ssize(m_members) && m_count > wanted; ++slice) {
            for (const bool forwards : {true, false}) {
                const int neighbour = forwards ? users[slice] : sources[slice];
                if (neighbour < 0 || hasGrown[slice] || !m_mayJoin[slice] || !m_mayJoin[neighbour])
                    continue;
                const int other = m_sets.find(neighbour);
                const int size = m_sizes[slice] + m_sizes[other];
                if (size > largest || size * (m_narrow[m_lasts[forwards ? slice : other]] ? narrowCutWorth : 1) > most)
                    continue;
                m_sets.unite(slice, other);
                m_sizes[m_sets.find(slice)] = size;
                m_lasts[m_sets.find(slice)] = std::max(m_lasts[slice], m_lasts[other]);
                hasGrown[slice] = hasGrown[other] = true;
                --m_count;
            }
        }
        return m_count < before;
    }

    const MemberGraph &m_members;
    const std::vector<bool> &m_mayJoin;
    const std::vector<bool> m_narrow;
    /// A slice goes by its first place.
    DisjointSets m_sets;
    std::vector<int> m_sizes;
    Places m_lasts;
    size_t m_count;
};

} // namespace

std::vector<Places> findSlices(const MemberGraph &members, const std::vector<bool> &mayJoin, size_t wanted, int largest)
{
    return Slicer(members, mayJoin).run(wanted, largest);
}

} // namespace switchyard::diagram
