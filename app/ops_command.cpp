#include "app/command.h"
#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"
#include "core/pipeline/op_support.h"
#include "core/pipeline/report.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace switchyard::app {
namespace {

void printGroup(const std::vector<OpSupport> &ops, std::string_view title, bool isTensorFlow, bool runs, bool lowers)
{
    constexpr size_t width = 100;
    std::vector<std::string> lines;
    int count = 0;
    for (const OpSupport &op : ops) {
        if ((op.domain == tensorFlowDomain) != isTensorFlow || op.runs != runs || op.lowers != lowers)
            continue;
        if (lines.empty() || lines.back().size() + op.name.size() >= width)
            lines.emplace_back(" ");
        lines.back() += " " + op.name;
        ++count;
    }
    if (count > 0)
        fmt::print("{} ({})\n", title, count);
    for (const std::string &line : lines)
        fmt::print("{}\n", line);
}

class OpsCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"ops", "List the ops that run, and those that lower to ONNX",
                "Any other op is still loaded, drawn and written back in its own format."};
    }

    Options options() override { return {{"--json", &m_json, "", "Print one JSON object"}}; }

    ExitStatus run() override
    {
        const std::vector<OpSupport> ops = listOpSupport();
        if (m_json) {
            nlohmann::ordered_json entries;
            for (const OpSupport &op : ops)
                entries.push_back({{"domain", op.domain}, {"name", op.name}, {"runs", op.runs}, {"lowers", op.lowers}});
            fmt::print("{}", jsonText({{"opset", loweredOpset}, {"ops", entries}}));
            return Done;
        }
        printGroup(ops, fmt::format("TensorFlow ops that run, and lower to ONNX opset {}", loweredOpset), true, true,
                   true);
        printGroup(ops, "TensorFlow ops that run, but do not lower", true, true, false);
        printGroup(ops, "TensorFlow ops that lower, but do not run", true, false, true);
        printGroup(ops, "ONNX ops that run", false, true, true);
        return Done;
    }

private:
    bool m_json = false;
};

} // namespace

std::unique_ptr<Command> makeOpsCommand()
{
    return std::make_unique<OpsCommand>();
}

} // namespace switchyard::app
