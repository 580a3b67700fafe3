#include "core/compare/correspondence.h"

#include <fmt/format.h>

namespace switchyard {

std::optional<Precision> Correspondence::coarsestPrecision() const
{
    std::optional<Precision> coarsest;
    for (const std::optional<Precision> &precision : lostPrecisions) {
        if (precision && (!coarsest || precision->tolerance > coarsest->tolerance))
            coarsest = precision;
    }
    return coarsest;
}

Tolerance toleranceFor(const VerifyOptions &options, const std::optional<Precision> &precision)
{
    const bool isChosen = precision && !options.tolerance;
    return {.value = isChosen ? precision->tolerance : options.tolerance.value_or(Tolerance().value),
            .isOfWholeTensor = isChosen,
            .ignoresWidth = options.mayDifferInPrecision};
}

OutputJudgement judgeOutput(size_t output, const Trial &first, const Trial &second,
                            const Correspondence &correspondence, const VerifyOptions &options)
{
    const size_t place = correspondence.outputPlaces[output];
    const Tensor &a = first.results[output];
    const Tensor &b = second.results[place];
    const Tolerance tolerance = toleranceFor(options, correspondence.lostPrecisions[output]);
    OutputJudgement judged = {differenceBetween(a, b, tolerance, options.firstName, options.secondName)};
    if (judged.difference || !tolerance.isOfWholeTensor || !isFloat(a.dtype()))
        return judged;
    judged.error = errorBetween(a, b).relative;
    const auto judgeParts = [&](const OutputParts &parts, Value &source) {
        const PartError worst = worstPart(a, b, parts);
        judged.error = std::max(judged.error, worst.relative);
        if (worst.relative <= tolerance.value)
            return;
        source = parts.sources[worst.label - 1];
        const auto found = differenceBetween(onlyPart(a, parts, worst.label), onlyPart(b, parts, worst.label),
                                             tolerance, options.firstName, options.secondName);
        if (found)
            judged.difference = fmt::format("in its part '{}', {}", source.name(), *found);
    };
    judgeParts(second.parts.at(place), judged.part.second);
    judgeParts(first.parts.at(output), judged.part.first);
    return judged;
}

} // namespace switchyard
