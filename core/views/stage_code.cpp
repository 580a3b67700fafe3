#include "core/views/stage_code.h"

#include "core/diagram/grouping/modules.h"
#include "core/graph/walk.h"
#include "core/listing/fault_comments.h"
#include "core/listing/module_blocks.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

namespace switchyard {
namespace {

/// The same for "layers.0" and "layers.1".
std::string kindOfModule(const listing::Line &line)
{
    std::string kind = line.code + line.comment;
    std::erase_if(kind, [](char character) { return absl::ascii_isdigit(character); });
    return kind;
}

/// These are the modules that the pictures have boxes for.
void addModules(std::vector<listing::Line> &lines, const Graph &graph)
{
    const diagram::Folding folding =
        diagram::findFolding(graph, regionsWithin(graph.root()), std::vector<bool>(graph.idLimit(), true), true);
    const diagram::Modules modules = diagram::findModules(graph, nodesAndParametersWithin(graph.root()), folding);
    listing::addModuleBlocks(lines, [&](const Node &node) {
        std::vector<SourceModule> chain;
        if (folding.hosts[node.id])
            return chain;
        for (int at = modules.ofNode[node.id]; at > 0; at = modules.all[at].parent)
            chain.push_back({modules.all[at].name, modules.all[at].className});
        chain.emplace_back();
        std::ranges::reverse(chain);
        for (size_t level = 2; level < chain.size(); ++level)
            chain[level].path.insert(0, chain[level - 1].path + '.');
        return chain;
    });
}

} // namespace

std::vector<listing::Line> listStage(const Conversion &conversion, Stage stage, const Region *region, bool withModules)
{
    const Graph &graph = conversion.graph(stage);
    std::vector<listing::Line> lines = listing::listGraph(graph, region);
    listing::commentOnFaults(lines, graph, region, conversion.faults());
    if (withModules)
        addModules(lines, graph);
    return lines;
}

Code::Code(std::shared_ptr<const Graph> listed, std::vector<listing::Line> itsLines)
    : graph(std::move(listed)), lines(std::move(itsLines)), index(lines, *graph)
{
}

std::string Code::text() const
{
    std::string all;
    for (const listing::Line &line : lines)
        all.append(all.empty() ? "" : "\n").append(line.text());
    return all;
}

std::vector<bool> Code::firstFolds() const
{
    constexpr int longestUnfolded = 60;
    // Modules of this many lines are seldom of the same length by chance.
    constexpr int shortestTwin = 16;
    std::vector<bool> folds(lines.size());
    std::map<std::optional<int>, int> lastModuleUnder;
    const auto sizeOf = [this](int line) { return index.endOfBlock(line) - line; };
    for (int line = 0; lineCount() > longestUnfolded && line < lineCount(); ++line) {
        if (!listing::opensModule(lines[line]))
            continue;
        const int last = std::exchange(lastModuleUnder.try_emplace(index.parentOf(line), line).first->second, line);
        const bool isAlike = kindOfModule(lines[line]) == kindOfModule(lines[last])
                             || (sizeOf(line) == sizeOf(last) && sizeOf(line) >= shortestTwin);
        folds[line] = isAlike && lines[line].code != lines[last].code;
    }
    return folds;
}

const listing::Mention *Code::mentionAt(int line, size_t byte) const
{
    const listing::Mention *innermost = nullptr;
    for (const listing::Mention &mention : lines[line].mentions) {
        if (mention.begin <= byte && byte < mention.end)
            innermost = &mention;
    }
    return innermost;
}

const Node *Code::nodeOf(int line) const
{
    // A module stands for the last thing that it computes.
    if (listing::opensModule(lines[line])) {
        int last = index.endOfBlock(line) - 1;
        while (!lines[last].step)
            --last;
        const Node *node = lines[last].step;
        while (node->parent->owner != lines[line].region->owner)
            node = node->parent->owner;
        return node;
    }
    const listing::Line &own = lines[line];
    if (own.step)
        return own.step;
    if (own.opensBlock())
        return own.region->owner;
    if (!own.assigned.empty())
        return own.assigned.front().value.node;
    return own.nodes.empty() ? nullptr : graph->find(own.nodes.front());
}

std::string sourceLineOf(const Conversion &conversion, const Node &node)
{
    const auto &details = conversion.before().fileDetails;
    const std::vector<SourceLine> calls = details ? details->tracebackOf(fileIdOf(node)) : std::vector<SourceLine>();
    if (calls.empty())
        return {};
    const SourceLine &call = calls.back();
    return fmt::format("{}:{}{}{}", call.file.substr(call.file.find_last_of("/\\") + 1), call.line,
                       call.code.empty() ? "" : ": ", call.code);
}

} // namespace switchyard
