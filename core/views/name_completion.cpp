#include "core/views/name_completion.h"

#include "core/analysis/value_names.h"
#include "core/graph/walk.h"
#include "core/ops/op.h"
#include "core/support/context.h"
#include "core/support/name_parts.h"
#include "core/views/debug_settings.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <array>
#include <set>

namespace switchyard {
namespace {

constexpr size_t maxCompletions = 50;
constexpr size_t maxCompletionLength = 52;

/// Sorts names by how well they fit what was typed.
class Matches {
public:
    explicit Matches(const std::string &typed) : m_typed(absl::AsciiStrToLower(typed)) {}

    void consider(const std::string &name, bool isFavoured)
    {
        const std::string lower = absl::AsciiStrToLower(name);
        const size_t at = lower.rfind(m_typed);
        if (at == std::string::npos)
            return;
        const bool beginsLastPart =
            (at == 0 || lower[at - 1] == '/') && lower.find('/', at + m_typed.size()) == std::string::npos;
        const bool begins = beginsLastPart || (isFavoured && lower.starts_with(m_typed));
        std::vector<std::string> &rank = m_ranks[(begins ? 0 : 2) + (isFavoured ? 0 : 1)];
        if (rank.size() < maxCompletions && m_seen.insert(name).second)
            rank.push_back(name);
    }

    std::vector<std::string> best() const
    {
        std::vector<std::string> names;
        for (const std::vector<std::string> &rank : m_ranks)
            names.insert(names.end(), rank.begin(), rank.end());
        names.resize(std::min(names.size(), maxCompletions));
        return names;
    }

private:
    std::string m_typed;
    std::array<std::vector<std::string>, 4> m_ranks;
    std::set<std::string> m_seen;
};

std::vector<std::string> namesHolding(const Graph &graph, const std::string &typed, bool wantsNode)
{
    Matches matches(typed);
    for (const Node *node : nodesAndParametersWithin(graph.root())) {
        throwIfStopped();
        if (const auto shown = shownNamesOf(node->output()); !wantsNode && !shown.empty())
            matches.consider(shown.front(), true);
        if (node->isParameter() || (wantsNode && constantOf(*node)))
            continue;
        if (wantsNode)
            matches.consider(node->name, iterates(*node));
        for (int index = 0; !wantsNode && index < node->outputCount(); ++index)
            matches.consider(node->output(index).name(), false);
    }
    for (const GraphInput &input : wantsNode ? std::span<const GraphInput>() : graph.inputs)
        matches.consider(input.name, true);
    return matches.best();
}

} // namespace

std::vector<Completion> completionsOf(const Graph &graph, const std::string &text, NameField field)
{
    static const RE2 afterAt(R"((\s*at\s+)(\S+))");
    static const RE2 lastName(R"re((.*?)"?([\w./:#']+))re");
    static const RE2 noName(R"([\d.]+|at|if|or|and|not|nan|inf|iteration)");
    std::string before;
    std::string typed = text;
    const bool wantsNode =
        field == NameField::Node || (field == NameField::Breakpoint && RE2::FullMatch(text, afterAt, &before, &typed));
    if (wantsNode ? typed.empty() : !RE2::FullMatch(text, lastName, &before, &typed) || RE2::FullMatch(typed, noName))
        return {};
    const std::vector<std::string> names = namesHolding(graph, typed, wantsNode);
    if (names == std::vector{typed})
        return {};
    const std::vector<std::string> labels = distinctLabels(names, maxCompletionLength);
    std::vector<Completion> completions;
    for (size_t index = 0; index < names.size(); ++index)
        completions.push_back({labels[index], before + (wantsNode ? names[index] : watchOf(names[index]))});
    return completions;
}

} // namespace switchyard
