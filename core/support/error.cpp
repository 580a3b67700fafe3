#include "core/support/error.h"

#include <fmt/format.h>

#include <stdexcept>

namespace switchyard {

std::string Diagnostic::text(HintSpelling spelling) const
{
    std::string place = file;
    if (line > 0)
        place += fmt::format("{}{}", file.empty() ? "line " : ":", line);
    if (line > 0 && column > 0)
        place += fmt::format(":{}", column);
    std::string result = place.empty() ? "" : place + ": ";
    if (!node.empty())
        result += fmt::format("node '{}': ", node);
    result += cause;
    if (!remedy.empty())
        result += " " + remedy.text(spelling);
    return result;
}

Error::Error(Diagnostic diagnostic) : m_diagnostic(std::move(diagnostic)), m_text(m_diagnostic.text()) {}

Error::Error(std::string cause, Remedy remedy)
    : Error(Diagnostic{.cause = std::move(cause), .remedy = std::move(remedy)})
{
}

Error Error::inFile(const std::string &file) const
{
    Diagnostic located = m_diagnostic;
    if (located.file.empty())
        located.file = file;
    return Error(std::move(located));
}

Error Error::atNode(const std::string &node) const
{
    Diagnostic located = m_diagnostic;
    if (located.node.empty())
        located.node = node;
    return Error(std::move(located));
}

void failAssertion(const char *condition, const char *file, int line)
{
    throw std::logic_error(fmt::format("Internal error: {} does not hold at {}:{}.", condition, file, line));
}

} // namespace switchyard
