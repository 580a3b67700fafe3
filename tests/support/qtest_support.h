#pragma once

#include "core/api/spellings.h"
#include "core/support/error.h"

#include <QTest>

#include <string>

namespace switchyard::test {

/// The message of the Error that `work` throws, as the command line prints it, or "" if it throws none.
template <class Work>
std::string errorOf(Work work)
{
    try {
        work();
    } catch (const Error &error) {
        return error.diagnostic().text(spellAsFlag);
    }
    return {};
}

} // namespace switchyard::test

namespace QTest {

template <>
inline char *toString(const std::string &text)
{
    return qstrdup(text.c_str());
}

} // namespace QTest

/// Fails the test, showing the whole text, unless it holds the part.
#define VERIFY_CONTAINS(text, part)                                                                                    \
    do {                                                                                                               \
        const auto wholeText = std::string(text);                                                                      \
        QVERIFY2(wholeText.find(part) != std::string::npos, ("in: " + wholeText).c_str());                             \
    } while (false)
