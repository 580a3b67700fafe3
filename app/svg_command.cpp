#include "app/model_arguments.h"
#include "app/progress.h"
#include "app/view_levels.h"
#include "core/io/text_file.h"
#include "core/pipeline/fitted_stage.h"
#include "core/support/atomic_file.h"
#include "core/views/pictures.h"

namespace switchyard::app {
namespace {

class SvgCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"svg", "Draw a model, before or after conversion",
                "A large graph starts with most of its modules closed. Open them with --expand, leave them out with\n"
                "--no-boxes, or draw one branch or loop body with --region.\n\n"
                "Examples:\n"
                "  switchyard svg model.pb --stage both -o model.svg\n"
                "  switchyard svg model.pb --region rnn/while:body --expand all -o cell.svg"};
    }

    Options options() override
    {
        return m_arguments.appendedTo({
            modelOption(m_model),
            {.names = "-o,--output",
             .target = &m_output,
             .valueName = "FILE",
             .help = "The SVG file to write",
             .required = true},
            {"--stage",
             &m_stage,
             "STAGE",
             "What to draw; 'both' is before beside after, or beside fitted if that differs (default: after)",
             {"before", "loops", "conds", "after", "fitted", "onnx", "both"}},
            {"--region", &m_region, "PATH", "Draw only this region, such as cond:then or while:body"},
            {"--expand", &m_expand, "N|all", "How many levels of boxes to open (default: as many as stay readable)"},
            {"--no-boxes", &m_flat, "", "Draw the flat view: every node, in no boxes but those of control flow"},
            {"--changes", &m_marksChanges, "", "Mark the nodes that conversion removes, adds, changes or moves"},
            {"--theme", &m_theme, "THEME", "The colours (default: light)", {"light", "dark"}},
        });
    }

    ExitStatus run() override
    {
        if (hasEnding(m_output, ".png") || hasEnding(m_output, ".pdf"))
            throw UsageError("This command writes SVG, which '" + m_output + "' would hide.",
                             "End it in .svg, or export the picture from the window.");
        ModelSvgOptions options = {.stages = m_stage == "both" ? std::vector{Stage::Before, Stage::Fitted}
                                                               : std::vector{stageFromName(m_stage).value()},
                                   .region = m_region,
                                   .levels = parseLevels(m_expand),
                                   .flat = m_flat,
                                   .marksChanges = m_marksChanges,
                                   .theme = m_theme == "dark" ? diagram::Theme::Dark : diagram::Theme::Light};
        const ModelProgress progress(m_model);
        const auto conversion = m_arguments.inspect(m_model, {options.stages}, m_output);
        warnOfFaults(*conversion);
        if (m_stage == "both")
            options.stages.back() = resultStage(*conversion);
        announcePhase(Phase::Drawing);
        writeFileAtomically(m_output, drawModelSvg(conversion, options));
        return Done;
    }

private:
    ModelArguments m_arguments;
    std::string m_model;
    std::string m_output;
    std::string m_stage = "after";
    std::string m_region;
    std::string m_expand;
    bool m_flat = false;
    bool m_marksChanges = false;
    std::string m_theme;
};

} // namespace

std::unique_ptr<Command> makeSvgCommand()
{
    return std::make_unique<SvgCommand>();
}

} // namespace switchyard::app
