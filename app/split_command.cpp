#include "app/messages.h"
#include "app/model_arguments.h"
#include "app/progress.h"
#include "core/pipeline/feed_trials.h"
#include "core/pipeline/save_parts.h"

namespace switchyard::app {
namespace {

class SplitCommand : public Command {
public:
    CommandHelp help() const override
    {
        return {"split", "Cut a model at a loop into three ONNX models, for a host to drive",
                "It writes start.onnx, step.onnx and finish.onnx, and drive.py, which runs them in ONNX Runtime.\n"
                "Nothing is written if the parts, driven in turn, differ from the model.\n\n"
                "Examples:\n"
                "  switchyard split decoder.onnx -o parts\n"
                "  switchyard split model.pb -o parts --loop decoder/while --target flat"};
    }

    Options options() override
    {
        return m_arguments.appendedTo({
            modelOption(m_model),
            {.names = "-o,--output",
             .target = &m_folder,
             .valueName = "FOLDER",
             .help = "Where to write the parts",
             .required = true},
            {"--loop", &m_loop, "NAME", "The outermost loop to cut at, if there are several"},
            {"--feed", &m_feeds, "FILE|NAME=VALUE", "Inputs to check the parts with, and their ranks; repeatable"},
        });
    }

    ExitStatus run() override
    {
        if (m_folder.empty())
            throw UsageError("The folder has no name.", "Give one with -o, such as -o parts.");
        const ModelProgress progress(m_model);
        const auto conversion = m_arguments.open(m_model);
        const Workspace workspace = m_arguments.resolve(m_model);
        const Feeds saved = namingFile(m_model, [&] { return feedsOf(workspace, conversion->before()); });
        const SplitOptions options = {m_loop, trialsFromArguments(m_feeds, saved, conversion->before())};
        printWarnings(saveParts(*withRanksOf(options.trials, conversion), m_folder, options));
        return Done;
    }

private:
    ModelArguments m_arguments;
    std::string m_model;
    std::string m_folder;
    std::string m_loop;
    std::vector<std::string> m_feeds;
};

} // namespace

std::unique_ptr<Command> makeSplitCommand()
{
    return std::make_unique<SplitCommand>();
}

} // namespace switchyard::app
