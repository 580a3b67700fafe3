#pragma once

#include "core/debug/session.h"
#include "core/pipeline/conversion.h"
#include "core/workspace/workspace_file.h"

namespace switchyard {

/// The tensors of a beam search, by name. One inside a loop is collected over the iterations, and a list is stacked.
struct BeamChoice {
    /// These two, if empty, are those of a search or a GatherTree node, with its lengths and its end token.
    std::string tokens;
    std::string parents;
    std::string lengths;
    std::string scores;
    /// A number, or a tensor's name.
    std::string endToken;
    /// Which such node; if empty, the first to run.
    std::string node;

    bool operator==(const BeamChoice &) const = default;
};

struct RunPosition {
    Stage stage = Stage::After;
    Place place;

    bool operator==(const RunPosition &) const = default;
};

/// The debugger's keys of a workspace file: "breakpoints", "watches", "beams", "given_outputs" and "position".
struct DebugSettings {
    std::vector<Breakpoint> breakpoints;
    std::vector<std::string> watches;
    BeamChoice beams;
    /// By the name of a node that fails, a text for each of its outputs: a value, or the path of an .npy file.
    std::map<std::string, std::vector<std::string>> givenOutputs;
    std::optional<RunPosition> position;

    bool operator==(const DebugSettings &) const = default;
};

/// Throws Error, naming the key, if one is malformed.
DebugSettings debugSettingsOf(const Workspace &workspace);
void storeDebugSettings(const DebugSettings &settings, Workspace &workspace);

/// Reads what a user types: "nan", "inf", "iteration 3", "at NODE", either of the last two with " if CONDITION", or
/// else a condition.
Breakpoint parseBreakpoint(std::string_view text);

/// The watch that shows the tensor of this name, which may need quotes.
std::string watchOf(const std::string &name);

} // namespace switchyard
