#include "ui/code/code_picture.h"

#include "core/diagram/text_metrics.h"
#include "core/listing/tokens.h"
#include "core/support/text.h"
#include "ui/code/code_colors.h"
#include "ui/code/code_view.h"

namespace switchyard::ui {
namespace {

using namespace diagram;

constexpr Font codeFont{12, 400, Typeface::Mono};
constexpr double lineHeight = 19;
constexpr double baseline = 14;
constexpr double margin = 16;
constexpr size_t longestNote = 72;

/// Writes one line from left to right.
class LineWriter {
public:
    LineWriter(int depth, double top) : m_x(margin + depth * listing::Line::indentWidth * advance()), m_top(top) {}

    void write(std::string_view text, Color color)
    {
        // An SVG viewer drops the spaces at the start of a text.
        for (; text.starts_with(' '); text.remove_prefix(1))
            m_x += advance();
        if (!text.empty())
            m_line.primitives.emplace_back(TextRun{
                .text = std::string(text), .position = {m_x, m_top + baseline}, .font = codeFont, .color = color});
        m_x += advance() * static_cast<double>(characterCount(text));
    }

    Element finish()
    {
        m_line.bounds = {0, m_top, m_x + margin, lineHeight};
        return std::move(m_line);
    }

private:
    /// One character's width would be rounded up.
    static double advance()
    {
        static const double width = textWidth(std::string(100, ' '), codeFont) / 100;
        return width;
    }

    Element m_line;
    double m_x;
    const double m_top;
};

Element drawLine(const CodeView &view, int index, double top)
{
    const listing::Line &line = view.code()->lines[index];
    const std::string_view code = line.code;
    LineWriter writer(line.depth, top);
    size_t written = 0;
    for (const listing::Token &token : listing::tokenize(code)) {
        if (token.kind == listing::Token::Kind::Name)
            continue;
        writer.write(code.substr(written, token.begin - written), Color::Text);
        writer.write(code.substr(token.begin, token.end - token.begin), colorOfToken(token.kind));
        written = token.end;
    }
    writer.write(code.substr(written), Color::Text);

    const RunMarks &run = view.runMarks();
    const bool isFolded = view.folds()[index];
    if (isFolded)
        writer.write(" …", Color::MutedText);
    if (const LineNote note = run.noteOn ? run.noteOn(index, longestNote, isFolded) : LineNote(); !note.text.empty())
        writer.write("  # " + note.text, note.hasNaN ? Color::Fault : Color::Accent);
    else if (!line.comment.empty())
        writer.write("  # " + line.comment, hasFault(line) ? Color::Fault : Color::MutedText);

    Element drawn = writer.finish();
    drawn.faded = run.isSkipped && run.isSkipped(index);
    if (index == view.markedLine())
        drawn.primitives.insert(drawn.primitives.begin(),
                                RoundedBox{.rect = drawn.bounds, .fill = {Color::Current, 0.2F}});
    return drawn;
}

} // namespace

DisplayList pictureOf(const CodeView &view, bool onlySelected)
{
    DisplayList picture{.size = {0, margin}};
    std::optional<int> selectedDepth;
    for (int index = 0; view.code() && index < view.code()->lineCount(); ++index) {
        if (const int depth = view.code()->lines[index].depth; !selectedDepth || depth <= *selectedDepth)
            selectedDepth = view.selectedLines().contains(index) ? std::optional(depth) : std::nullopt;
        if (view.shownFor(index) != index || (onlySelected && !selectedDepth))
            continue;
        picture.elements.push_back(drawLine(view, index, picture.size.height));
        picture.size.width = std::max(picture.size.width, picture.elements.back().bounds.width);
        picture.size.height += lineHeight;
    }
    picture.size.height += margin;
    return picture;
}

} // namespace switchyard::ui
