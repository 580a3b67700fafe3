#include "core/diagram/face.h"

#include "core/diagram/text_metrics.h"

#include <algorithm>
#include <cmath>

namespace switchyard::diagram {
namespace {

constexpr Font titleFont{11.5, 600};
constexpr Font subtitleFont{11};
constexpr Font pillFont{11, 500};
constexpr Font tagFont{9.5, 500};
constexpr Font chipFont{9.5, 600};
constexpr Font countFont{10.5, 700};
constexpr Font rowFont{10.5};
constexpr Font expressionFont{10.5, 400, Typeface::Mono};

constexpr double headerHeight = 22;
constexpr double openHeaderHeight = 24;
constexpr double rowHeight = 14;
constexpr double chipHeight = 15;
constexpr double countInset = 5.5;
constexpr double chipGap = 4;
constexpr double inset = 9;
constexpr double wordGap = 7;
constexpr double cardRadius = 5;
constexpr double boxRadius = 8;
/// How much of the sheet behind a closed box shows.
constexpr double sheetOffset = 3;
constexpr double plusRoom = 16;
constexpr double noteRoom = 62;

const Font &fontOf(const FaceRow &row)
{
    return row.isExpression ? expressionFont : rowFont;
}

double countWidth(const Face &face)
{
    return face.count.empty() ? 0 : textWidth(face.count, countFont) + 2 * countInset;
}

/// From the start of the title.
double subtitleOffset(const Face &face)
{
    return textWidth(face.title, titleFont) + wordGap + (face.count.empty() ? 0 : countWidth(face) + wordGap);
}

double headingWidth(const Face &face)
{
    return subtitleOffset(face) + (face.subtitle.empty() ? -wordGap : textWidth(face.subtitle, subtitleFont));
}

double pillRowWidth(const Face &face)
{
    return face.rows.empty() ? 0 : textWidth(face.rows[0].text, rowFont) + 5;
}

double widthOf(const Chip &chip)
{
    return textWidth(chip.text, chipFont) + 11;
}

Extent cardSize(const Face &face, double headerExtra)
{
    Extent size{std::max(64.0, headingWidth(face) + 2 * inset + 4 + headerExtra), headerHeight};
    for (const FaceRow &row : face.rows)
        size.width = std::max(size.width, textWidth(row.text, fontOf(row)) + 2 * inset);
    if (!face.rows.empty())
        size.height += rowHeight * static_cast<double>(face.rows.size()) + 4;
    double chips = 2 * inset - chipGap;
    for (const Chip &chip : face.chips)
        chips += widthOf(chip) + chipGap;
    return {std::max(size.width, chips), size.height + (face.chips.empty() ? 0 : chipHeight + chipGap + 1)};
}

Extent exactSize(const Face &face)
{
    switch (face.style) {
    case FaceStyle::Card:
        return cardSize(face, 0);
    case FaceStyle::Pill:
        return {std::max(48.0, textWidth(face.title, pillFont) + pillRowWidth(face) + 24), 20};
    case FaceStyle::Tag:
        return {std::max(26.0, textWidth(face.title, tagFont) + 14), 16};
    case FaceStyle::Condition:
        return cardSize(face, plusRoom);
    case FaceStyle::Stack: {
        const Extent front = cardSize(face, plusRoom);
        return {front.width, front.height + sheetOffset};
    }
    case FaceStyle::Bare:
        return {};
    default:
        const double expression = face.expression.empty() ? 0 : textWidth(face.expression, expressionFont) + 18;
        return {titleEnd(face) + expression + (face.hasNote ? noteRoom : 0) + inset, openHeaderHeight};
    }
}

/// Whether it is a colour for lines and letters, which a header can only be tinted with.
bool isStrong(Color color)
{
    return color >= Color::Loop && color <= Color::Group;
}

class FacePainter {
public:
    FacePainter(const Face &face, const Rect &rect) : m_face(face), m_rect(rect) {}

