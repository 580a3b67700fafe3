#pragma once

#include "core/pipeline/model_options.h"
#include "core/support/remedy.h"

#include <optional>

namespace switchyard {

/// A hint of a remedy, as something that the window does to the model's options.
struct HintAction {
    /// What the hint leaves open.
    struct Question {
        std::string label;
        /// The answer as far as the hint has it.
        std::string text;
        std::string example;
    };

    Hint hint;
    /// "Pin is_training to false", with no ellipsis.
    std::string title;
    std::vector<Question> questions;

    /// Takes one answer for each question. Throws Error if one cannot be read.
    void apply(ModelOptions &options, std::vector<std::string> answers) const;
};

/// Nothing for a setting that is no option of the model.
std::optional<HintAction> actionFor(const Hint &hint);

/// Those of a remedy's hints that have one, each once.
std::vector<HintAction> actionsFor(const Remedy &remedy);

} // namespace switchyard
