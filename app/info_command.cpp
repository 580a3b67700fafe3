#include "app/model_arguments.h"
#include "app/progress.h"
#include "core/costs/count.h"
#include "core/graph/walk.h"
#include "core/pipeline/report.h"
#include "core/support/name_parts.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/views/fault_details.h"
#include "core/views/file_facts.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace switchyard::app {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t maxRows = 40;

std::string text(const Json &value)
{
    return printable(value.get<std::string>());
}

template <class Row>
void printSection(std::string_view title, const Json &entries, Row row)
{
    if (entries.empty())
        return;
    fmt::print("\n{}\n", title);
    for (size_t i = 0; i < std::min(entries.size(), maxRows); ++i)
        fmt::print("  {}\n", row(entries[i]));
    if (entries.size() > maxRows)
        fmt::print("  and {} more; --json lists all\n", entries.size() - maxRows);
}

std::string tensorRow(const Json &tensor)
{
    std::string dims;
    for (const Json &dim : tensor["dims"])
        dims += (dims.empty() ? "" : ",") + (dim.is_null() ? "?" : dim.is_string() ? text(dim) : dim.dump());
    const std::string_view note = tensor.value("pinned", false)        ? "  pinned"
                                  : !tensor.value("used", true)        ? "  not needed"
                                  : tensor.value("has_default", false) ? "  has a default"
                                                                       : "";
    return fmt::format("{:<24} {}[{}]{}", text(tensor["name"]), text(tensor["dtype"]),
                       tensor["shape"].is_null() ? "*" : dims, note);
}

std::string rangeRow(const Json &range)
{
    return fmt::format("{:<24} {}..{}", text(range["name"]), range["min"].dump(),
                       range["max"].is_null() ? "" : range["max"].dump());
}

std::string controlFlowRow(const Json &entry)
{
    constexpr int deepestIndent = 12;
    std::string row = fmt::format("{:{}}{} {}", "", 2 * std::min(entry["depth"].get<int>(), deepestIndent),
                                  text(entry["op"]), text(entry["node"]));
    if (!text(entry["predicate"]).empty())
        row += ": " + text(entry["predicate"]);
    const Json &keptBy = entry["kept_by"];
    for (size_t i = 0; i < std::min<size_t>(keptBy.size(), 3); ++i)
        row += (i == 0 ? "  (depends on " : ", ") + text(keptBy[i]["text"]);
    return keptBy.empty() ? row : row + (keptBy.size() > 3 ? " and more)" : ")");
}

std::string problemRow(const Json &problem)
{
    const std::string node = text(problem["node"]);
    return fmt::format("{}{}\n    {}", node.empty() ? "" : node + ": ", text(problem["reason"]),
                       text(problem["remedy"]));
}

std::string countsRow(const Conversion &conversion, Stage stage)
{
    return countsText(nodesWithin(conversion.graph(stage).root()),
                      {Role::Switch, Role::SwitchN, Role::Merge, Role::Enter, Role::If, Role::Case, Role::Loop});
}

std::string metadataRow(const Json &entry)
{
    return fmt::format("{:<24} {}", text(entry["key"]), oneLine(entry["value"].get<std::string>(), 90));
}

void printOps(const Graph &graph)
{
    constexpr size_t lineWidth = 100;
    fmt::print("\nOps in the file\n");
    std::string line;
    for (const auto &[op, count] : opsByFrequency(graph)) {
        const std::string entry = fmt::format("{} {}", count, printable(op));
        if (!line.empty() && line.size() + entry.size() > lineWidth)
            fmt::print("  {},\n", std::exchange(line, ""));
        line += (line.empty() ? "" : ", ") + entry;
    }
    fmt::print("  {}\n", line);
}