    std::vector<Primitive> paint()
    {
        switch (m_face.style) {
        case FaceStyle::Card:
            paintCard(m_rect, cardRadius, m_face.rows.empty() ? m_rect.height : headerHeight);
            if (m_face.subtitle.empty())
                addText(m_face.title, {m_rect.center().x, baseline(headerHeight)}, titleFont, Anchor::Middle,
                        titleColor());
            else
                paintHeading(headerHeight, (m_rect.width - headingWidth(m_face)) / 2);
            break;
        case FaceStyle::Pill:
        case FaceStyle::Tag:
            paintPill();
            break;
        case FaceStyle::Stack:
        case FaceStyle::Condition:
            paintClosed();
            break;
        case FaceStyle::Panel:
            paintCard(m_rect, boxRadius, openHeaderHeight);
            paintHeading(openHeaderHeight);
            addText(m_face.expression, {m_rect.right() - inset, baseline(openHeaderHeight)}, expressionFont,
                    Anchor::End, titleColor());
            break;
        case FaceStyle::Outlined:
        case FaceStyle::Tinted:
            paintTint();
            paintHeading(openHeaderHeight + 2);
            break;
        case FaceStyle::Bare:
            break;
        }
        for (size_t row = 0; row < m_face.rows.size(); ++row) {
            if (!m_face.rows[row].constant)
                std::ranges::move(paintRow(m_face, m_rect, row), std::back_inserter(m_primitives));
        }
        return std::move(m_primitives);
    }

private:
    bool isDark() const { return m_face.color == Color::Control; }
    double baseline(double header) const { return baselineFor(m_rect.y + header / 2, titleFont); }
    Color quietColor() const { return isDark() ? Color::ControlMutedText : Color::MutedText; }

    Color titleColor() const
    {
        if (isDark())
            return Color::ControlText;
        const bool closedGroup = m_face.color == Color::Group && m_face.style == FaceStyle::Stack;
        return isStrong(m_face.color) && !closedGroup ? m_face.color : Color::Text;
    }

    Paint outline() const
    {
        return isDark()                 ? Paint{Color::Control}
               : isStrong(m_face.color) ? Paint{m_face.color, 0.55F}
                                        : Paint{Color::CardBorder};
    }

    void addBox(const RoundedBox &box) { m_primitives.emplace_back(box); }

    void addText(const std::string &text, Point position, const Font &font, Anchor anchor, Color color)
    {
        if (!text.empty())
            m_primitives.emplace_back(TextRun{text, position, font, anchor, color});
    }

    void paintCard(const Rect &rect, double radius, double header)
    {
        const Paint headerFill{m_face.color, isStrong(m_face.color) ? 0.13F : 1};
        addBox({.rect = rect, .radius = radius, .fill = {Color::Card}});
        addBox({.rect = {rect.x, rect.y, rect.width, header},
                .radius = radius,
                .fill = headerFill,
                .squareBottom = header < rect.height});
        addBox({.rect = rect, .radius = radius, .border = outline()});
    }

    void paintHeading(double header, double indent = inset + 1)
    {
        const Point start{m_rect.x + indent, baseline(header)};
        addText(m_face.title, start, titleFont, Anchor::Start, titleColor());
        if (!m_face.count.empty()) {
            const Rect badge{start.x + textWidth(m_face.title, titleFont) + wordGap,
                             m_rect.y + (header - chipHeight) / 2, countWidth(m_face), chipHeight};
            addBox({.rect = badge, .radius = chipHeight / 2, .fill = {Color::Group}});
            addText(m_face.count, {badge.x + countInset, baselineFor(badge.center().y, countFont)}, countFont,
                    Anchor::Start, Color::Canvas);
        }
        addText(m_face.subtitle, start + Point{subtitleOffset(m_face), 0}, subtitleFont, Anchor::Start, quietColor());
    }

    void paintPill()
    {
        const bool isTag = m_face.style == FaceStyle::Tag;
        const Font &font = isTag ? tagFont : pillFont;
        addBox({.rect = m_rect,
                .radius = m_rect.height / 2,
                .fill = {isTag                         ? Color::Card
                         : m_face.color == Color::Loop ? Color::Logic
                                                       : Color::Pill},
                .border = outline()});
        addText(m_face.title, {m_rect.center().x - pillRowWidth(m_face) / 2, baselineFor(m_rect.center().y, font)},
                font, Anchor::Middle, isTag ? Color::MutedText : Color::Text);
    }

    void paintChips()
    {
        Rect rect{m_rect.x + inset - 1, rowBounds(m_face, m_rect, m_face.rows.size()).y + 2, 0, chipHeight};
        for (const Chip &chip : m_face.chips) {
            rect.width = widthOf(chip);
            const bool isTag = chip.color == Color::Card;
            const Color ink = isTag                          ? Color::MutedText
                              : chip.color == Color::Control ? Color::ControlText
                                                             : Color::Canvas;
            addBox({.rect = rect,
                    .radius = isTag ? chipHeight / 2 : 4,
                    .fill = {chip.color},
                    .border = {isTag ? Color::CardBorder : Color::None}});
            addText(chip.text, {rect.center().x, baselineFor(rect.center().y, chipFont)}, isTag ? tagFont : chipFont,
                    Anchor::Middle, ink);
            rect.x = rect.right() + chipGap;
        }
    }

