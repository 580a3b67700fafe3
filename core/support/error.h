#pragma once

#include "core/support/remedy.h"

#include <exception>
#include <string>
#include <vector>

namespace switchyard {

/// An error or a warning. The fields stay separate: the command line prints them, and the window also selects
/// the node. `cause` and `remedy` are whole sentences.
struct Diagnostic {
    std::string file;
    int line = 0; ///< From 1; 0 if unknown.
    int column = 0;
    std::string node;
    std::string cause;
    Remedy remedy;

    /// "file:line:column: node 'name': cause remedy", less whatever is unknown.
    std::string text(HintSpelling spelling = nullptr) const;
    bool operator==(const Diagnostic &) const = default;
};

using Diagnostics = std::vector<Diagnostic>;

/// A failure that the user can cause.
class Error : public std::exception {
public:
    explicit Error(Diagnostic diagnostic);
    explicit Error(std::string cause, Remedy remedy = {});

    const Diagnostic &diagnostic() const { return m_diagnostic; }
    const char *what() const noexcept override { return m_text.c_str(); }

    /// Copies that name the file or the node, unless one is named already.
    Error inFile(const std::string &file) const;
    Error atNode(const std::string &node) const;

private:
    Diagnostic m_diagnostic;
    std::string m_text;
};

/// Throws std::logic_error, so that a batch or the window outlives a fault of ours.
[[noreturn]] void failAssertion(const char *condition, const char *file, int line);

} // namespace switchyard

/// Checks an invariant, in every build type.
#define SWITCHYARD_ASSERT(condition)                                                                                   \
    ((condition) ? void(0) : ::switchyard::failAssertion(#condition, __FILE__, __LINE__))
