#include "ui/code/code_colors.h"

#include "core/listing/fault_comments.h"
#include "core/listing/tokens.h"
#include "ui/base/theme.h"

#include <QRegularExpression>

namespace switchyard::ui {
namespace {

using Kind = listing::Token::Kind;

int lengthOf(std::string_view text)
{
    return static_cast<int>(QString::fromUtf8(text.data(), std::ssize(text)).size());
}

QTextCharFormat formatOf(Color color, bool isBold = false)
{
    QTextCharFormat format;
    format.setForeground(colorOf(color));
    if (isBold)
        format.setFontWeight(QFont::Bold);
    return format;
}

} // namespace

Color colorOfToken(Kind kind)
{
    using enum Color;
    // In the order of Token::Kind. The accent is kept for the values of a run.
    constexpr Color colors[] = {Text, Loop, Then, MutedText, Case, Else, Added};
    static_assert(std::size(colors) == static_cast<size_t>(Kind::String) + 1);
    return colors[static_cast<size_t>(kind)];
}

bool hasFault(const listing::Line &line)
{
    return line.comment.find(listing::faultMark) != std::string::npos;
}

QString textOf(const listing::Line &line)
{
    // A list of numbers is not wrapped. Qt finds and copies a no-break space as a plain one.
    static const QRegularExpression spaceInList(R"((?<=\d,) (?=[-\d, ]{1,40}\]))");
    const QString code = QString::fromStdString(line.code).replace(spaceInList, QChar(QChar::Nbsp));
    return QString(columnOf(line, 0), ' ') + code
           + (hasFault(line) ? "  # " + QString::fromStdString(line.comment) : "");
}

QList<QTextLayout::FormatRange> colorsOf(const listing::Line &line)
{
    QList<QTextLayout::FormatRange> ranges;
    const std::string_view code = line.code;
    int column = columnOf(line, 0);
    size_t byte = 0;
    for (const listing::Token &token : listing::tokenize(code)) {
        column += lengthOf(code.substr(byte, token.begin - byte));
        byte = token.begin;
        if (token.kind != Kind::Name)
            ranges.append({column, lengthOf(code.substr(byte, token.end - byte)),
                           formatOf(colorOfToken(token.kind), token.kind == Kind::Keyword)});
    }
    const int end = columnOf(line, code.size());
    if (hasFault(line))
        ranges.append({end, static_cast<int>(textOf(line).size()) - end, formatOf(Color::Fault)});
    return ranges;
}

int columnOf(const listing::Line &line, size_t byte)
{
    return listing::Line::indentWidth * line.depth + lengthOf(std::string_view(line.code).substr(0, byte));
}

std::optional<size_t> byteAt(const listing::Line &line, int column)
{
    column -= columnOf(line, 0);
    return column < 0 ? std::nullopt
                      : std::optional<size_t>(QString::fromStdString(line.code).left(column).toUtf8().size());
}

} // namespace switchyard::ui
