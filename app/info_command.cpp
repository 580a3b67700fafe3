#include "app/model_arguments.h"
#include "app/progress.h"
#include "core/graph/walk.h"
#include "core/pipeline/report.h"
#include "core/support/text.h"

#include <fmt/core.h>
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

class InfoCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"info", "List a model's inputs, outputs, conds, loops and problems",
                "Examples:\n  switchyard info model.pb\n  switchyard info model.pb --set is_training=false --json\n"
                "  switchyard info model.onnx --target tensorrt --strict"};
    }

    Options options() override
    {
        return m_arguments.appendedTo({modelOption(m_model),
                                       {"--json", &m_json, "", "Print one JSON object"},
                                       {"--strict", &m_isStrict, "", "Give status 1 if there is any problem"}});
    }

    ExitStatus run() override
    {
        ModelProgress progress(m_model);
        const auto conversion = m_arguments.inspect(m_model);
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
        printSection("Signatures", info["signatures"], text);
        printSection("Inputs", info["inputs"], tensorRow);
        printSection("Outputs", info["outputs"], tensorRow);
        printSection("Control flow after conversion", info["control_flow"], controlFlowRow);
        printSection("Problems", info["problems"], problemRow);
        requireNoFaults(conversion->faults());
        return status;
    }

private:
    ModelArguments m_arguments;
    std::string m_model;
    bool m_json = false;
    bool m_isStrict = false;
};

} // namespace

std::unique_ptr<Command> makeInfoCommand()
{
    return std::make_unique<InfoCommand>();
}

} // namespace switchyard::app
