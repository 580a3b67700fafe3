#include "core/diagram/grouping/grouping.h"

#include "core/diagram/grouping/block_structures.h"
#include "core/diagram/grouping/repeat_grouping.h"
#include "core/diagram/grouping/slices.h"
#include "core/graph/walk.h"
#include "core/support/context.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <map>

namespace switchyard::diagram {
namespace {

/// A box of more children than this is searched for blocks that no name tells of.
constexpr size_t maxChildrenUnsearched = 16;
/// A box of more children than this is cut into slices.
constexpr size_t maxChildren = 40;
/// The lower limit for a box whose children are all groups, since those are tall and mostly stand in one line.
constexpr size_t maxChildGroups = 24;
/// A box of more children than this that slices cannot help is cut into bundles.
constexpr size_t maxChildrenUnbundled = 64;
/// Beside more loose boxes than this, a loop, a cond or a repeat would have no room to start open.
constexpr size_t fewBesideLargeBox = 8;
constexpr size_t maxSliceTitleLength = 30;
constexpr size_t maxKeyLength = 4096;
constexpr size_t minSlice = 4;
constexpr size_t slicesAtOnce = 12;
constexpr size_t minLikeSources = 4;
constexpr size_t minUnused = 6;
constexpr size_t fewInputs = 6;
/// In cards.
constexpr int smallModule = 8;
constexpr int largeRepeat = 16;
constexpr int largeModule = 32;
/// At the top of a region, a module with this share of the members gets no box: it would only be one more to open.
constexpr size_t dominantPercent = 85;

class Grouper {
public:
    Grouper(const Graph &graph, const Region &root, const Folding &folding, const std::vector<bool> &used,
            Hierarchy &tree)
        : m_graph(graph), m_nodes(nodesAndParametersWithin(root)), m_modules(findModules(graph, m_nodes, folding)),
          m_maker(tree.boxes, findBoxTraits(graph, root, tree, m_modules, used)), m_repeats(m_maker, graph, m_nodes)
    {
    }

    void run(size_t fewest)
    {
        // Each new group is appended, and so has its turn in this loop too.
        for (int index = 0; index < std::ssize(m_maker.boxes()); ++index) {
            const Box &box = m_maker.box(index);
            if (box.isGroup() ? box.kind != BoxKind::Repeat : box.children.size() > fewest)
                regroup(index);
        }
    }

private:
    void regroup(int index)
    {
        throwIfStopped();
        const BoxKind kind = m_maker.box(index).kind;
        const bool isRegion = !m_maker.box(index).isGroup();
        Members kept;
        Members members;
        for (const int child : m_maker.box(index).children)
            (m_maker.traits(child).pinned ? kept : members).push_back(child);
        const int unused = isRegion ? setAsideUnused(members, m_maker.box(index).key) : noBox;
        if (kind == BoxKind::Root)
            keepInputsApart(members, kept);
        const bool hasModules = isRegion || kind == BoxKind::Group || kind == BoxKind::Unused;
        if (hasModules)
            members = byModule(members, index);
        if (hasModules || kind == BoxKind::Block) {
            if (members.size() > maxChildrenUnsearched)
                members = m_repeats.byParallelBlocks(members);
            members = m_repeats.byLikeNames(members);
            if (members.size() > maxChildrenUnsearched)
                members = m_repeats.bySerialBlocks(members);
            if (members.size() > maxChildren)
                members = byBank(members);
            if (members.size() > maxChildren || std::ranges::any_of(members, [&](int box) { return needsRoom(box); }))
                members = byLooseSlices(members);
            members = byLikeSources(members);
        }
        const bool allGroups = std::ranges::all_of(members, [&](int member) { return m_maker.box(member).isGroup(); });
        if (members.size() > (allGroups ? maxChildGroups : maxChildren))
            members = bySlices(members);
        if (members.size() > maxChildrenUnbundled)
            members = byBundles(members);
        kept.insert(kept.end(), members.begin(), members.end());
        if (unused != noBox)
            kept.push_back(unused);
        m_maker.setChildren(index, std::move(kept));
    }

