#include "core/diagram/grouping/member_graph.h"

#include "core/support/ranges.h"

namespace switchyard::diagram {
namespace {

/// How far past members that must wait a piece looks for more that need not.
constexpr int maxPassedOver = 64;

} // namespace

MemberGraph inDependencyOrder(MemberGraph members)
{
    const int count = static_cast<int>(members.size());
    std::vector<bool> isSource(count);
    for (const Member &member : members) {
        for (const int source : member.sources)
            isSource[source] = true;
    }
    Places placeOf(count);
    std::vector<bool> seen(count);
    int next = 0;
    std::vector<std::pair<int, size_t>> path;
    for (const bool takesAny : {false, true}) {
        for (int end = 0; end < count; ++end) {
            if (seen[end] || (isSource[end] && !takesAny))
                continue;
            seen[end] = true;
            for (path.emplace_back(end, 0); !path.empty();) {
                auto &[member, done] = path.back();
                if (done == members[member].sources.size()) {
                    placeOf[takeLast(path).first] = next++;
                } else if (const int source = members[member].sources[done++]; !seen[source]) {
                    seen[source] = true;
                    path.emplace_back(source, 0);
                }
            }
        }
    }
    MemberGraph ordered(count);
    for (int member = 0; member < count; ++member)
        ordered[placeOf[member]] = std::move(members[member]);
    for (int place = 0; place < count; ++place) {
        for (int &source : ordered[place].sources) {
            source = placeOf[source];
            ordered[source].users.push_back(place);
        }
    }
    return ordered;
}

std::vector<Places> splitIntoAcyclicPieces(const MemberGraph &members, const std::vector<int> &partOf)
{
    const int count = static_cast<int>(members.size());
    std::vector<Places> parts(count);
    // By part, the edges from other parts that are not placed yet.
    std::vector<int> awaited(count);
    for (int place = 0; place < count; ++place) {
        parts[partOf[place]].push_back(place);
        for (const int source : members[place].sources)
            awaited[partOf[place]] += source < place && partOf[source] != partOf[place];
    }
    std::vector<int> ready;
    for (int part = count; part-- > 0;) {
        if (awaited[part] == 0)
            ready.push_back(part);
    }
    std::vector<Places> pieces;
    std::vector<bool> isPlaced(count);
    const auto put = [&](int place) {
        isPlaced[place] = true;
        pieces.back().push_back(place);
        for (const int user : members[place].users) {
            if (user > place && partOf[user] != partOf[place] && --awaited[partOf[user]] == 0)
                ready.push_back(partOf[user]);
        }
    };
    for (int first = 0; first < count;) {
        if (isPlaced[first]) {
            ++first;
            continue;
        }
        // With no whole part ready, the part of the first member left gives up all of it that can run.
        const bool isWhole = !ready.empty();
        const Places &part = parts[isWhole ? takeLast(ready) : partOf[first]];
        pieces.emplace_back();
        int passedOver = 0;
        for (auto place = std::ranges::lower_bound(part, first); place != part.end() && passedOver < maxPassedOver;
             ++place) {
            const auto isDone = [&](int source) { return source > *place || isPlaced[source]; };
            if (isPlaced[*place])
                continue;
            if (isWhole || std::ranges::all_of(members[*place].sources, isDone))
                put(*place);
            else
                ++passedOver;
        }
        if (pieces.back().empty())
            pieces.pop_back();
    }
    return pieces;
}

} // namespace switchyard::diagram
