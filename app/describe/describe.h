#pragma once

#include "app/command_line.h"

namespace switchyard::app {

std::string manPage(const Commands &commands, const std::string &version);
std::string markdownPage(const Commands &commands);

std::string bashCompletion(const Commands &commands);
std::string zshCompletion(const Commands &commands);
std::string fishCompletion(const Commands &commands);

inline bool isPositional(const Option &option)
{
    return !option.names.starts_with('-');
}

inline bool takesValue(const Option &option)
{
    return !std::holds_alternative<bool *>(option.target);
}

inline bool isRepeatable(const Option &option)
{
    return std::holds_alternative<std::vector<std::string> *>(option.target);
}

} // namespace switchyard::app
