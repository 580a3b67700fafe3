#include "core/compare/verdict.h"

#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace switchyard {
namespace {

using Json = nlohmann::ordered_json;

std::vector<std::string> labelsOf(const std::vector<ControlPart> &parts)
{
    std::vector<std::string> labels;
    std::ranges::transform(parts, std::back_inserter(labels), &ControlPart::label);
    return labels;
}

/// "4 branches and 1 loop body".
std::string countParts(const std::vector<ControlPart> &parts)
{
    const int64_t bodies = std::ranges::count(parts, true, &ControlPart::isLoopBody);
    const int64_t branches = std::ssize(parts) - bodies;
    return (branches > 0 ? counted(branches, "branch", "branches") : "") + (branches > 0 && bodies > 0 ? " and " : "")
           + (bodies > 0 ? counted(bodies, "loop body", "loop bodies") : "");
}

std::vector<std::string> differenceLines(const Verdict &verdict)
{
    const Diagnostic &found = verdict.difference->diagnostic;
    std::vector<std::string> lines = {fmt::format("{} and {} differ at node '{}'. {}", verdict.firstName,
                                                  verdict.secondName, found.node, found.cause)};
    if (!found.remedy.empty())
        lines.push_back(found.remedy.text());
    for (const auto &[name, tensor] : verdict.difference->feeds)
        lines.push_back(fmt::format("  with {} = {}", name, summarize(tensor, 16)));
    return lines;
}

} // namespace

int Verdict::skippedCount() const
{
    int count = 0;
    for (const Skipped &some : skipped)
        count += some.count;
    return count;
}

Diagnostics caveatsOf(const Verdict &verdict)
{
    constexpr size_t maxReasons = 3;
    Diagnostics caveats;
    if (!verdict.uncompared.empty())
        caveats.push_back(
            {.cause = fmt::format("No run gave values to compare for {}.", quotedList(verdict.uncompared))});
    if (!verdict.unreached.empty())
        caveats.push_back(
            {.cause = fmt::format("No run that was compared reached {}: {}.", countParts(verdict.unreached),
                                  quotedList(labelsOf(verdict.unreached), 20)),
             .remedy = Remedy("To check more, give inputs that do with {}.", Setting::Feed)});
    if (verdict.skipped.empty())
        return caveats;
    std::string text =
        fmt::format("{} of made-up inputs did not suit {}, and {} skipped.", counted(verdict.skippedCount(), "set"),
                    verdict.firstName, verdict.skippedCount() == 1 ? "was" : "were");
    for (const Verdict::Skipped &some : std::span(verdict.skipped).first(std::min(verdict.skipped.size(), maxReasons)))
        text += fmt::format(" {} stopped at '{}': {}", some.count, some.reason.node, some.reason.cause);
    caveats.push_back({.cause = std::move(text)});
    return caveats;
}

std::vector<std::string> verdictLines(const Verdict &verdict)
{
    if (verdict.difference)
        return differenceLines(verdict);
    if (verdict.failure)
        return {};
    std::vector<std::string> lines = {
        fmt::format("{} and {} agree on {} of inputs{}.", verdict.firstName, verdict.secondName,
                    counted(verdict.agreedCount, "set"),
                    verdict.failedCount ? fmt::format(", and both fail on {}", verdict.failedCount) : "")};
    if (verdict.parts.size() == 1 && verdict.unreached.empty())
        lines.push_back(fmt::format("'{}' was reached.", verdict.parts[0].label));
    else if (!verdict.parts.empty() && verdict.unreached.empty())
        lines.push_back(fmt::format("All {} were reached.", countParts(verdict.parts)));
    for (const Diagnostic &caveat : caveatsOf(verdict))
        lines.push_back(caveat.text());
    return lines;
}

Json verdictJson(const Verdict &verdict)
{
    Json skipped = Json::array();
    for (const Verdict::Skipped &some : verdict.skipped)
        skipped.push_back({{"node", some.reason.node}, {"count", some.count}, {"reason", some.reason.cause}});
    const std::optional<Verdict::Difference> &found = verdict.difference;
    const Json difference =
        found ? Json{{"node", found->diagnostic.node}, {"within", found->within}, {"text", found->diagnostic.cause}}
              : Json();
    return {{"agree", !verdict.problem()},
            {"trials",
             {{"run", verdict.agreedCount + verdict.failedCount + (found ? 1 : 0)},
              {"skipped", verdict.skippedCount()},
              {"both_failed", verdict.failedCount}}},
            {"skipped", skipped},
            {"unreached", labelsOf(verdict.unreached)},
            {"uncompared", verdict.uncompared},
            {"difference", difference},
            {"suspect", found ? Json(found->diagnostic.node) : Json()},
            {"error", verdict.failure && !found ? Json(verdict.failure->text()) : Json()}};
}

} // namespace switchyard
