#include "core/views/search.h"

#include "core/analysis/value_names.h"
#include "core/graph/walk.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/support/context.h"
#include "core/support/name_parts.h"
#include "core/support/ranges.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

namespace switchyard {
namespace {

constexpr size_t maxLabelLength = 54;

/// "" unless the node is a loop variable. A While's condition repeats the variables of its body.
std::string variableNameOf(const Node &node)
{
    const std::span<const std::string> names = shownNamesOf(node.output());
    return names.empty() || (node.isParameter() && node.parent->kind == RegionKind::Condition) ? "" : names.front();
}

class Query {
public:
    explicit Query(std::string_view text)
    {
        if (text.size() > 2 && text.starts_with('/') && text.ends_with('/')) {
            RE2::Options options(RE2::Quiet);
            options.set_case_sensitive(false);
            m_pattern.emplace("(?m)" + std::string(text.substr(1, text.size() - 2)), options);
            if (!m_pattern->ok())
                throw Error("This is not a regular expression.", "Leave out the slashes to search for plain words.");
            return;
        }
        m_words =
            absl::StrSplit(absl::AsciiStrToLower(std::string(text)), absl::ByAnyChar(" \t\n\v\f\r"), absl::SkipEmpty());
    }

    /// Lower is better; nothing if the node does not match.
    std::optional<int> rank(const Node &node) const
    {
        const std::string name = absl::AsciiStrToLower(node.name);
        const std::string op = absl::AsciiStrToLower(node.op.name());
        const std::string variable = absl::AsciiStrToLower(variableNameOf(node));
        std::string fields = name + '\n' + op + (variable.empty() ? "" : '\n' + variable);
        for (const std::string &outputName : node.outputNames)
            fields += '\n' + absl::AsciiStrToLower(outputName);
        for (const ValueType &type : node.outputs)
            fields += '\n' + typeText(type.dtype, type.shape);
        for (int index = 0; node.sizes && index < node.outputCount(); ++index)
            fields += '\n' + absl::AsciiStrToLower(typeTextOf(node.output(index)));

        if (m_pattern)
            return RE2::PartialMatch(fields, *m_pattern) ? std::optional(0) : std::nullopt;
        const auto occurs = [&](const std::string &word) { return fields.find(word) != std::string::npos; };
        if (m_words.empty() || !std::ranges::all_of(m_words, occurs))
            return std::nullopt;
        const std::string &first = m_words.front();
        return name == first || variable == first ? 0
               : op == first                      ? 1
               : isEndingOf(first, name)          ? 2
               : name.ends_with(first)            ? 3
                                                  : 4;
    }

private:
    std::vector<std::string> m_words;
    std::optional<RE2> m_pattern;
};

} // namespace

SearchResult searchNodes(const Conversion &conversion, Stage stage, std::string_view query, size_t maxHits)
{
    struct Match {
        int rank;
        Stage stage;
        const Node *node;
    };
    const Query parsed(query);
    const Graph &graph = conversion.graph(stage);
    std::vector<Match> matches;
    const auto consider = [&](const Node &node, Stage of) {
        throwIfStopped();
        if (const std::optional<int> rank = parsed.rank(node))
            matches.push_back({*rank * 2 + (of == stage ? 0 : 1), of, &node});
    };
    for (const Node *node : nodesAndParametersWithin(graph.root()))
        consider(*node, stage);
    for (const Node *node : nodesAndParametersWithin(conversion.before().root())) {
        if (!graph.find(node->id))
            consider(*node, Stage::Before);
    }
    std::ranges::stable_sort(matches, {}, &Match::rank);

    SearchResult result{.total = matches.size()};
    for (const Match &match : std::span(matches).first(std::min(maxHits, matches.size()))) {
        const Node &node = *match.node;
        result.hits.push_back({match.stage, node.id, node.name, node.op.name(),
                               node.outputs.empty() ? "" : typeTextOf(node.output()), "", variableNameOf(node)});
    }
    const std::vector<std::string> labels = distinctLabels(transformed(result.hits, &SearchHit::name), maxLabelLength);
    for (size_t index = 0; index < labels.size(); ++index)
        result.hits[index].label = labels[index];
    return result;
}

} // namespace switchyard
