#include "core/views/stage_code.h"

#include "core/listing/fault_comments.h"
#include "core/listing/module_blocks.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

namespace switchyard {
namespace {

/// The same for "layers.0" and "layers.1".
std::string kindOfModule(const listing::Line &line)
{
    std::string kind = line.code + line.comment;
    std::erase_if(kind, [](char character) { return absl::ascii_isdigit(character); });
    return kind;
}

} // namespace

std::vector<listing::Line> listStage(const Conversion &conversion, Stage stage, const Region *region, bool withModules)
{
    const Graph &graph = conversion.graph(stage);
    std::vector<listing::Line> lines = listing::listGraph(graph, region);
    listing::commentOnFaults(lines, graph, region, conversion.faults());
    if (const auto &details = conversion.before().fileDetails; details && withModules)
        listing::addModuleBlocks(lines, *details);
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
    std::vector<bool> folds(lines.size());
    std::map<std::optional<int>, std::string> lastKindUnder;
    for (int line = 0; lineCount() > longestUnfolded && line < lineCount(); ++line) {
        if (listing::opensModule(lines[line])) {
            const std::string kind = kindOfModule(lines[line]);
            folds[line] = std::exchange(lastKindUnder[index.parentOf(line)], kind) == kind;
        }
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
