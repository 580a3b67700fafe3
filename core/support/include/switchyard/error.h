#pragma once

#include "export.h"

#include <exception>
#include <string>
#include <utility>

namespace switchyard::api {

/// An error or a warning. What is unknown is empty or 0. The wording is for people, and may change.
struct Diagnostic {
    /// All of the rest, as the command line prints it.
    std::string message;
    std::string file;
    int line = 0;
    int column = 0;
    std::string node;
    std::string cause;
    std::string remedy;
};

/// What every call throws when it fails. An exception from a function of yours passes through unchanged.
class SWITCHYARD_API Error : public std::exception {
public:
    explicit Error(Diagnostic diagnostic) : m_diagnostic(std::move(diagnostic)) {}
    explicit Error(const std::string &cause) { m_diagnostic.message = m_diagnostic.cause = cause; }

    const Diagnostic &diagnostic() const noexcept { return m_diagnostic; }
    const char *what() const noexcept override { return m_diagnostic.message.c_str(); }

private:
    Diagnostic m_diagnostic;
};

/// Thrown by a call whose stop token was triggered.
class SWITCHYARD_API Cancelled : public Error {
public:
    Cancelled() : Error("Cancelled.") {}
};

} // namespace switchyard::api