    int setAsideUnused(Members &members, const std::string &key)
    {
        const auto isUnused = [&](int member) { return !m_maker.traits(member).used; };
        Members unused = filtered(members, isUnused);
        if (unused.size() < minUnused || unused.size() == members.size())
            return noBox;
        std::erase_if(members, isUnused);
        return m_maker.add(
            {.kind = BoxKind::Unused, .children = std::move(unused), .title = "unused", .key = key + " unused"});
    }

    /// The caches of a decoder are too many to show one by one, but belong to none of its layers.
    void keepInputsApart(Members &members, Members &kept)
    {
        if (m_graph.inputs.size() > fewInputs) {
            kept = m_repeats.byLikeInputs(kept);
            members = m_repeats.byLikeInputs(members);
        }
        const auto isInput = [&](int member) {
            const Box &box = m_maker.box(member);
            return box.kind == BoxKind::Inputs
                   || (box.kind == BoxKind::Node && roleOf(*m_graph.find(box.node)) == Role::Input);
        };
        if (const Members inputs = filtered(members, isInput); inputs.size() <= slicesAtOnce) {
            kept.insert(kept.end(), inputs.begin(), inputs.end());
            std::erase_if(members, isInput);
        }
    }

    /// The innermost module that holds nearly all members.
    int dominantModule(const Members &members)
    {
        for (int outer = 0;;) {
            std::map<int, size_t> counts;
            for (const int member : members)
                ++counts[m_modules.childTowards(outer, m_maker.traits(member).module)];
            const auto found = std::ranges::find_if(counts, [&](const auto &count) {
                return count.first != outer && count.second * 100 >= members.size() * dominantPercent;
            });
            if (found == counts.end())
                return outer;
            outer = found->first;
        }
    }

    Members byModule(const Members &members, int parent)
    {
        const bool isModule = m_maker.box(parent).kind == BoxKind::Group;
        const int base = isModule ? m_maker.traits(parent).module : dominantModule(members);
        // The module whose box a member goes into, or 0 if it lies in `base` or around it.
        const auto moduleOf = [&](int member) {
            const int module = m_maker.traits(member).module;
            const int outer = m_modules.common(base, module);
            return outer == module ? 0 : m_modules.childTowards(outer, module);
        };
        if (std::ranges::all_of(members, [&](int member) { return moduleOf(member) == 0; }))
            return members;

        const MemberGraph graph = m_maker.graphOf(members);
        std::vector<int> partOf;
        std::unordered_map<int, int> partOfModule;
        for (int place = 0; place < std::ssize(graph); ++place) {
            const int module = moduleOf(graph[place].box);
            partOf.push_back(module == 0 ? place : partOfModule.try_emplace(module, place).first->second);
        }
        std::vector<Places> pieces = splitIntoAcyclicPieces(graph, partOf);
        std::ranges::sort(pieces, {}, [](const Places &piece) { return piece.back(); });
        Members grouped;
        std::unordered_map<int, int> calls;
        for (const Places &piece : pieces) {
            const int module = moduleOf(graph[piece[0]].box);
            grouped.push_back(module == 0 ? graph[piece[0]].box
                                          : makeModule(boxesAt(graph, piece), module, parent, calls[module]++));
        }
        return grouped;
    }

    /// `call` counts the boxes that the module has already.
    int makeModule(Members members, int module, int parent, int call)
    {
        int inner = m_maker.traits(members[0]).module;
        for (const int member : members)
            inner = m_modules.common(inner, m_maker.traits(member).module);
        if (members.size() == 1) {
            // TensorFlow has a scope for many a helper of one op, whose name would only repeat the op's.
            const bool tells = m_maker.traits(members[0]).holdsWeights || !m_modules.all[inner].className.empty();
            if (tells && m_maker.box(members[0]).kind == BoxKind::Node)
                m_maker.box(members[0]).title = m_modules.all[inner].name;
            return members[0];
        }
        // A module keeps its key from stage to stage. Each key holds those around it, so a very long one is abridged.
        const std::string &outer = m_maker.box(parent).key;
        const std::string around = outer.size() > maxKeyLength ? std::to_string(hashOfText(outer)) : outer;
        const int group = m_maker.add({.kind = BoxKind::Group,
                                       .children = std::move(members),
                                       .title = m_modules.path(m_modules.all[module].parent, inner),
                                       .className = m_modules.all[inner].className,
                                       .key = around + " " + m_modules.path(0, module) + " " + std::to_string(call)});
        m_maker.traits(group).module = inner;
        return group;
    }

