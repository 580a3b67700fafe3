#pragma once

#include "core/support/error.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace switchyard::app {

enum ExitStatus { Done = 0, Failed = 1, WrongUsage = 2 };

/// Flags that cannot go together, or the like. Ends the program with status 2.
class UsageError : public Error {
public:
    using Error::Error;
};

/// One flag, option or positional argument. Only command_line.cpp sees the parser, which is slow to compile.
struct Option {
    /// "-o,--output", or "MODEL" for a positional argument.
    std::string names;
    /// Where the value goes. A bool is a flag; a vector may be repeated.
    std::variant<bool *, int64_t *, double *, std::string *, std::vector<std::string> *> target;
    /// "FILE", "NAME=VALUE".
    std::string valueName;
    std::string help;
    std::vector<std::string> choices;
    bool required = false;
    /// The heading that it stands under in --help.
    std::string group = "Options";
};

using Options = std::vector<Option>;

struct CommandHelp {
    std::string name;
    std::string summary;
    /// Shown after the options: details and examples.
    std::string footer;
};

class Command {
public:
    virtual ~Command() = default;
    virtual CommandHelp help() const = 0;
    /// They point into this object.
    virtual Options options() = 0;
    /// An Error that it throws is printed, and gives status 1.
    virtual ExitStatus run() = 0;
};

std::unique_ptr<Command> makeViewCommand();
std::unique_ptr<Command> makeInfoCommand();
std::unique_ptr<Command> makeCostsCommand();
std::unique_ptr<Command> makeConvertCommand();
std::unique_ptr<Command> makeSplitCommand();
std::unique_ptr<Command> makeSvgCommand();
std::unique_ptr<Command> makePrintCommand();
std::unique_ptr<Command> makeRunCommand();
std::unique_ptr<Command> makeTraceCommand();
std::unique_ptr<Command> makeVerifyCommand();
std::unique_ptr<Command> makeDiffCommand();
std::unique_ptr<Command> makeBeamsCommand();
std::unique_ptr<Command> makeOpsCommand();

} // namespace switchyard::app
