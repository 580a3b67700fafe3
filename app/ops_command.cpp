#include "app/command.h"
#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"
#include "core/pipeline/op_support.h"
#include "core/pipeline/report.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace switchyard::app {
namespace {

void printGroup(const std::vector<OpSupport> &ops, std::string_view title, const Dialect *dialect, bool runs,
                bool lowers)
{
    constexpr size_t width = 100;
    std::vector<std::string> lines;
    int count = 0;
    for (const OpSupport &op : ops) {
        if (op.dialect != dialect || op.runs != runs || op.lowers != lowers)
            continue;
        if (lines.empty() || lines.back().size() + op.name.size() >= width)
            lines.emplace_back(" ");
        lines.back() += " " + op.name;
        ++count;
    }
    if (count > 0)
        fmt::print("{} ops that {} ({})\n", dialect->rules.name, title, count);
    for (const std::string &line : lines)
        fmt::print("{}\n", line);
}

class OpsCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"ops", "List the ops that run, and those that lower to ONNX",
                "Any other op is still loaded and drawn, and one of TensorFlow or ONNX is written back as it was."};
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
        for (const Dialect *dialect : allDialects()) {
            const bool isLowered = !dialect->passes(Dialect::PassSlot::ToOnnx).empty();
            printGroup(ops, isLowered ? fmt::format("run, and lower to ONNX opset {}", loweredOpset) : "run", dialect,
                       true, true);
            printGroup(ops, "run, but do not lower", dialect, true, false);
            printGroup(ops, "lower, but do not run", dialect, false, true);
        }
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
