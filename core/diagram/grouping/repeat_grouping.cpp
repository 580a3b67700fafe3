#include "core/diagram/grouping/repeat_grouping.h"

#include "core/support/ranges.h"

#include <array>
#include <map>
#include <set>

namespace switchyard::diagram {
namespace {

/// In cards. Two small modules, or two loops, are easier to read without a box around them.
constexpr int minPairedGroupSize = 8;
/// A repeat of more blocks than this opens into the first and a repeat of the others.
constexpr size_t maxBlocksAtFirst = 2;
/// That one opens into shorter repeats if it has more than this.
constexpr size_t maxBlocksInRow = 24;
constexpr size_t blocksInShorterRow = 10;

/// What a residual section of an unnamed block is, if its matrix products tell.
std::string_view sectionName(const BlockStructure &structure)
{
    if (structure.projections < 2)
        return {};
    return structure.products == 0 ? "MLP" : structure.products <= 2 ? "attention" : "";
}

/// "past.*.key" for "past.3.key".
std::string patternOf(std::string_view name)
{
    std::string pattern;
    for (const char letter : name) {
        if (letter < '0' || letter > '9')
            pattern += letter;
        else if (!pattern.ends_with('*'))
            pattern += '*';
    }
    return pattern;
}

} // namespace

RepeatGrouper::RepeatGrouper(GroupMaker &maker, const Graph &graph, const std::vector<Node *> &nodes)
    : m_maker(maker), m_graph(graph), m_structures(graph, nodes)
{
}

Members RepeatGrouper::byLikeNames(const Members &members)
{
    const auto isModule = [&](int member) {
        const Box &box = m_maker.box(member);
        return box.kind == BoxKind::Group
               || ((box.kind == BoxKind::Owner || box.kind == BoxKind::Frame) && box.loops > 0);
    };
    std::set<std::pair<uint64_t, std::string>> seen;
    const auto isSecond = [&](int member) {
        return isModule(member) && !seen.emplace(m_maker.traits(member).ops, stemOf(m_maker.box(member).title)).second;
    };
    if (std::ranges::none_of(members, isSecond))
        return members;
    const MemberGraph graph = m_maker.graphOf(members);
    const auto mayJoin = transformed(graph, [&](const Member &member) { return isModule(member.box); });
    return group(graph, findLikeNeighbours(graph, mayJoin), "block");
}

Members RepeatGrouper::byParallelBlocks(const Members &members)
{
    const MemberGraph graph = m_maker.graphOf(members);
    return group(graph, findParallelBlocks(graph), "branch");
}

Members RepeatGrouper::bySerialBlocks(const Members &members)
{
    const MemberGraph graph = m_maker.graphOf(members);
    const SerialBlocks found = findSerialBlocks(graph);
    return group(graph, found.rows, "block", found.sectionOf);
}

Members RepeatGrouper::byLikeInputs(const Members &members)
{
    std::map<std::string, Members> alike;
    for (const int member : members) {
        const Node &node = *m_graph.find(m_maker.box(member).node);
        if (m_maker.box(member).kind == BoxKind::Node && roleOf(node) == Role::Input)
            alike[patternOf(node.name)].push_back(member);
    }
    std::set<int> taken;
    Members grouped;
    for (const auto &[pattern, inputs] : alike) {
        if (inputs.size() < 2)
            continue;
        taken.insert(inputs.begin(), inputs.end());
        grouped.push_back(m_maker.add({.kind = BoxKind::Inputs,
                                       .children = inputs,
                                       .title = pattern,
                                       .copies = static_cast<int>(inputs.size())}));
    }
    std::ranges::copy_if(members, std::back_inserter(grouped), [&](int member) { return !taken.contains(member); });
    return grouped;
}

Members RepeatGrouper::group(const MemberGraph &graph, const std::vector<LikeBlocks> &rows, const std::string &noun,
                             const std::vector<int> &sectionOf)
{
    Members grouped = transformed(graph, &Member::box);
    for (const LikeBlocks &row : rows) {
        const auto structures = transformed(
            row, [&](const Places &block) { return m_structures.of(m_maker.boxes(), boxesAt(graph, block)); });
        for (size_t begin = 0, end = 1; begin < row.size(); begin = end++) {
            while (end < row.size() && structures[end].wiring == structures[begin].wiring)
                ++end;
            const Member &first = graph[row[begin][0]];
            const bool isOneBox = row[begin].size() == 1;
            if (end - begin
                < (isOneBox && (first.size < minPairedGroupSize || !m_maker.box(first.box).isGroup()) ? 3 : 2))
                continue;
            const Box &example = m_maker.box(first.box);
            std::string title = !isOneBox                        ? noun
                                : example.kind == BoxKind::Group ? stemOf(example.title)
                                : example.kind == BoxKind::Frame ? "frame"
                                : example.key.empty() || example.kind == BoxKind::Owner
                                    ? std::string(titleOf(*m_graph.find(example.node)))
                                    : noun;
            Members blocks;
            for (size_t index = begin; index < end; ++index) {
                blocks.push_back(makeBlock(graph, row[index], noun + " " + std::to_string(index - begin), sectionOf));
                for (const int place : row[index])
                    grouped[place] = noBox;
            }
            grouped[row[end - 1].back()] =
                makeRepeat(blocks, title.empty() ? noun : title, std::span(structures).subspan(begin, end - begin));
        }
    }
    std::erase(grouped, noBox);
    return grouped;
}

int RepeatGrouper::makeBlock(const MemberGraph &graph, const Places &block, std::string title,
                             const std::vector<int> &sectionOf)
{
    if (block.size() == 1) {
        // A list of modules gives each only a number.
        if (Box &module = m_maker.box(graph[block[0]].box);
            module.kind == BoxKind::Group && stemOf(module.title).empty())
            module.title.insert(0, "block ");
        return graph[block[0]].box;
    }
    std::map<int, Members> sections;
    for (const int place : block)
        sections[sectionOf.empty() ? 0 : sectionOf[place]].push_back(graph[place].box);
    Members children;
    for (auto &[number, members] : sections) {
        const bool isPart = sections.size() > 1 && members.size() > 1;
        const std::string_view name = isPart ? sectionName(m_structures.of(m_maker.boxes(), members)) : "";
        if (name.empty())
            children.insert(children.end(), members.begin(), members.end());
        else
            children.push_back(m_maker.add({.kind = BoxKind::Block, .children = members, .title = std::string(name)}));
    }
    return m_maker.add({.kind = BoxKind::Block, .children = std::move(children), .title = std::move(title)});
}

int RepeatGrouper::makeRepeat(const Members &blocks, const std::string &title,
                              std::span<const BlockStructure> structures)
{
    const std::string className = m_maker.box(blocks[0]).className;
    // A box, and the blocks that it holds.
    using Part = std::pair<int, std::span<const BlockStructure>>;
    const auto around = [&](std::span<const Part> parts) {
        if (parts.size() == 1)
            return parts[0];
        const std::span held(parts.front().second.begin(), parts.back().second.end());
        return Part(m_maker.add({.kind = BoxKind::Repeat,
                                 .children = transformed(parts, &Part::first),
                                 .title = title,
                                 .className = className,
                                 .copies = static_cast<int>(held.size()),
                                 .variations = variationsAmong(held)}),
                    held);
    };
    std::vector<Part> parts;
    for (const int block : blocks)
        parts.emplace_back(block, structures.subspan(parts.size(), 1));
    if (parts.size() <= maxBlocksAtFirst)
        return around(parts).first;
    const Part first = parts[0];
    parts.erase(parts.begin());
    while (parts.size() > maxBlocksInRow) {
        std::vector<Part> rows;
        for (size_t start = 0; start < parts.size(); start += blocksInShorterRow)
            rows.push_back(around(std::span(parts).subspan(start, std::min(blocksInShorterRow, parts.size() - start))));
        parts = std::move(rows);
    }
    return around(std::array{first, around(parts)}).first;
}

} // namespace switchyard::diagram
