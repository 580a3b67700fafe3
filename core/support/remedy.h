#pragma once

#include <string>
#include <utility>
#include <vector>

namespace switchyard {

/// What a remedy can ask the user to set or to use. Each front end has its own name for it.
enum class Setting {
    Outputs,
    Inputs,
    Pin,
    Shape,
    Dimension,
    KeepInputs,
    Target,
    MaxTrips,
    Take,
    StateAsIo,
    NoFuse,
    Opset,
    Split, ///< What cuts a model at a loop.
    SplitLoop,
    Signature,
    OpDefinitions,
    Feed,
    FeedFile,
    Partial,
    Tolerance,
    Watch,
    WatchBefore, ///< A watch in the stage `before`.
    MaxSteps,
    MaxNodes,
    MaxNesting,
    MaxTensorBytes,
    Summary, ///< What lists a model's inputs and outputs.
    BeamsHelp,
    Count,
};

/// A setting, with as much of its argument as is known: {Setting::Pin, {"is_training"}, "false"}.
struct Hint {
    Hint(Setting setting, std::vector<std::string> names = {}, std::string value = {})
        : setting(setting), names(std::move(names)), value(std::move(value))
    {
    }

    Setting setting;
    /// The tensors that it applies to.
    std::vector<std::string> names;
    /// A literal or a shape. A word in capitals, such as VALUE, stands for what the user must choose.
    std::string value;

    auto operator<=>(const Hint &) const = default;
};

/// How a front end writes a hint: as a flag of the command line, or as a field of the library's options.
using HintSpelling = std::string (*)(const Hint &);

/// Whole sentences that say what to do about an error or a warning, with hints among their words. They are joined
/// with +, as strings are.
class Remedy {
public:
    Remedy(std::string words = {}) : m_words(std::move(words)) {}
    Remedy(const char *words) : m_words(words) {}
    /// The hint stands in place of the {} in `words`. Text from a model could hold braces, so it is added with +.
    Remedy(const char *words, Hint hint);

    bool empty() const { return m_words.empty() && m_hints.empty(); }
    std::vector<Hint> hints() const;
    /// With no `spelling`, it takes the current context's.
    std::string text(HintSpelling spelling = nullptr) const;

    Remedy &operator+=(const Remedy &more);
    friend Remedy operator+(Remedy first, const Remedy &second) { return first += second; }
    auto operator<=>(const Remedy &) const = default;

private:
    std::string m_words;
    /// Each with its offset in the words, in order.
    std::vector<std::pair<size_t, Hint>> m_hints;
};

} // namespace switchyard
