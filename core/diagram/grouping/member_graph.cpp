#include "core/diagram/grouping/member_graph.h"

#include "core/support/ranges.h"

#include <queue>
#include <utility>

namespace switchyard::diagram {
namespace {

/// Takes one piece after another: a whole part if one can run, and else all that can run of the part that is furthest.
class PieceFinder {
public:
    PieceFinder(const MemberGraph &members, const std::vector<int> &partOf)
        : m_members(members), m_partOf(partOf), m_awaited(members.size()), m_left(members.size()),
          m_runnable(members.size())
    {
    }

    std::vector<Places> run()
    {
        Places starts;
        for (int place = 0; place < std::ssize(m_members); ++place) {
            ++m_left[m_partOf[place]];
            m_awaited[place] =
                std::ranges::count_if(m_members[place].sources, [&](int source) { return source < place; });
            if (m_awaited[place] == 0)
                starts.push_back(place);
        }
        for (const int place : starts)
            letRun(place);
        std::vector<Places> pieces;
        while (!m_offers.empty()) {
            const auto [share, part] = m_offers.top();
            m_offers.pop();
            if (m_runnable[part].empty() || share != shareOf(part))
                continue;
            Places &piece = pieces.emplace_back(std::exchange(m_runnable[part], {}));
            std::ranges::sort(piece);
            m_left[part] -= static_cast<int>(piece.size());
            for (const int place : piece) {
                for (const int user : m_members[place].users) {
                    if (user > place && m_partOf[user] != part && --m_awaited[user] == 0)
                        letRun(user);
                }
            }
        }
        return pieces;
    }

private:
    double shareOf(int part) const { return static_cast<double>(m_runnable[part].size()) / m_left[part]; }

    /// What waits only for members of its own part can run in one piece with them.
    void letRun(int first)
    {
        const int part = m_partOf[first];
        Places &runnable = m_runnable[part];
        runnable.push_back(first);
        for (size_t next = runnable.size() - 1; next < runnable.size(); ++next) {
            for (const int user : m_members[runnable[next]].users) {
                if (user > runnable[next] && m_partOf[user] == part && --m_awaited[user] == 0)
                    runnable.push_back(user);
            }
        }
        m_offers.emplace(shareOf(part), part);
    }

    const MemberGraph &m_members;
    const std::vector<int> &m_partOf;
    /// By place, how many of its sources it still waits for.
    std::vector<ptrdiff_t> m_awaited;
    /// By part, how many of its members are in no piece yet, and which of those could run.
    std::vector<int> m_left;
    std::vector<Places> m_runnable;
    std::priority_queue<std::pair<double, int>> m_offers;
};

/// A piece that nothing feeds and only its own part uses, such as the reads of a module's state, can wait for its user.
std::vector<Places> withoutEarlyPieces(const MemberGraph &members, const std::vector<int> &partOf,
                                       std::vector<Places> pieces)
{
    std::vector<size_t> pieceOf(members.size());
    for (size_t piece = 0; piece < pieces.size(); ++piece) {
        for (const int place : pieces[piece])
            pieceOf[place] = piece;
    }
    for (size_t piece = 0; piece < pieces.size(); ++piece) {
        size_t firstUser = pieces.size();
        bool canWait = true;
        for (const int place : pieces[piece]) {
            for (const int source : members[place].sources)
                canWait &= pieceOf[source] == piece;
            for (const int user : members[place].users) {
                canWait &= partOf[user] == partOf[place] && pieceOf[user] >= piece;
                firstUser = pieceOf[user] == piece ? firstUser : std::min(firstUser, pieceOf[user]);
            }
        }
        if (!canWait || firstUser == pieces.size())
            continue;
        for (const int place : std::exchange(pieces[piece], {})) {
            pieces[firstUser].push_back(place);
            pieceOf[place] = firstUser;
        }
        std::ranges::sort(pieces[firstUser]);
    }
    std::erase(pieces, Places());
    return pieces;
}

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
    return withoutEarlyPieces(members, partOf, PieceFinder(members, partOf).run());
}

} // namespace switchyard::diagram