    Members byBank(const Members &members)
    {
        std::unordered_map<std::string_view, Members> banks;
        for (const int member : members)
            banks[m_maker.traits(member).bank].push_back(member);
        Members grouped;
        for (const int member : members) {
            const std::string_view op = m_maker.traits(member).bank;
            const Members &bank = banks[op];
            if (op.empty() || bank.size() < 3)
                grouped.push_back(member);
            else if (member == bank.front())
                grouped.push_back(m_maker.add({.kind = BoxKind::Bank, .children = bank, .title = std::string(op)}));
        }
        return grouped;
    }

    /// Cards that no edge leads to, such as the slices of a cell's weights, would otherwise all stand in one wide row.
    Members byLikeSources(const Members &members)
    {
        const auto isSource = [&](int member) {
            const BoxTraits &traits = m_maker.traits(member);
            return m_maker.box(member).kind == BoxKind::Node && m_maker.box(member).title.empty()
                   && traits.sources.empty() && !traits.fedFromOutside && !traits.controlFlow
                   && roleOf(*m_graph.find(m_maker.box(member).node)) == Role::Plain;
        };
        if (filtered(members, isSource).size() < minLikeSources)
            return members;
        std::map<std::pair<std::string_view, Places>, Members> alike;
        for (const Member &member : m_maker.graphOf(members)) {
            if (isSource(member.box))
                alike[{m_graph.find(m_maker.box(member.box).node)->op.name(),
                       Places(member.users.begin(), member.users.end())}]
                    .push_back(member.box);
        }
        Members banks;
        for (const auto &[likeness, bank] : alike) {
            if (bank.size() >= minLikeSources && bank.size() < members.size())
                banks.push_back(m_maker.add({.kind = BoxKind::Bank,
                                             .children = bank,
                                             .title = std::string(likeness.first),
                                             .copies = static_cast<int>(bank.size())}));
        }
        const auto isLoose = [&](int member) { return banks.empty() || m_maker.box(member).parent < banks.front(); };
        Members grouped = filtered(members, isLoose);
        grouped.insert(grouped.end(), banks.begin(), banks.end());
        return grouped;
    }

    bool needsRoom(int member)
    {
        const BoxKind kind = m_maker.box(member).kind;
        const BoxTraits &traits = m_maker.traits(member);
        return (traits.controlFlow && kind != BoxKind::Node) || (kind == BoxKind::Repeat && traits.size >= largeRepeat)
               || (kind == BoxKind::Group && traits.size >= largeModule);
    }

    /// How a slice's title names one of its ends.
    std::string endTitle(int member, bool first)
    {
        while (m_maker.box(member).kind == BoxKind::Slice)
            member = first ? m_maker.box(member).children.front() : m_maker.box(member).children.back();
        const Box &box = m_maker.box(member);
        const Node &node = *m_graph.find(box.node);
        return nameTail(!box.title.empty()                                  ? box.title
                        : roleOf(node) == Role::Input || node.isParameter() ? node.name
                                                                            : titleOf(node),
                        20);
    }