/// A bin that holds anything has a bar, so that a lone outlier shows.
std::string histogramText(const std::vector<int64_t> &bins)
{
    constexpr std::string_view bars[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const int64_t highest = std::ranges::max(bins);
    std::string line;
    for (const int64_t count : bins)
        line += bars[(count * (std::ssize(bars) - 1) + highest - 1) / highest];
    return line;
}

void printDetails(Details details)
{
    fmt::print("{} {}\n", printable(details.title), printable(details.subtitle));
    for (const Explanation &change : details.changes)
        fmt::print("  {}{}{}\n", printable(change.text), change.related ? " " : "", printable(change.relatedName));
    for (DetailSection &section : details.sections) {
        if (section.weight)
            addSummary(section, summarizeWeight(section.weight));
        fmt::print("\n{}\n", section.title);
        for (const DetailRow &row : section.rows) {
            const std::string_view gap = row.text.empty() || row.note.empty() ? "" : "  ";
            fmt::print("  {:<24} {}{}{}\n", printable(row.label), printable(row.text), gap, printable(row.note));
        }
        if (!section.histogram.empty())
            fmt::print("  {:<24} {}\n", "histogram", histogramText(section.histogram));
    }
}

/// The file's own node if it has one of that name, and else one that conversion made.
std::pair<const Node *, Stage> findNode(const Conversion &conversion, const std::string &name)
{
    for (const Stage stage : {Stage::Before, Stage::After}) {
        if (const Node *node = findNodeNamed(conversion.graph(stage), name))
            return {node, stage};
    }
    const std::vector<std::string> names = transformed(nodesWithin(conversion.before().root()), &Node::name);
    if (const Node *node = findNodeNamed(conversion.before(), fullNameAmong(name, names, "node")))
        return {node, Stage::Before};
    const std::string nearest = nearestName(name, names);
    throw Error({.file = conversion.model->path.string(),
                 .cause = "There is no node '" + printable(name) + "'.",
                 .remedy = nearest.empty() ? "`switchyard print --stage before` lists the nodes."
                                           : "Did you mean '" + printable(nearest) + "'?"});
}

class InfoCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"info", "List a model's metadata, inputs, outputs, ops, conds, loops and problems",
                "Examples:\n  switchyard info model.pb\n  switchyard info model.pb --set is_training=false --json\n"
                "  switchyard info model.onnx --target tensorrt --strict\n"
                "  switchyard info model.onnx --node lm_head.weight"};
    }

    Options options() override
    {
        return m_arguments.appendedTo(
            {modelOption(m_model),
             {"--json", &m_json, "", "Print one JSON object"},
             {"--node", &m_node, "NAME", "Describe this node instead, with its source and weights"},
             {"--strict", &m_isStrict, "", "Give status 1 if there is any problem"}});
    }

    ExitStatus run() override
    {
        if (m_isStrict && !m_node.empty())
            throw UsageError("--strict judges a whole model, so it cannot go with --node.");
        ModelProgress progress(m_model);
        const auto conversion = m_arguments.inspect(m_model);
        if (!m_node.empty()) {
            progress.end();
            return describe(conversion);
        }
        const Json info = infoJson(*conversion);
        progress.end();
        const ExitStatus status = m_isStrict && !info["problems"].empty() ? Failed : Done;
        if (m_json) {
            fmt::print("{}", jsonText(info));
            requireNoFaults(conversion->faults());
            return status;
        }
        fmt::print("{}: {}\n  before  {}\n  after   {}\n", text(info["model"]), text(info["format"]),
                   countsRow(*conversion, Stage::Before), countsRow(*conversion, Stage::After));
        if (const Json &parameters = info["parameters"]; parameters["tensors"] != 0)
            fmt::print("  {} parameters in {}, {}\n", groupedNumber(parameters["count"]),
                       counted(parameters["tensors"], "tensor"), briefBytes(parameters["bytes"]));
        printSection("Metadata", info["metadata"], metadataRow);
        printOps(conversion->before());
        printSection("Signatures", info["signatures"], text);
        printSection("Inputs", info["inputs"], tensorRow);
        printSection("Outputs", info["outputs"], tensorRow);
        printSection("Sizes that it was exported for", info["declared_ranges"], rangeRow);
        printSection("Control flow after conversion", info["control_flow"], controlFlowRow);
        printSection("Problems", info["problems"], problemRow);
        requireNoFaults(conversion->faults());
        return status;
    }

private:
    ExitStatus describe(const std::shared_ptr<const Conversion> &conversion) const
    {
        const auto [node, stage] = findNode(*conversion, m_node);
        if (m_json) {
            fmt::print("{}", jsonText(nodeJson(*conversion, *node)));
        } else {
            Details details = describeNode(*conversion, stage, *node, Provenance(conversion));
            addFaultSections(details, *conversion, node);
            printDetails(std::move(details));
        }
        requireNoFaults(conversion->faults());
        return Done;
    }

    ModelArguments m_arguments;
    std::string m_model;
    std::string m_node;
    bool m_json = false;
    bool m_isStrict = false;
};

} // namespace

std::unique_ptr<Command> makeInfoCommand()
{
    return std::make_unique<InfoCommand>();
}

} // namespace switchyard::app
