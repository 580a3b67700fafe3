#include "core/views/run_in_step.h"

#include "core/compare/made_inputs.h"
#include "core/compare/verify.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/views/workspace_feeds.h"

#include <absl/strings/str_join.h>

#include <cmath>

namespace switchyard {
namespace {

using LayerRows = std::vector<Verdict::LayerRow>;

/// Reordering sums in float32 leaves up to about this.
constexpr double roundingError = 1e-5;

std::string errorText(double relative)
{
    return std::isfinite(relative) ? percentText(relative) : "not finite";
}

/// The values of the second graph's inputs, by the first's names.
Feeds feedsForFirst(const ModelComparison &comparison, const Feeds &feeds)
{
    Feeds renamed;
    const Graph &first = comparison.firstGraph();
    for (const GraphInput &input : comparison.secondGraph().inputs) {
        const auto twin =
            std::ranges::find(first.inputs, comparison.diff.pairing.ofSecond[input.node->id], &GraphInput::node);
        if (twin != first.inputs.end() && !twin->pinned && (input.pinned || feeds.contains(input.name)))
            renamed[twin->name] = input.pinned ? input.pinned : feeds.at(input.name);
    }
    return renamed;
}

/// A loop's variable gets its value as the iteration begins.
Place placeOf(const Node &node, const Iterations &within)
{
    return {node.isParameter() ? node.parent->owner->name : node.name, within, node.isParameter()};
}

RunInStep::Finding findingOf(const Verdict::LayerRow &row, const Graph &second)
{
    const bool isReshaped = row.error.kind == TensorError::Kind::OtherShape;
    return {*row.inSecond, placeOf(*second.find(*row.inSecond), row.within),
            isReshaped ? "another shape" : errorText(row.error.relative)};
}

/// A fused node stands for the last of those that it replaced, but the others are measured against it too.
LayerRows withoutFalseTwins(const LayerRows &rows, const ModelComparison &comparison)
{
    const auto isSure = [&](const Verdict::LayerRow &row) {
        const Node &a = *comparison.firstGraph().find(*row.inFirst);
        const Node &b = *comparison.secondGraph().find(*row.inSecond);
        return a.op.name() == b.op.name() || a.output().name() == b.output().name();
    };
    std::vector<bool> hasSureTwin(comparison.firstGraph().idLimit());
    for (const Verdict::LayerRow &row : filtered(rows, isSure))
        hasSureTwin[*row.inFirst] = true;
    return filtered(rows, [&](const Verdict::LayerRow &row) { return !hasSureTwin[*row.inFirst] || isSure(row); });
}

void takeLayers(const LayerRows &rows, const Graph &second, RunInStep &run)
{
    // A loop carries an error round to the nodes above its source, and their colours would hide where it began.
    const auto isAtFirst = [&](const Verdict::LayerRow &row) {
        return run.first && row.within == run.first->place.within;
    };
    std::vector<bool> runsAtFirst(second.idLimit());
    for (const Verdict::LayerRow &row : filtered(rows, isAtFirst))
        runsAtFirst[*row.inSecond] = true;
    std::vector<bool> isFound(second.idLimit());
    for (const Verdict::LayerRow &row : rows) {
        if (row.error.relative <= roundingError)
            continue;
        if (!isFound[*row.inSecond])
            run.findings.push_back(findingOf(row, second));
        isFound[*row.inSecond] = true;
        if (runsAtFirst[*row.inSecond] && !isAtFirst(row))
            continue;
        for (std::optional<double> *worst : {&run.errorsInFirst[*row.inFirst], &run.errorsInSecond[*row.inSecond]})
            *worst = std::max(worst->value_or(0), row.error.relative);
    }
}

/// A verdict names a node of the narrower graph, which may be the first.
std::optional<RunInStep::Finding> findBlamed(const Verdict &verdict, const ModelComparison &comparison)
{
    const Verdict::Difference &difference = *verdict.difference;
    for (const Verdict::LayerRow &row : *verdict.layers) {
        if (row.node == difference.diagnostic.node && row.within == difference.within)
            return findingOf(row, comparison.secondGraph());
    }
    const Node *node = findNodeNamed(comparison.secondGraph(), difference.diagnostic.node);
    return node ? std::optional(RunInStep::Finding{node->id, placeOf(*node, difference.within)}) : std::nullopt;
}

std::string verdictText(Verdict verdict, const std::vector<std::string> &madeUp)
{
    std::vector<std::string> sentences;
    if (verdict.difference) {
        // The window shows the inputs, and has no flags to offer.
        verdict.difference->feeds.clear();
        verdict.difference->diagnostic.remedy = {};
        verdict.suspect.reset();
        sentences = verdictLines(verdict);
    } else {
        sentences = verdict.allowances;
        sentences.insert(sentences.begin(), verdict.agreedCount > 0 ? "The outputs agree." : "Both runs fail.");
        for (const Diagnostic &caveat : caveatsOf(verdict))
            sentences.push_back(caveat.cause);
    }
    if (!madeUp.empty())
        sentences.push_back("The values of " + quotedList(madeUp) + " were made up.");
    return absl::StrJoin(sentences, " ");
}

} // namespace

RunInStep runInStep(const ModelComparison &comparison, const Workspace &workspace)
{
    const Graph &first = comparison.firstGraph();
    const Graph &second = comparison.secondGraph();
    requireNoFaults(comparison.first->faults());
    requireNoFaults(comparison.second->faults());
    const Feeds given = feedsAfterCuts(workspace, *comparison.second);
    const Feeds feeds = makeWorkingFeeds(second, given).feeds;
    const Verdict verdict = verifyGraphs(first, second,
                                         {.firstName = comparison.firstName,
                                          .secondName = comparison.secondName,
                                          .areStages = false,
                                          .feeds = {feedsForFirst(comparison, feeds)},
                                          .mayDifferInPrecision = true,
                                          .listsLayers = true});
    if (verdict.failure)
        throw Error(*verdict.failure);

    std::vector<std::string> madeUp;
    for (const auto &[name, value] : feeds) {
        if (!given.contains(name))
            madeUp.push_back(name);
    }
    RunInStep run = {.verdict = verdictText(verdict, madeUp),
                     .first = verdict.difference ? findBlamed(verdict, comparison) : std::nullopt};
    run.errorsInFirst.resize(first.idLimit());
    run.errorsInSecond.resize(second.idLimit());
    takeLayers(withoutFalseTwins(*verdict.layers, comparison), second, run);
    return run;
}

Heat heatOfErrors(std::vector<std::optional<double>> errors)
{
    return {.title = "Error",
            .valuesOf = [errors = std::move(errors)](
                            const diagram::DisplayList &picture) { return largestInBoxes(picture, errors); },
            .spell = errorText,
            .isLogarithmic = true,
            .color = diagram::Color::Fault};
}

} // namespace switchyard