    /// Whether a slice only works out which positions an attention may look at: as flags, or as a choice of two
    /// numbers.
    bool makesMask(const Members &slice)
    {
        const Box &last = m_maker.box(slice.back());
        const Node &node = *m_graph.find(last.node);
        if (last.kind != BoxKind::Node || node.outputCount() != 1 || node.outputs[0].shape.rank() < 3)
            return false;
        const auto isComputedFloat = [](Value input) {
            return input && isFloat(input.type().dtype) && !storedBehind(*input.node);
        };
        const auto takesFloats = [&](int member) {
            const Box &box = m_maker.box(member);
            return box.kind != BoxKind::Node || std::ranges::any_of(m_graph.find(box.node)->inputs, isComputedFloat);
        };
        const DType dtype = node.outputs[0].dtype;
        return (dtype == DType::Bool || (isFloat(dtype) && meaningOf(node) == Meaning::Select))
               && std::ranges::none_of(slice, takesFloats);
    }

    Members makeSlices(const MemberGraph &graph, const std::vector<Places> &slices)
    {
        Members grouped;
        for (const Places &slice : slices) {
            Members members = boxesAt(graph, slice);
            const bool hasGroup =
                std::ranges::any_of(members, [&](int member) { return m_maker.box(member).isGroup(); });
            if (members.size() < (hasGroup ? 2 : minSlice) || members.size() == graph.size()) {
                grouped.insert(grouped.end(), members.begin(), members.end());
                continue;
            }
            const std::string first = endTitle(members.front(), true);
            std::string title = first + " … " + endTitle(members.back(), false);
            if (makesMask(members))
                title = "mask";
            else if (characterCount(title) > maxSliceTitleLength)
                title = first + " …";
            grouped.push_back(
                m_maker.add({.kind = BoxKind::Slice, .children = std::move(members), .title = std::move(title)}));
        }
        return grouped;
    }

    /// Slices what lies between the boxes that tell what the model is: control flow, modules with weights, and a head.
    Members byLooseSlices(const Members &members)
    {
        const auto isLoose = [&](int member) {
            const Box &box = m_maker.box(member);
            const BoxTraits &traits = m_maker.traits(member);
            const bool isLayer = traits.holdsWeights && (!box.title.empty() || traits.feedsOutside);
            return !traits.controlFlow && traits.size <= smallModule && !isLayer;
        };
        if (filtered(members, isLoose).size() <= fewBesideLargeBox)
            return members;
        const MemberGraph graph = m_maker.graphOf(members);
        const auto mayJoin = transformed(graph, [&](const Member &member) { return isLoose(member.box); });
        if (std::ranges::count(mayJoin, false) == 0)
            return members;
        return makeSlices(graph, findSlices(graph, mayJoin, 0, static_cast<int>(graph.size())));
    }

    Members bySlices(const Members &members)
    {
        const MemberGraph graph = m_maker.graphOf(members);
        const size_t wanted = std::clamp<size_t>(members.size() / slicesAtOnce, 4, slicesAtOnce);
        return makeSlices(graph, findSlices(graph, std::vector<bool>(graph.size(), true), wanted,
                                            static_cast<int>(graph.size() / 2)));
    }

    /// For a mesh or a crowd, in which no few members can be taken as one step.
    Members byBundles(const Members &members)
    {
        const Members ordered = transformed(m_maker.graphOf(members), &Member::box);
        const size_t count = std::clamp<size_t>(members.size() / (2 * slicesAtOnce), 3, slicesAtOnce);
        Members bundles;
        for (size_t i = 0; i < count; ++i) {
            const auto at = [&](size_t part) {
                return ordered.begin() + static_cast<ptrdiff_t>(ordered.size() * part / count);
            };
            bundles.push_back(m_maker.add({.kind = BoxKind::Bundle,
                                           .children = {at(i), at(i + 1)},
                                           .title = "part " + std::to_string(i + 1) + " of " + std::to_string(count)}));
        }
        return bundles;
    }

    const Graph &m_graph;
    const std::vector<Node *> m_nodes;
    const Modules m_modules;
    GroupMaker m_maker;
    RepeatGrouper m_repeats;
};

} // namespace

void groupBoxes(const Graph &graph, const Region &root, const Folding &folding, const std::vector<bool> &used,
                size_t fewest, Hierarchy &tree)
{
    Grouper(graph, root, folding, used, tree).run(fewest);
}

} // namespace switchyard::diagram
