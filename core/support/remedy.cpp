#include "core/support/remedy.h"

#include "core/support/context.h"
#include "core/support/error.h"
#include "core/support/ranges.h"

namespace switchyard {

Remedy::Remedy(const char *words, Hint hint) : m_words(words)
{
    const size_t offset = m_words.find("{}");
    SWITCHYARD_ASSERT(offset != std::string::npos);
    m_words.erase(offset, 2);
    m_hints.emplace_back(offset, std::move(hint));
}

std::vector<Hint> Remedy::hints() const
{
    return transformed(m_hints, [](const auto &placed) { return placed.second; });
}

std::string Remedy::text(HintSpelling spelling) const
{
    spelling = spelling ? spelling : currentContext().spelling;
    std::string text = m_words;
    for (const auto &[offset, hint] : m_hints)
        text.insert(offset + text.size() - m_words.size(), spelling ? spelling(hint) : "an option");
    return text;
}

Remedy &Remedy::operator+=(const Remedy &more)
{
    for (const auto &[offset, hint] : more.m_hints)
        m_hints.emplace_back(m_words.size() + offset, hint);
    m_words += more.m_words;
    return *this;
}

} // namespace switchyard
