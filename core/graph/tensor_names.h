#pragma once

#include <string>

namespace switchyard {

/// "x" becomes "x:0", and "x:1" stays as it is.
inline std::string withOutputIndex(const std::string &name)
{
    const size_t lastNonDigit = name.find_last_not_of("0123456789");
    const bool hasIndex =
        lastNonDigit != std::string::npos && lastNonDigit + 1 < name.size() && name[lastNonDigit] == ':';
    return hasIndex ? name : name + ":0";
}

} // namespace switchyard
