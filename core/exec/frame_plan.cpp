#include "core/exec/frame_plan.h"

#include "core/ops/op.h"

#include <map>
#include <queue>

namespace switchyard {
namespace {

[[noreturn]] void failAt(const Node &node, std::string cause)
{
    throw Error({.node = node.name,
                 .cause = std::move(cause),
                 .remedy = "Values must go into a loop through an Enter, and out of it through an Exit."});
}

/// Sorts "items": first the nodes, numbered by their place, then the frames, each as one step of its parent.
class FramePlanner {
public:
    FramePlanner(std::span<const Node *const> nodes, const Captures &captures)
        : m_nodes(nodes), m_captures(captures), m_items(nodes.size())
    {
        addFrame(0, {}, 0);
    }

    std::vector<FramePlan> plan()
    {
        for (int item = 0; item < std::ssize(m_nodes); ++item)
            place(item);
        sort();
        const Region &region = *m_nodes.front()->parent;
        for (const Value &result : region.results) {
            const auto found = m_itemOfNode.find(result.node);
            if (found != m_itemOfNode.end() && m_items[found->second].usersFrame != 0)
                throw Error(
                    {.node = result.node->name,
                     .cause = "It lies inside a loop, so it has a value for each iteration.",
                     .remedy = Remedy("Ask for one of the loop's Exits, or watch it with {}.", Setting::Watch)});
        }
        return std::move(m_frames);
    }

private:
    struct Item {
        int frame = 0;
        int usersFrame = 0;
        int rank = 0; ///< Of those that are ready, the lowest goes first.
        int waitingFor = 0;
        SmallVector<int, 4> successors;
    };

    int itemOfFrame(int frame) const { return static_cast<int>(m_nodes.size()) + frame; }
    int parentOf(int frame) const { return m_items[itemOfFrame(frame)].frame; }

    int addFrame(int parent, std::string name, int rank)
    {
        constexpr std::string_view suffix = "/while_context";
        if (name.ends_with(suffix))
            name.resize(name.size() - suffix.size());
        m_depths.push_back(m_frames.empty() ? 0 : m_depths[parent] + 1);
        m_frames.push_back({.name = std::move(name)});
        m_items.push_back({.frame = parent, .rank = rank});
        return static_cast<int>(m_frames.size()) - 1;
    }

    int frameEnteredBy(int item)
    {
        const Node &enter = *m_nodes[item];
        const std::string name = enter.attributeOr<std::string>("frame_name", "");
        const auto [found, isNew] = m_frameByName.try_emplace({m_items[item].frame, name});
        if (isNew)
            found->second = addFrame(m_items[item].frame, name, item);
        m_frames[found->second].enters.push_back(&enter);
        return found->second;
    }

    void place(int item)
    {
        const Node &node = *m_nodes[item];
        SmallVector<int, 4> sources;
        int frame = 0;
        forEachDependency(node, m_captures, [&](const Node &source) {
            const auto found = m_itemOfNode.find(&source);
            if (found == m_itemOfNode.end())
                return;
            if (const int given = m_items[found->second].usersFrame; m_depths[given] > m_depths[frame])
                frame = given;
            if (roleOf(source) != Role::NextIteration)
                sources.push_back(found->second);
        });
        m_itemOfNode[&node] = item;
        m_items[item].frame = frame;
        m_items[item].rank = isLoopMerge(node) ? item - static_cast<int>(m_nodes.size()) : item;
        for (const int source : sources)
            connect(source, item);

        const Role role = roleOf(node);
        if (frame == 0 && (role == Role::Exit || role == Role::NextIteration))
            failAt(node, "This " + node.op.name() + " lies in no loop.");
        const int usersFrame = role == Role::Enter  ? frameEnteredBy(item)
                               : role == Role::Exit ? parentOf(frame)
                                                    : frame;
        m_items[item].usersFrame = usersFrame;
    }

    /// Adds an edge from `source` to `user`. An end that lies in a deeper frame is replaced by that frame.
    void connect(int source, int user)
    {
        int around = m_items[user].frame;
        while (m_depths[around] > m_depths[m_items[source].usersFrame])
            around = parentOf(around);
        if (around != m_items[source].usersFrame)
            failAt(*m_nodes[user], "It takes '" + m_nodes[source]->name + "' from another loop than its own.");
        while (m_items[source].frame != m_items[user].frame) {
            int &deeper = m_depths[m_items[source].frame] > m_depths[m_items[user].frame] ? source : user;
            deeper = itemOfFrame(m_items[deeper].frame);
        }
        m_items[source].successors.push_back(user);
        ++m_items[user].waitingFor;
    }

    void sort()
    {
        std::priority_queue<std::pair<int, int>, std::vector<std::pair<int, int>>, std::greater<>> ready;
        for (int item = 0; item < std::ssize(m_items); ++item) {
            if (m_items[item].waitingFor == 0 && item != itemOfFrame(0))
                ready.emplace(m_items[item].rank, item);
        }
        while (!ready.empty()) {
            const int item = ready.top().second;
            ready.pop();
            m_frames[m_items[item].frame].steps.push_back(item < itemOfFrame(0)
                                                              ? FramePlan::Step{.node = m_nodes[item]}
                                                              : FramePlan::Step{.frame = item - itemOfFrame(0)});
            for (const int successor : m_items[item].successors) {
                if (--m_items[successor].waitingFor == 0)
                    ready.emplace(m_items[successor].rank, successor);
            }
        }
        for (int frame = 1; frame < std::ssize(m_frames); ++frame) {
            if (m_items[itemOfFrame(frame)].waitingFor > 0)
                throw Error({.node = m_frames[frame].enters.back()->name,
                             .cause = "The loop '" + m_frames[frame].name + "' waits for one of its own results.",
                             .remedy = "Give each loop a frame_name of its own."});
        }
    }

    std::span<const Node *const> m_nodes;
    const Captures &m_captures;
    std::vector<Item> m_items;
    std::unordered_map<const Node *, int> m_itemOfNode;
    std::vector<FramePlan> m_frames;
    std::vector<int> m_depths;
    std::map<std::pair<int, std::string>, int> m_frameByName;
};

} // namespace

std::vector<FramePlan> planFrames(std::span<const Node *const> nodes, const Captures &captures)
{
    return FramePlanner(nodes, captures).plan();
}

bool isLoopMerge(const Node &node)
{
    return roleOf(node) == Role::Merge && std::ranges::any_of(node.inputs, [](const Value &input) {
               return roleOf(*input.node) == Role::NextIteration;
           });
}

} // namespace switchyard