    /// Paints only the visible rim of the sheet behind a closed box, since the rest would show through a faded card.
    void paintSheetUnder(const Rect &front)
    {
        const Point left{front.x + 4, front.bottom()};
        const Point right{front.right() - 4, front.bottom()};
        const Point leftFoot = left + Point{4, sheetOffset};
        const Point rightFoot = right + Point{-4, sheetOffset};
        m_primitives.emplace_back(
            Curve{.points = {left, left + Point{0.5, 2}, leftFoot - Point{2, 0}, leftFoot, leftFoot, rightFoot,
                             rightFoot, rightFoot + Point{2, 0}, right + Point{-0.5, 2}, right},
                  .color = isDark() ? Color::Control : Color::CardBorder,
                  .width = borderWidth});
    }

    void paintClosed()
    {
        if (m_face.style == FaceStyle::Condition) {
            addBox({.rect = m_rect, .radius = cardRadius, .fill = {Color::Card}, .border = outline(), .dashed = true});
        } else {
            const Rect front{m_rect.x, m_rect.y, m_rect.width, m_rect.height - sheetOffset};
            paintCard(front, cardRadius, headerHeight);
            paintSheetUnder(front);
        }
        paintHeading(headerHeight);
        paintChips();
        const Point plus{m_rect.right() - inset - 3, m_rect.y + headerHeight / 2};
        addBox({.rect = {plus.x - 3.5, plus.y - 0.6, 7, 1.2}, .fill = {quietColor()}});
        addBox({.rect = {plus.x - 0.6, plus.y - 3.5, 1.2, 7}, .fill = {quietColor()}});
    }

    void paintTint()
    {
        const bool outlined = m_face.style == FaceStyle::Outlined;
        const float strength = outlined && m_face.color != Color::Group ? 0.55F : 0.25F;
        // Tints laid on one another would turn muddy.
        addBox({.rect = m_rect, .radius = boxRadius, .fill = {Color::Canvas}});
        addBox({.rect = m_rect,
                .radius = boxRadius,
                .fill = {m_face.color, m_face.isDashed ? 0.02F
                                       : outlined      ? 0.05F
                                                       : 0.08F},
                .border = {m_face.color, m_face.isDashed ? 0.55F : strength},
                .dashed = m_face.isDashed});
    }

    const Face &m_face;
    const Rect m_rect;
    std::vector<Primitive> m_primitives;
};

} // namespace

Extent measure(const Face &face)
{
    const Extent size = exactSize(face);
    return {std::ceil(size.width / 2) * 2, size.height};
}

double titleEnd(const Face &face)
{
    return face.style == FaceStyle::Bare ? 0 : inset + 1 + headingWidth(face);
}

double cornerRadius(const Face &face)
{
    if (face.style == FaceStyle::Pill || face.style == FaceStyle::Tag)
        return exactSize(face).height / 2;
    return face.style < FaceStyle::Bare ? cardRadius : boxRadius;
}

std::vector<Primitive> paint(const Face &face, const Rect &rect)
{
    return FacePainter(face, rect).paint();
}

Rect rowBounds(const Face &face, const Rect &rect, size_t row)
{
    if (face.style == FaceStyle::Pill) {
        const double width = pillRowWidth(face) - 5;
        const double left = rect.center().x + (textWidth(face.title, pillFont) + pillRowWidth(face)) / 2 - width;
        return {left, rect.y + 3, width, rowHeight};
    }
    const double top = headerHeight + (face.style == FaceStyle::Condition ? -1 : 2);
    return {rect.x + 2, rect.y + top + rowHeight * static_cast<double>(row), rect.width - 4, rowHeight};
}

std::vector<Primitive> paintRow(const Face &face, const Rect &rect, size_t row)
{
    const FaceRow &shown = face.rows[row];
    const Rect bounds = rowBounds(face, rect, row);
    const double left = face.style == FaceStyle::Pill ? bounds.x : rect.x + inset;
    const TextRun text{shown.text,
                       {left, baselineFor(bounds.center().y, rowFont)},
                       fontOf(shown),
                       Anchor::Start,
                       shown.isExpression ? Color::Text : Color::MutedText};
    if (!shown.isSize)
        return {text};
    const Rect chip{left - 4, bounds.y + 0.5, textWidth(shown.text, rowFont) + 8, rowHeight - 1};
    return {RoundedBox{.rect = chip, .radius = 4, .fill = {Color::Shape}}, text};
}

Point noteAnchorOf(const Face &face, const Rect &rect)
{
    if (face.hasNote)
        return {rect.right() - inset, baselineFor(rect.y + openHeaderHeight / 2 + 1, titleFont)};
    return {rect.right() + 6, rect.y + std::min(rect.height, headerHeight) / 2};
}

Polygon arrowhead(Point tip, bool down, Color color)
{
    const double back = down ? -arrowLength : arrowLength;
    return {{tip, tip + Point{-2.7, back}, tip + Point{2.7, back}}, color};
}

} // namespace switchyard::diagram
