#pragma once

#include "app/command.h"
#include "core/pipeline/conversion.h"
#include "core/workspace/workspace_file.h"

namespace switchyard::app {

/// --max-tensor-bytes, which a command that reads tensors but no model needs too.
class TensorLimitArgument {
public:
    Option option();
    /// Sets the limit in the command's context. Throws UsageError.
    void apply() const;

private:
    std::string m_size;
};

/// The options of every command that takes a model.
class ModelArguments {
public:
    /// `own`, then --outputs, --set and the rest.
    Options appendedTo(Options own);

    /// Also sets the limits in the command's context. Throws UsageError if one is misspelled, or Error for a shape.
    ModelOptions parsed() const;

    /// What MODEL stands for, be it a model or a workspace file, with these options laid over the file's.
    Workspace resolve(const std::string &model) const;

    /// Loads and converts what MODEL stands for, and prints its warnings. Throws Error if `output`, a file that the
    /// command is going to write, is among those that it reads.
    std::shared_ptr<const Conversion> open(const std::string &model, const ConvertSettings &settings = {},
                                           const std::string &output = {}) const;
    /// The same for a second model, which may lack the inputs that are pinned, as a converted one does.
    std::shared_ptr<const Conversion> openBeside(const std::string &model, const std::string &output) const;
    /// As open(), for a command that only shows the model. That may be invalid, and then its faults are not printed.
    std::shared_ptr<const Conversion> inspect(const std::string &model, const ConvertSettings &settings = {},
                                              const std::string &output = {}) const;

private:
    enum class Tolerates { Nothing, UnknownPins, Faults };

    std::shared_ptr<const Conversion> open(const std::string &model, const ConvertSettings &settings,
                                           const std::string &output, Tolerates tolerates) const;

    std::vector<std::string> m_outputs;
    std::vector<std::string> m_inputs;
    std::vector<std::string> m_pins;
    std::vector<std::string> m_shapes;
    std::vector<std::string> m_dimensions;
    std::vector<std::string> m_opDefinitions;
    std::string m_signature;
    int64_t m_maxNodes = 0;
    int64_t m_maxNesting = 0;
    TensorLimitArgument m_tensorLimit;
    bool m_noFold = false;
    bool m_keepsInputs = false;
    std::string m_target;
    std::vector<std::string> m_maxTrips;
    std::vector<std::string> m_takes;
    bool m_exposesState = false;
    bool m_noFuse = false;
    int64_t m_opset = 0;
};

/// Prints each fault of an invalid model as a warning.
void warnOfFaults(const Conversion &conversion);

/// What is amiss in the workspace file at `path`.
Diagnostics warningsOf(const Workspace &workspace, const std::string &path);

/// The positional argument that names one model.
Option modelOption(std::string &path);

} // namespace switchyard::app
