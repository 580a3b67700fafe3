#include "core/passes/structure/frames_to_while.h"

#include "core/ops/op.h"
#include "core/support/disjoint_sets.h"

namespace switchyard {
namespace {

/// Each Enter opens a frame of its own, and frames are united wherever a node uses both.
class FrameSets {
public:
    static constexpr int root = 0;

    int open(int parent)
    {
        m_frames.push_back({parent, m_frames[parent].depth + 1});
        return static_cast<int>(m_frames.size()) - 1;
    }

    int parentOf(int frame) const { return m_frames[frame].parent; }
    int find(int frame) { return m_sets.find(frame); }
    int count() const { return static_cast<int>(m_frames.size()); }

    /// Notes that one node uses values of both frames, and returns the deeper. The other is united with the ancestor at
    /// its depth, since a loop may use an outer value directly.
    int meet(int a, int b)
    {
        if (m_frames[a].depth < m_frames[b].depth)
            std::swap(a, b);
        if (b == root)
            return a;
        int level = a;
        while (m_frames[level].depth > m_frames[b].depth)
            level = parentOf(level);
        for (; m_sets.unite(level, b); b = parentOf(b))
            level = parentOf(level);
        return a;
    }

private:
    struct Entry {
        int parent = root;
        int depth = 0;
    };

    std::vector<Entry> m_frames = {{}};
    DisjointSets m_sets;
};

} // namespace

Frames findFrames(const Region &region, const LocalCaptures &captures)
{
    FrameSets sets;
    std::unordered_map<NodeId, int> frameOf(region.nodes.size());
    const auto frameAround = [&](const Node &node) {
        int frame = FrameSets::root;
        forEachDependency(node, captures, [&](const Node &source) {
            if (const auto found = frameOf.find(source.id); found != frameOf.end())
                frame = sets.meet(frame, roleOf(source) == Role::Exit ? sets.parentOf(found->second) : found->second);
        });
        return frame;
    };
    for (const Node *node : region.nodes) {
        const int frame = frameAround(*node);
        frameOf[node->id] = roleOf(*node) == Role::Enter ? sets.open(frame) : frame;
    }
    for (const Node *node : region.nodes) {
        if (roleOf(*node) == Role::Merge)
            frameAround(*node); // Now the back edges are known too.
    }

    Frames found;
    std::vector<int> indexOf(sets.count(), Frame::none);
    for (int frame = 1; frame < sets.count(); ++frame) {
        if (sets.find(frame) == frame) {
            indexOf[frame] = static_cast<int>(found.frames.size());
            found.frames.push_back({.parent = indexOf[sets.find(sets.parentOf(frame))]});
        }
    }
    for (Node *node : region.nodes) {
        const int index = indexOf[sets.find(frameOf[node->id])];
        (index == Frame::none ? found.outside : found.frames[index].nodes).push_back(node);
    }
    return found;
}

} // namespace switchyard
