#include "core/ops/sizes/size_form.h"

#include <absl/strings/str_join.h>

#include <algorithm>

namespace switchyard {
namespace {

/// A file may give a dimension a name such as "past + 1".
std::string bracketed(const std::string &text)
{
    const bool isCall = (text.starts_with("min(") || text.starts_with("max(")) && text.find(')') + 1 == text.size();
    return isCall || text.find_first_of(" +-*") == std::string::npos ? text : "(" + text + ")";
}

} // namespace

std::string Size::text(Symbol::Kind lastShown) const
{
    if (!m_sum)
        return key();
    if (symbol())
        return symbol()->kind <= lastShown ? symbol()->name : "";

    bool isShown = true;
    const auto textOf = [&](const Factor &factor, bool standsAlone) {
        std::vector<std::string> operands;
        for (const Size &operand : factor.operands)
            isShown = !operands.emplace_back(operand.text(lastShown)).empty() && isShown;
        isShown = isShown && factor.kind != Factor::Kind::Broadcast;
        if (factor.kind == Factor::Kind::Symbol) {
            isShown = isShown && factor.symbol.kind <= lastShown;
            return bracketed(factor.symbol.name);
        }
        if (factor.kind == Factor::Kind::FloorDivision) {
            const bool isNested = operands[1].find('/') != std::string::npos && bracketed(operands[1]) == operands[1];
            const std::string quotient =
                bracketed(operands[0]) + "//" + (isNested ? "(" + operands[1] + ")" : bracketed(operands[1]));
            return standsAlone ? quotient : "(" + quotient + ")";
        }
        if (factor.operands[0].number())
            std::ranges::rotate(operands, operands.begin() + 1);
        return (factor.kind == Factor::Kind::Minimum ? "min(" : "max(") + absl::StrJoin(operands, ", ") + ")";
    };

    // What is added comes before what is subtracted, and a number after the symbols.
    std::vector<Term> terms = m_sum->terms;
    std::ranges::stable_sort(terms, {},
                             [](const Term &term) { return std::pair(term.coefficient < 0, term.factors.empty()); });
    std::string text;
    for (const Term &term : terms) {
        const bool isNegative = term.coefficient < 0;
        const std::string magnitude = std::to_string(term.coefficient).substr(isNegative ? 1 : 0);
        std::vector<std::string> parts(magnitude != "1" || term.factors.empty() ? 1 : 0, magnitude);
        const bool standsAlone = magnitude == "1" && term.factors.size() == 1 && !(isNegative && text.empty());
        for (const auto &factor : term.factors)
            parts.push_back(textOf(*factor, standsAlone));
        text += (text.empty() ? (isNegative ? "-" : "") : isNegative ? " - " : " + ") + absl::StrJoin(parts, "*");
    }
    return isShown ? text : "";
}

} // namespace switchyard
