#pragma once

#include <switchyard/switchyard.h>

#include "tests/support/qtest_support.h"

namespace switchyard::test {

/// The message of the library's Error that `work` throws, or "" if it throws none.
template <class Work>
std::string refusalOf(Work work)
{
    try {
        work();
    } catch (const api::Error &error) {
        return error.what();
    }
    return {};
}

/// The values in the order of their names, such as "3; [1, 2]".
inline std::string textOf(const api::NamedTensors &tensors)
{
    std::string text;
    for (const auto &[name, tensor] : tensors)
        text += (text.empty() ? "" : "; ") + tensor.text();
    return text;
}

} // namespace switchyard::test
