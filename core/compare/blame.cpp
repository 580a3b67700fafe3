#include "core/compare/blame.h"

#include "core/compare/suspect.h"

#include <fmt/format.h>

namespace switchyard {
namespace {

void placeDifference(Verdict &verdict, const Verdict::Suspect &place)
{
    verdict.difference->within = place.within;
    Diagnostic &difference = verdict.difference->diagnostic;
    difference.node = place.node;
    difference.cause = place.reason + " " + difference.cause;
}

std::optional<Verdict::Suspect> firstNodeThatDiffers(const Trial &first, const Trial &second,
                                                     const NodeMatches &matches, const VerifyOptions &options,
                                                     const Tolerance &tolerance)
{
    const Graph &graph = *second.program->graph;
    const std::vector<ValuePair> pairs = outputsOfMatches(graph, matches);
    const std::optional<Meeting> found =
        findFirstDivergence(first.program, second.program, pairs, tolerance, options.memoryBudget);
    if (!found)
        return std::nullopt;
    const Value value = pairs[found->pair].second;
    const std::string subject = value.node->outputCount() > 1 ? fmt::format("Its output {}", value.index) : "Its value";
    return Verdict::Suspect{
        value.node->name, found->within,
        fmt::format("{} is the first to differ{}: {}.", subject, placeText(graph, found->loops, found->within),
                    *differenceBetween(found->first, found->second, tolerance, options.firstName, options.secondName))};
}

} // namespace

void blame(const Trial &first, const Trial &second, const Correspondence &correspondence, const VerifyOptions &options,
           Verdict &verdict)
{
    const bool hasLostPrecision = correspondence.coarsestPrecision().has_value();
    if (options.listsLayers || hasLostPrecision)
        examineLayers(first, second, correspondence, options, verdict);
    const std::optional<Verdict::Suspect> place =
        hasLostPrecision ? verdict.suspect
                         : firstNodeThatDiffers(first, second, correspondence.matches, options, verdict.tolerance);
    if (place)
        placeDifference(verdict, *place);
}

void examineLayers(const Trial &first, const Trial &second, const Correspondence &correspondence,
                   const VerifyOptions &options, Verdict &verdict)
{
    const std::optional<Precision> precision = correspondence.coarsestPrecision();
    const bool isReversed = precision && precision->isOfFirst;
    const auto noticeableWith = [&options](const std::optional<Precision> &lost) {
        return std::max(toleranceFor(options, lost).value, lost ? lost->tolerance : 0);
    };
    SuspectSearch search = {.tolerance = noticeableWith(precision),
                            .referenceName = isReversed ? options.secondName : options.firstName,
                            .subjectName = isReversed ? options.firstName : options.secondName};
    std::vector<ValuePair> known;
    for (size_t i = 0; i < correspondence.outputPlaces.size(); ++i) {
        const size_t place = correspondence.outputPlaces[i];
        known.push_back({first.program->graph->root().results[i], second.program->graph->root().results[place]});
        if (!verdict.difference || !first.hasFinished() || !second.hasFinished())
            continue;
        const OutputJudgement judged = judgeOutput(i, first, second, correspondence, options);
        if (!judged.difference)
            continue;
        search.tolerance = std::min(search.tolerance, noticeableWith(correspondence.lostPrecisions[i]));
        for (const ValuePair &faulty : {known.back(), judged.part}) {
            if (const Value value = isReversed ? faulty.first : faulty.second)
                search.faulty.push_back(value);
        }
    }
    std::ranges::copy(outputsOfMatches(*second.program->graph, correspondence.matches), std::back_inserter(known));
    for (size_t i = 0; isReversed && i < known.size(); ++i)
        std::swap(known[i].first, known[i].second);

    const std::shared_ptr<const Program> &reference = (isReversed ? second : first).program;
    const std::shared_ptr<const Program> &subject = (isReversed ? first : second).program;
    const ValueTwins twins = findValueTwins(*reference->graph, *subject->graph, known);
    const std::vector<Layer> layers = measureLayers(reference, subject, twins, options.memoryBudget);
    if (verdict.difference)
        verdict.suspect = findSuspect(*subject->graph, layers, search);
    if (options.listsLayers)
        verdict.layers = rowsOf(layers, isReversed);
}

} // namespace switchyard
