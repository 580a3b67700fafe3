#include "core/compare/verdict.h"

#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <fmt/format.h>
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
    if (const auto &suspect = verdict.suspect; suspect && !found.cause.starts_with(suspect->reason))
        lines.push_back(fmt::format("The suspect is '{}'. {}", suspect->node, suspect->reason));
    lines.insert(lines.end(), verdict.allowances.begin(), verdict.allowances.end());
    if (!found.remedy.empty())
        lines.push_back(found.remedy.text());
    for (const auto &[name, tensor] : verdict.difference->feeds)
        lines.push_back(fmt::format("  with {} = {}", name, summarize(tensor, 16)));
    return lines;
}

/// The arithmetic on shapes and indices would double the table.
bool isPlainlyEqual(const Verdict::LayerRow &row)
{
    return row.error.kind == TensorError::Kind::Discrete && row.error.relative == 0;
}

/// JSON has no infinity, and a number still sorts where it should.
double finite(double value, double most)
{
    return std::clamp(value, -most, most);
}

Json layersJson(const std::vector<Verdict::LayerRow> &rows)
{
    Json layers = Json::array();
    for (const Verdict::LayerRow &row : rows) {
        const TensorError &error = row.error;
        layers.push_back({{"tensor", row.tensor},
                          {"node", row.node},
                          {"within", row.within},
                          {"max_abs", finite(error.maxAbs, 1e308)},
                          {"cosine", error.cosine},
                          {"snr_db", finite(error.snrDb, 999)}});
        if (error.kind == TensorError::Kind::NonFinite || error.kind == TensorError::Kind::OtherShape)
            layers.back()["mismatch"] = error.kind == TensorError::Kind::NonFinite ? "not finite" : "shape";
    }
    return layers;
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

std::vector<std::string> layerLines(const Verdict &verdict)
{
    if (!verdict.layers || verdict.failure)
        return {};
    if (verdict.layers->empty())
        return {"No tensor could be compared layer by layer.", ""};
    std::vector<std::string> iterations;
    size_t iterationWidth = 0;
    size_t opWidth = 2;
    for (const Verdict::LayerRow &row : *verdict.layers) {
        iterations.push_back(row.within.empty() ? "" : toString(Dims(row.within.begin(), row.within.end())));
        if (!row.within.empty())
            iterationWidth = std::max({iterationWidth, iterations.back().size() + 2, size_t{11}});
        opWidth = std::max(opWidth, isPlainlyEqual(row) ? 0 : row.op.size());
    }
    const auto line = [&](std::string_view figures, std::string_view iteration, std::string_view op,
                          std::string_view tensor) {
        return fmt::format("{:>28}  {:<{}}{:<{}}  {}", figures, iteration, iterationWidth, op, opWidth, tensor);
    };
    std::vector<std::string> lines = {
        line("max abs     cosine  SNR dB", iterationWidth > 0 ? "iteration" : "", "op", "tensor")};
    for (size_t i = 0; i < iterations.size(); ++i) {
        const Verdict::LayerRow &row = (*verdict.layers)[i];
        if (isPlainlyEqual(row))
            continue;
        const TensorError &error = row.error;
        const std::string figures =
            error.kind == TensorError::Kind::NonFinite
                ? fmt::format("{:g} for {:g}", error.worstActual, error.worstExpected)
            : error.kind == TensorError::Kind::OtherShape
                ? "another shape"
                : fmt::format("{:.3g} {:10.6f} {:>7.1f}", error.maxAbs, error.cosine, error.snrDb);
        const auto &suspect = verdict.suspect;
        const bool isSuspect = suspect && suspect->node == row.node && suspect->within == row.within;
        lines.push_back(line(figures, iterations[i], row.op, row.tensor + (isSuspect ? "  <- suspect" : "")));
    }
    if (lines.size() == 1)
        lines.clear();
    if (const int64_t count = std::ranges::count_if(*verdict.layers, isPlainlyEqual); count > 0)
        lines.push_back(
            fmt::format("Not shown: {} of integers, booleans or strings with no error.", counted(count, "row")));
    lines.emplace_back();
    return lines;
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
    lines.insert(lines.end(), verdict.allowances.begin(), verdict.allowances.end());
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
    Json json = {{"agree", !verdict.problem()},
                 {"trials",
                  {{"run", verdict.agreedCount + verdict.failedCount + (found ? 1 : 0)},
                   {"skipped", verdict.skippedCount()},
                   {"both_failed", verdict.failedCount}}},
                 {"skipped", skipped},
                 {"unreached", labelsOf(verdict.unreached)},
                 {"uncompared", verdict.uncompared},
                 {"difference", difference},
                 {"suspect", found ? Json(verdict.suspect ? verdict.suspect->node : found->diagnostic.node) : Json()},
                 {"error", verdict.failure && !found ? Json(verdict.failure->text()) : Json()}};
    if (verdict.tolerance.isOfWholeTensor)
        json["chosen_tolerance"] = verdict.tolerance.value;
    if (verdict.layers)
        json["layers"] = layersJson(*verdict.layers);
    return json;
}

} // namespace switchyard
