#pragma once

#include "app/model_arguments.h"

namespace switchyard::app {

/// The `view` command less its running, which differs between the two programs.
class ViewArguments : public Command {
public:
    CommandHelp help() const override
    {
        return {"view", "Open the window on a model, or on the welcome page",
                "This is the command when none is named.\n\n"
                "Examples:\n"
                "  switchyard model.pb --set is_training=false\n"
                "  switchyard view model.pb --feed n=6 --screenshot window.png"};
    }

    Options options() override
    {
        Option model = modelOption(m_model);
        model.required = false;
        return m_arguments.appendedTo({
            model,
            {"--feed", &m_feeds, "FILE|NAME=VALUE", "Inputs for the debugger, as .npz, JSON or a value; repeatable"},
            {"--code", &m_showsCode, "", "Show the model as code, beside its graph"},
            {"--screenshot", &m_screenshot, "FILE.png", "Save the window once it is drawn, and exit; needs no display"},
            {"--theme", &m_theme, "THEME", "The colours (default: those last chosen)", {"light", "dark"}},
        });
    }

protected:
    std::string m_model;
    std::vector<std::string> m_feeds;
    bool m_showsCode = false;
    std::string m_screenshot;
    std::string m_theme;
    ModelArguments m_arguments;
};

} // namespace switchyard::app
