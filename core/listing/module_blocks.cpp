#include "core/listing/module_blocks.h"

#include "core/support/ranges.h"
#include "core/support/text.h"

#include <algorithm>

namespace switchyard::listing {
namespace {

constexpr std::string_view opening = "with module(\"";
constexpr size_t fewestLines = 3;

/// A line, with the blocks that it opens. No module's block can begin or end inside it.
struct Unit {
    size_t begin = 0;
    size_t end = 0;
    /// Outermost first. Empty if the file does not say, and then the unit goes with its neighbours.
    std::vector<SourceModule> modules;
};

struct Block {
    size_t begin = 0;
    size_t end = 0;
    std::string name;
    std::string className;
};

/// Some lines of one depth that are still to be divided.
struct Task {
    std::vector<Unit> units;
    /// Which of each unit's modules divides them.
    size_t level = 0;
    /// Of the nearest module that has a block around them.
    std::string outerPath;
};

/// The last unit that belongs in one block with `first`. A mask that all layers share is computed in the midst of the
/// first layer, so a few lines of the modules around do not end a run.
size_t lastOfRun(const std::vector<Unit> &units, size_t first, size_t level)
{
    constexpr size_t mostStrayLines = 4;
    size_t last = first;
    size_t strayLines = 0;
    for (size_t next = first + 1; next < units.size() && strayLines <= mostStrayLines; ++next) {
        const std::vector<SourceModule> &modules = units[next].modules;
        if (modules.size() <= level) {
            strayLines += modules.empty() ? 0 : units[next].end - units[next].begin;
            continue;
        }
        if (modules[level] != units[first].modules[level])
            break;
        last = next;
        strayLines = 0;
    }
    return last;
}

class BlockFinder {
public:
    BlockFinder(const std::vector<Line> &lines, const ModulesOf &modulesOf) : m_lines(lines), m_modulesOf(modulesOf) {}

    /// Each comes before those inside it.
    std::vector<Block> find()
    {
        addTask(0, m_lines.size(), "");
        while (!m_tasks.empty())
            divide(takeLast(m_tasks));
        std::ranges::stable_sort(m_blocks, {}, &Block::begin);
        return std::move(m_blocks);
    }

private:
    void addTask(size_t begin, size_t end, const std::string &outerPath)
    {
        Task task = {.outerPath = outerPath};
        for (size_t at = begin; at < end; ++at) {
            const Line &line = m_lines[at];
            const bool goesOn = line.depth > m_lines[begin].depth || line.code == "else:"
                                || line.code.starts_with("elif ") || line.code == "):" || line.code == "}";
            if (!goesOn || task.units.empty()) {
                const bool isMade = line.step && !line.code.starts_with("return ");
                task.units.push_back({at, at, isMade ? m_modulesOf(*line.step) : std::vector<SourceModule>()});
            }
            task.units.back().end = at + 1;
        }
        m_tasks.push_back(std::move(task));
    }

    void addTasksInside(const Unit &unit, const std::string &outerPath)
    {
        for (size_t at = unit.begin; at < unit.end;) {
            const size_t header = at++;
            while (at < unit.end && m_lines[at].depth > m_lines[header].depth)
                ++at;
            if (m_lines[header].opensBlock())
                addTask(header + 1, at, outerPath);
        }
    }

    void divide(Task task)
    {
        std::vector<Unit> &units = task.units;
        const size_t lineCount = units.empty() ? 0 : units.back().end - units.front().begin;
        for (size_t first = 0, last = 0; first < units.size(); first = ++last) {
            if (units[first].modules.size() <= task.level) {
                addTasksInside(units[first], task.outerPath);
                continue;
            }
            const SourceModule module = units[first].modules[task.level];
            last = lastOfRun(units, first, task.level);
            const size_t size = units[last].end - units[first].begin;
            const bool isNearlyAll = task.outerPath.empty() ? 4 * size > 3 * lineCount : size == lineCount;
            const bool isOpen = task.outerPath == module.path || task.outerPath.starts_with(module.path + ".");
            const bool hasBlock =
                size >= fewestLines && last > first && !isNearlyAll && !isOpen && !module.path.empty();
            if (hasBlock) {
                const size_t outerLength = task.level == 0 ? 0 : units[first].modules[task.level - 1].path.size();
                m_blocks.push_back({units[first].begin, units[last].end,
                                    module.path.substr(outerLength == 0 ? 0 : outerLength + 1), module.className});
            }
            m_tasks.push_back(
                {{std::move_iterator(units.begin() + first), std::move_iterator(units.begin() + last + 1)},
                 task.level + 1,
                 hasBlock ? module.path : task.outerPath});
        }
    }

    const std::vector<Line> &m_lines;
    const ModulesOf &m_modulesOf;
    std::vector<Task> m_tasks;
    std::vector<Block> m_blocks;
};

} // namespace

void addModuleBlocks(std::vector<Line> &lines, const ModulesOf &modulesOf)
{
    const std::vector<Block> blocks = BlockFinder(lines, modulesOf).find();
    std::vector<Line> result;
    result.reserve(lines.size() + blocks.size());
    std::vector<size_t> ends;
    auto block = blocks.begin();
    for (size_t at = 0; at < lines.size(); ++at) {
        Line &line = lines[at];
        while (!ends.empty() && ends.back() == at)
            ends.pop_back();
        for (; block != blocks.end() && block->begin == at; ++block) {
            result.push_back({.depth = line.depth + static_cast<int>(ends.size()),
                              .code = std::string(opening) + printable(block->name) + "\"):",
                              .comment = printable(block->className),
                              .region = line.opensBlock() ? line.region->enclosing() : line.region});
            ends.push_back(block->end);
        }
        line.depth += static_cast<int>(ends.size());
        result.push_back(std::move(line));
    }
    lines = std::move(result);
}

bool opensModule(const Line &line)
{
    return line.code.starts_with(opening);
}

} // namespace switchyard::listing
