#include "core/views/file_facts.h"

#include "core/costs/count.h"
#include "core/costs/weights.h"
#include "core/graph/file_details.h"
#include "core/ops/signatures.h"
#include "core/pipeline/report.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <ranges>

namespace switchyard {
namespace {

using Json = nlohmann::ordered_json;

/// A graph that was built says nothing.
const FileDetails &detailsOf(const Conversion &conversion)
{
    static const FileDetails none;
    const auto &details = conversion.model->file.graph.fileDetails;
    return details ? *details : none;
}

DetailRow metadataRow(const std::pair<std::string, std::string> &entry)
{
    constexpr size_t longestBeside = 15;
    const std::string text = oneLine(entry.second, 300);
    return {.label = entry.first,
            .text = text,
            .isStacked = entry.first.size() > longestBeside || text.size() > 2 * longestBeside};
}

std::string afterLast(std::string_view separators, const std::string &text)
{
    return text.substr(text.find_last_of(separators) + 1);
}

Json weightJson(const NodeWeight &weight)
{
    const auto [statistics, histogram] = summarizeWeight(weight.tensor);
    const auto ifAnyFinite = [any = statistics.finite > 0](double number) { return any ? Json(number) : Json(); };
    return {{"name", weight.source->name},
            {"dtype", dtypeName(weight.tensor.dtype())},
            {"shape", std::vector(weight.tensor.dims().begin(), weight.tensor.dims().end())},
            {"min", ifAnyFinite(statistics.minimum)},
            {"max", ifAnyFinite(statistics.maximum)},
            {"mean", ifAnyFinite(statistics.mean)},
            {"deviation", ifAnyFinite(statistics.deviation)},
            {"zeros", statistics.zeros},
            {"nans", statistics.nans},
            {"infinities", statistics.infinities},
            {"histogram", histogram}};
}

} // namespace

std::vector<DetailRow> modelRows(const Conversion &conversion)
{
    std::vector<DetailRow> rows;
    if (const ParameterCount count = countParameters(conversion.before()); count.weights > 0) {
        rows.push_back({.label = "parameters", .text = groupedNumber(count.elements)});
        rows.push_back({.label = "weights", .text = counted(count.weights, "tensor") + ", " + briefBytes(count.bytes)});
    }
    // An optimiser lists every domain that it knows, and a row for each would push the outputs out of sight.
    constexpr std::string_view ofDomain = "opset of ";
    const std::string others = "other opsets";
    for (const auto &entry : detailsOf(conversion).modelMetadata()) {
        if (!entry.first.starts_with(ofDomain)) {
            rows.push_back(metadataRow(entry));
            continue;
        }
        const std::string opset = printable(entry.first.substr(ofDomain.size())) + " " + entry.second;
        if (const auto row = std::ranges::find(rows, others, &DetailRow::label); row != rows.end())
            row->text += ", " + opset;
        else
            rows.push_back({.label = others, .text = opset, .isStacked = true});
    }
    return rows;
}

std::vector<DetailRow> opRows(const Conversion &conversion)
{
    return transformed(opsByFrequency(conversion.before()), [](const auto &entry) {
        return DetailRow{.text = entry.first, .note = std::to_string(entry.second)};
    });
}

std::vector<DetailRow> sourceRows(const Conversion &conversion, const Node &node)
{
    constexpr size_t maxLines = 4;
    std::vector<DetailRow> rows;
    if (const std::vector<SourceModule> modules = detailsOf(conversion).modulesOf(fileIdOf(node)); !modules.empty()) {
        const SourceModule &module = modules.back();
        rows.push_back({.label = module.className.empty() ? "module" : afterLast(".", module.className),
                        .text = module.path.empty() ? "the whole model" : module.path,
                        .isStacked = true});
    }
    const std::vector<SourceLine> lines = detailsOf(conversion).tracebackOf(fileIdOf(node));
    for (const SourceLine &line : lines | std::views::reverse | std::views::take(maxLines))
        rows.push_back({.label = fmt::format("{}:{}{}{}", afterLast("/\\", line.file), line.line,
                                             line.function.empty() ? "" : " in ", line.function),
                        .note = oneLine(line.code, 200),
                        .isStacked = true});
    return rows;
}

std::vector<DetailRow> metadataRows(const Conversion &conversion, const Node &node)
{
    return transformed(detailsOf(conversion).nodeMetadata(fileIdOf(node)), metadataRow);
}

std::vector<DetailSection> weightSections(const Node &node)
{
    return transformed(weightsAt(node), [](const NodeWeight &weight) {
        const DetailRow row{.label = weight.argument.empty() ? "value" : weight.argument,
                            .text = typeText(weight.tensor.dtype(), weight.tensor.dims()),
                            .note = groupedNumber(weight.tensor.size())};
        return DetailSection{.title = "Weight", .rows = {row}, .weight = weight.tensor};
    });
}

void addSummary(DetailSection &section, const WeightSummary &summary)
{
    const TensorStatistics &statistics = summary.statistics;
    const auto addShare = [&](const char *label, int64_t count) {
        const double percent = 100.0 * static_cast<double>(count) / static_cast<double>(section.weight.size());
        if (count > 0)
            section.rows.push_back(
                {.label = label, .note = fmt::format("{} ({:.3g}%)", groupedNumber(count), percent)});
    };
    if (statistics.finite > 0) {
        section.rows.push_back(
            {.label = "range", .note = fmt::format("{:.4g} … {:.4g}", statistics.minimum, statistics.maximum)});
        section.rows.push_back(
            {.label = "mean", .note = fmt::format("{:.3g} ± {:.3g}", statistics.mean, statistics.deviation)});
    }
    addShare("zeros", statistics.zeros);
    addShare("NaN", statistics.nans);
    addShare("infinite", statistics.infinities);
    section.histogram = summary.histogram;
}

Json nodeJson(const Conversion &conversion, const Node &node)
{
    const auto argumentJson = [](const std::string &argument, Value value) {
        Json entry = value ? tensorJson(value.name(), value) : Json{{"name", nullptr}};
        entry["argument"] = argument;
        return entry;
    };
    Json inputs = Json::array();
    for (int index = 0; index < std::ssize(node.inputs); ++index)
        inputs.push_back(argumentJson(inputLabel(node, index), node.inputs[index]));
    Json outputs = Json::array();
    for (int index = 0; index < node.outputCount(); ++index)
        outputs.push_back(argumentJson(outputLabel(node, index), node.output(index)));
    const auto moduleJson = [](const SourceModule &module) {
        return Json{{"path", module.path}, {"class", module.className}};
    };
    const auto lineJson = [](const SourceLine &line) {
        return Json{{"file", line.file}, {"line", line.line}, {"function", line.function}, {"code", line.code}};
    };
    const FileDetails &details = detailsOf(conversion);
    return {{"node", node.name},
            {"op", node.op.name()},
            {"inputs", std::move(inputs)},
            {"outputs", std::move(outputs)},
            {"modules", transformed(details.modulesOf(fileIdOf(node)), moduleJson)},
            {"traceback", transformed(details.tracebackOf(fileIdOf(node)), lineJson)},
            {"metadata", metadataJson(details.nodeMetadata(fileIdOf(node)))},
            {"weights", transformed(weightsAt(node), weightJson)}};
}

} // namespace switchyard
