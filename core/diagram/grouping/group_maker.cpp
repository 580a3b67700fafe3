#include "core/diagram/grouping/group_maker.h"

#include "core/diagram/grouping/block_structures.h"
#include "core/support/ranges.h"

#include <fmt/format.h>

namespace switchyard::diagram {

GroupMaker::GroupMaker(std::vector<Box> &boxes, std::vector<BoxTraits> traits)
    : m_boxes(boxes), m_traits(std::move(traits)), m_memberOf(boxes.size(), -1)
{
}

int GroupMaker::add(Box group)
{
    const int index = static_cast<int>(m_boxes.size());
    const Members children = std::move(group.children);
    BoxTraits traits{.module = m_traits[children[0]].module, .used = m_traits[children[0]].used};
    for (const int child : children)
        traits.absorb(m_traits[child]);
    group.node = m_boxes[children[0]].node;
    if (group.key.empty())
        group.key = fmt::format("{} {} {} {}", group.kind == BoxKind::Bank ? "bank" : "group",
                                static_cast<int>(group.kind), group.node, traits.size);
    m_boxes.push_back(std::move(group));
    m_traits.push_back(std::move(traits));
    setChildren(index, children);
    return index;
}

void GroupMaker::setChildren(int box, Members children)
{
    for (const int child : children)
        m_boxes[child].parent = box;
    m_boxes[box].children = std::move(children);
}

MemberGraph GroupMaker::graphOf(const Members &members)
{
    std::vector<int> held;
    std::vector<int> pending;
    for (int member = 0; member < std::ssize(members); ++member) {
        for (pending = {members[member]}; !pending.empty();) {
            if (const int index = takeLast(pending); m_boxes[index].isGroup()) {
                pending.insert(pending.end(), m_boxes[index].children.rbegin(), m_boxes[index].children.rend());
            } else {
                m_memberOf[index] = member;
                held.push_back(index);
            }
        }
    }
    MemberGraph graph(members.size());
    std::vector<int> lastUsers(members.size(), -1);
    for (const int index : held) {
        const BoxTraits &traits = m_traits[index];
        const int user = m_memberOf[index];
        Member &member = graph[user];
        member.fedFromOutside |= traits.fedFromOutside;
        member.feedsOutside |=
            traits.feedsOutside || std::ranges::any_of(traits.users, [&](int other) { return m_memberOf[other] < 0; });
        for (const int box : traits.sources) {
            if (const int source = m_memberOf[box]; source < 0)
                member.fedFromOutside = true;
            else if (source != user && std::exchange(lastUsers[source], user) != user)
                member.sources.push_back(source);
        }
    }
    for (const int index : held)
        m_memberOf[index] = -1;
    for (size_t place = 0; place < members.size(); ++place) {
        const BoxTraits &traits = m_traits[members[place]];
        const Box &box = m_boxes[members[place]];
        Member &member = graph[place];
        member.box = members[place];
        member.onlyMeasures = traits.onlyMeasures;
        member.holdsWeights = traits.holdsWeights;
        member.size = traits.size;
        // Modules that their author named differently are not copies, however alike they are.
        const bool isNamed = box.kind == BoxKind::Group || box.kind == BoxKind::Node;
        member.likeness = mixed(traits.ops, isNamed && !box.title.empty() ? hashOfText(stemOf(box.title)) : 0);
    }
    return inDependencyOrder(std::move(graph));
}

Members boxesAt(const MemberGraph &graph, std::span<const int> places)
{
    return transformed(places, [&](int place) { return graph[place].box; });
}

} // namespace switchyard::diagram
