#pragma once

// What `switchyard verify` and `switchyard diff` do.

#include "conversion.h"

namespace switchyard::api {

struct VerifyOptions {
    /// What to compare with `Before`, or with recorded values. Two models are compared as they are.
    Stage stage = Stage::After;
    /// Each is one trial. Inputs that one leaves out are made up, as all are if there is none.
    std::vector<NamedTensors> feedSets = {};
    /// For floats, both absolute and relative. Without one it is 1e-5, or what suits a narrower model.
    std::optional<double> tolerance = {};
    bool layers = false;
    int trials = 100;
    uint64_t seed = 0;
    /// 0 sets no limit.
    int64_t maxSteps = 0;
    int64_t maxElements = 10'000;
};

/// Where two runs first part.
struct Difference {
    std::string node;
    /// The iteration of each enclosing loop, outermost first.
    std::vector<int64_t> within;
    /// The inputs that show it.
    NamedTensors feeds;
    /// The node where the error first grows most.
    std::string suspect;
};

/// The error of a tensor that both sides have, in one iteration.
struct LayerError {
    std::string tensor;
    std::string node;
    std::vector<int64_t> within;
    double maxAbs = 0;
    double cosine = 1;
    double snrDb = 0;
    /// The figures mean nothing: the shapes differ, or an element is finite on one side only.
    bool isMismatch = false;
};

struct Verdict {
    /// True only if something was compared.
    bool agree = false;
    /// What the command prints, for people.
    std::string text;
    /// Unless they agree: how they differ, or why nothing could be shown.
    std::optional<Diagnostic> problem;
    std::optional<Difference> difference;
    /// The sets of inputs that were compared, and the made-up ones that did not suit the model.
    int trialsRun = 0;
    int trialsSkipped = 0;
    /// The branches and loop bodies that no compared run reached, such as "cond:else".
    std::vector<std::string> unreached;
    /// The outputs that never had a value to compare.
    std::vector<std::string> uncompared;
    /// Only if they were asked for. In the order of the run.
    std::vector<LayerError> layers;
};

/// Checks that conversion keeps the model's meaning.
SWITCHYARD_API Verdict verify(const Conversion &conversion, const VerifyOptions &options = {},
                              const std::stop_token &stop = {});

/// Checks that two models agree, as their files have them. Throws Error if their outputs are not the same ones.
SWITCHYARD_API Verdict verify(const Conversion &first, const Conversion &second, const VerifyOptions &options = {},
                              const std::stop_token &stop = {});

/// Holds `Before`, and then the stage, to values that were recorded elsewhere. They may be those of any tensors, and
/// inputs among them are fed. There is one run, so at most one set of feeds, and nothing is made up.
SWITCHYARD_API Verdict verifyAgainst(const Conversion &conversion, const NamedTensors &expected,
                                     const VerifyOptions &options = {}, const std::stop_token &stop = {});

struct ModelChange {
    enum class Kind { Added, Removed, Changed };

    Kind kind = Kind::Changed;
    /// The name of a node or an output, in the second model if that has it; "" for the model as a whole.
    std::string node;
    /// For people: "Gemm, alpha: 1 → 0.5".
    std::string what;
};

/// How the second model differs from the first. A new name alone is no change, and nothing is run.
SWITCHYARD_API std::vector<ModelChange> diff(const Conversion &first, const Conversion &second,
                                             Stage stage = Stage::Before, const std::stop_token &stop = {});

} // namespace switchyard::api
