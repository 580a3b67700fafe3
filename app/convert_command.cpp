#include "app/messages.h"
#include "app/model_arguments.h"
#include "core/support/atomic_file.h"
#include "core/workspace/report.h"
#include "core/workspace/save_model.h"

#include <nlohmann/json.hpp>

namespace switchyard::app {
namespace {

class ConvertCommand : public Command {
public:
    CommandHelp help() const override { return {"convert", "Write a model with If and While", ""}; }

    Options options() override
    {
        return m_arguments.appendedTo({modelOption(m_model), {"-o,--output", &m_output, "PATH", "Where to write"}});
    }

    ExitStatus run() override
    {
        printWarnings(saveModel(*m_arguments.open(m_model, {.verifyPasses = true}), m_output));
        return Done;
    }

private:
    ModelArguments m_arguments;
    std::string m_model;
    std::string m_output;
};

} // namespace

std::unique_ptr<Command> makeConvertCommand()
{
    return std::make_unique<ConvertCommand>();
}

} // namespace switchyard::app
