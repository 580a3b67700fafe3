#include "ui/canvas/pane_scene.h"

#include "core/diagram/text_metrics.h"
#include "ui/base/theme.h"

#include <QCoreApplication>
#include <QPainter>
#include <QPainterPath>
#include <QStaticText>

namespace switchyard::ui {
namespace {

using diagram::Element;
using diagram::ElementKind;

// In pixels on screen.
constexpr double smallestText = 4.2;
constexpr double smallestThinText = 8.5;
constexpr double smallestOpenBox = 14;
constexpr double minZoomForTrim = 0.25;

/// How far an element may paint outside its bounds.
constexpr double overhang = 12;

/// Qt rounds a font's size to whole pixels, so text is shaped larger and painted scaled down.
constexpr int textScale = 4;

struct ShapedText {
    QFont font;
    QStaticText text;
    double width = 0;
    double ascent = 0;
};

const ShapedText &shaped(const diagram::TextRun &run, double zoom)
{
    constexpr size_t maxCached = 20'000;
    static std::map<std::tuple<std::string, int, int, diagram::Typeface>, ShapedText> cache;
    const int pixels = qRound(run.font.size * textScale);
    // Thin strokes turn grey when they are small.
    const int boldness = std::max(run.font.weight, run.font.size * zoom < smallestThinText ? 500 : 0);
    auto key = std::tuple(run.text, pixels, boldness, run.font.typeface);
    if (const auto found = cache.find(key); found != cache.end())
        return found->second;

    if (cache.empty())
        qAddPostRoutine([] { cache.clear(); }); // Fonts must go before the application does.
    if (cache.size() >= maxCached)
        cache.clear();
    const auto weight = static_cast<QFont::Weight>(boldness);
    QFont font = run.font.typeface == diagram::Typeface::Mono ? monoFont(pixels, weight) : sansFont(pixels, weight);
    font.setHintingPreference(QFont::PreferNoHinting);
    QStaticText text(QString::fromStdString(run.text));
    text.setTextFormat(Qt::PlainText);
    const QFontMetricsF metrics(font);
    const ShapedText result{font, text, metrics.horizontalAdvance(text.text()), metrics.ascent()};
    return cache.emplace(std::move(key), result).first->second;
}

/// With an `area`, only the stretches that come near it: an edge may be a thousand screens long.
QPainterPath pathOf(const diagram::Curve &curve, const QRectF &area = {})
{
    QPainterPath path;
    for (size_t index = 0; index + 3 < curve.points.size(); index += 3) {
        std::array<QPointF, 4> stretch;
        std::ranges::transform(std::span(curve.points).subspan(index, 4), stretch.begin(),
                               [](diagram::Point point) { return toQt(point); });
        const auto [top, bottom] = std::ranges::minmax(stretch, {}, &QPointF::y);
        const auto [left, right] = std::ranges::minmax(stretch, {}, &QPointF::x);
        if (area.isValid() && (bottom.y() < area.top() || top.y() > area.bottom()))
            continue;
        const bool isStraight = left.x() == right.x();
        if (isStraight && area.isValid()) {
            for (QPointF &point : stretch)
                point.ry() = std::clamp(point.y(), area.top(), area.bottom());
        }
        if (path.isEmpty() || path.currentPosition() != stretch[0])
            path.moveTo(stretch[0]);
        if (isStraight)
            path.lineTo(stretch[3]);
        else
            path.cubicTo(stretch[1], stretch[2], stretch[3]);
    }
    return path;
}

bool isHeading(const diagram::Primitive &primitive)
{
    // The badge with a repeat's count is the only solid shape in the colour of groups.
    if (const auto *box = std::get_if<diagram::RoundedBox>(&primitive))
        return box->fill.color == Color::Group && box->fill.opacity == 1;
    const auto *run = std::get_if<diagram::TextRun>(&primitive);
    return run && run->anchor != diagram::Anchor::Middle;
}

/// A narrower box is soon either whole or out of sight, and its heading can be kept with the rest of its pixels.
bool headingSlides(const Element &box, double viewportWidth)
{
    return box.open && box.bounds.width > 0.6 * viewportWidth;
}

/// How far the two ends of an open box's heading move inwards.
struct Slide {
    double start = 0;
    double end = 0;
};

Slide slideOf(const Element &box, const QRectF &viewport)
{
    constexpr double gap = 16;
    const Slide wanted{std::max(0.0, viewport.left() - box.bounds.x),
                       std::max(0.0, box.bounds.right() - viewport.right())};
    if (wanted.start + wanted.end == 0)
        return {};
    double freeFrom = box.bounds.x;
    double freeTo = box.bounds.right();
    for (const diagram::Primitive &primitive : box.primitives) {
        const auto *run = std::get_if<diagram::TextRun>(&primitive);
        if (run && run->anchor == diagram::Anchor::Start)
            freeFrom = std::max(freeFrom, run->position.x + diagram::textWidth(run->text, run->font));
        else if (run && run->anchor == diagram::Anchor::End)
            freeTo = std::min(freeTo, run->position.x - diagram::textWidth(run->text, run->font));
    }
    const double free = std::max(0.0, freeTo - freeFrom - gap);
    const double start = std::min(wanted.start, free);
    return {start, std::min(wanted.end, free - start)};
}

/// Whether it leaves nothing of what was painted in `area` before it.
bool hidesAllOf(const Element &element, const QRectF &area)
{
    const auto *box = element.primitives.empty() ? nullptr : std::get_if<diagram::RoundedBox>(&element.primitives[0]);
    return box && box->fill.color != Color::None && box->fill.opacity == 1 && !element.faded
           && toQt(box->rect.grownBy(-box->radius)).contains(area);
}

QPainterPath headerPath(const QRectF &rect, double radius)
{
    QPainterPath path(rect.bottomLeft());
    path.arcTo(rect.left(), rect.top(), 2 * radius, 2 * radius, 180, -90);
    path.arcTo(rect.right() - 2 * radius, rect.top(), 2 * radius, 2 * radius, 90, -90);
    path.lineTo(rect.bottomRight());
    path.closeSubpath();
    return path;
}

struct PrimitivePainter {
    QPainter &painter;
    double zoom;
    Color tint;
    /// Well around all that can be seen, so that what is cut off there leaves no trace. If null, nothing is cut.
    QRectF reach;
    Slide slide;

    QPen pen(const QColor &color, double width, bool dashed) const
    {
        QPen pen(color, width, Qt::SolidLine, Qt::FlatCap);
        if (dashed && zoom >= minZoomForTrim)
            pen.setDashPattern({diagram::dashLength / width, diagram::dashGap / width});
        return pen;
    }

    void operator()(const diagram::RoundedBox &box) const
    {
        const QRectF whole = toQt(box.rect).translated(slide.start, 0);
        const QRectF rect = reach.isValid() && !box.dashed ? whole & reach : whole;
        if (rect.isEmpty())
            return;
        const double radius = std::min({box.radius, rect.width() / 2, rect.height() / (box.squareBottom ? 1 : 2)});
        painter.setBrush(box.fill.color == Color::None ? QBrush() : colorOf(box.fill.color, box.fill.opacity));
        painter.setPen(box.border.color == Color::None
                           ? Qt::NoPen
                           : pen(colorOf(box.border.color, box.border.opacity), diagram::borderWidth, box.dashed));
        if (zoom < minZoomForTrim)
            painter.drawRect(rect);
        else if (box.squareBottom)
            painter.drawPath(headerPath(rect, radius));
        else
            painter.drawRoundedRect(rect, radius, radius);
    }

    void operator()(const diagram::TextRun &run) const
    {
        if (run.font.size * zoom < smallestText || tint != Color::None)
            return;
        const ShapedText &text = shaped(run, zoom);
        const double before = run.anchor == diagram::Anchor::Start ? 0 : run.anchor == diagram::Anchor::End ? 1 : 0.5;
        const QTransform transform = painter.transform();
        painter.translate(toQt(run.position) + QPointF(before == 0 ? slide.start : before == 1 ? -slide.end : 0, 0));
        painter.scale(1.0 / textScale, 1.0 / textScale);
        painter.setFont(text.font);
        painter.setPen(colorOf(run.color));
        // Letters cut out of a faded fill would vanish if they were faded as well.
        const double opacity = painter.opacity();
        const bool isOnDark = run.color == Color::ControlText || run.color == Color::ControlMutedText;
        const bool isCutOut = run.color == Color::Canvas || (isOnDark && currentTheme() == Theme::Light);
        if (isCutOut && opacity < 1) {
            painter.setOpacity(1);
            painter.setPen(colorOf(Color::Canvas));
        }
        painter.drawStaticText(QPointF(-before * text.width, -text.ascent), text.text);
        painter.setOpacity(opacity);
        painter.setTransform(transform);
    }

    void operator()(const diagram::Curve &curve) const
    {
        const bool tinted = tint != Color::None;
        painter.strokePath(pathOf(curve, curve.dashed ? QRectF() : reach),
                           pen(colorOf(tinted ? tint : curve.color), curve.width * (tinted ? 1.4 : 1), curve.dashed));
    }

    void operator()(const diagram::Polygon &polygon) const
    {
        if (zoom < minZoomForTrim)
            return;
        QPolygonF points;
        for (const diagram::Point point : polygon.points)
            points << toQt(point);
        painter.setPen(Qt::NoPen);
        painter.setBrush(colorOf(tint == Color::None ? polygon.color : tint));
        painter.drawPolygon(points);
    }
};

bool passesNear(const Element &edge, QPointF point, double reach)
{
    const QPainterPathStroker stroker(QPen(Qt::black, 2 * reach));
    return std::ranges::any_of(edge.primitives, [&](const diagram::Primitive &primitive) {
        const auto *curve = std::get_if<diagram::Curve>(&primitive);
        return curve && stroker.createStroke(pathOf(*curve)).contains(point);
    });
}

/// An open box is reached by its heading, since its middle belongs to what it holds.
QPointF handleOf(const Element &element)
{
    const QRectF bounds = toQt(element.bounds);
    return element.open ? QPointF(bounds.center().x(), bounds.top() + 10) : bounds.center();
}

} // namespace

void paintElement(QPainter &painter, const Element &element, double zoom, Color tint)
{
    for (const diagram::Primitive &primitive : element.primitives)
        std::visit(PrimitivePainter{painter, zoom, tint}, primitive);
}

Scene::Scene(std::shared_ptr<const diagram::DisplayList> picture)
    : m_picture(std::move(picture)), m_extents(m_picture->elements.size())
{
    for (int index = count() - 1; index >= 0; --index) {
        Extent &extent = m_extents[index];
        extent.bounds |= toQt(element(index).bounds.grownBy(overhang));
        extent.end = std::max(extent.end, index + 1);
        if (const int parent = element(index).parent; parent != diagram::noElement) {
            m_extents[parent].bounds |= extent.bounds;
            m_extents[parent].end = std::max(m_extents[parent].end, extent.end);
        }
    }
}

std::vector<int> Scene::elementsIn(const QRectF &area, double zoom) const
{
    std::vector<int> found;
    for (int index = 0; index < count();) {
        const Extent &extent = m_extents[index];
        const bool reaches = extent.bounds.intersects(area);
        if (reaches)
            found.push_back(index);
        const bool roomy = std::max(extent.bounds.width(), extent.bounds.height()) * zoom >= smallestOpenBox;
        index = reaches && roomy ? index + 1 : extent.end;
    }
    return found;
}

QRectF Scene::boxesAbove(double bottom) const
{
    QRectF around;
    for (const int index : elementsIn({0, 0, bounds().width(), bottom}, 1)) {
        if (element(index).kind != ElementKind::Edge)
            around |= toQt(element(index).bounds);
    }
    return around;
}

int Scene::elementAt(QPointF point, double reach) const
{
    int box = diagram::noElement;
    int edge = diagram::noElement;
    for (const int index : elementsIn({point - QPointF(reach, reach), QSizeF(2 * reach, 2 * reach)}, 1)) {
        const Element &candidate = element(index);
        if (candidate.kind != ElementKind::Edge && toQt(candidate.bounds).contains(point))
            box = index;
        else if (candidate.kind == ElementKind::Edge && passesNear(candidate, point, reach))
            edge = index;
    }
    const bool edgeWins = edge != diagram::noElement && (box == diagram::noElement || element(box).open);
    return edgeWins ? edge : box;
}

int Scene::neighbour(int from, QPointF direction) const
{
    const QPointF start = from == diagram::noElement ? QPointF(bounds().center().x(), 0) : handleOf(element(from));
    int nearest = diagram::noElement;
    double minCost = std::numeric_limits<double>::infinity();
    for (int index = 0; index < count(); ++index) {
        const Element &candidate = element(index);
        if (candidate.kind == ElementKind::Edge || candidate.kind == ElementKind::Row)
            continue;
        const QPointF way = handleOf(candidate) - start;
        const double along = QPointF::dotProduct(way, direction);
        const double cost = along + 2 * (way - along * direction).manhattanLength();
        if (along > 4 && cost < minCost) {
            minCost = cost;
            nearest = index;
        }
    }
    return nearest;
}

void Scene::paint(QPainter &painter, const QRectF &area, double zoom, const Overlay &overlay,
                  double viewportWidth) const
{
    painter.setRenderHint(QPainter::Antialiasing);
    std::vector<int> shown = elementsIn(area, zoom);
    const auto cover = std::find_if(shown.rbegin(), shown.rend(), [&](int index) {
        return !overlay.fades(index) && hidesAllOf(element(index), area);
    });
    if (cover != shown.rend())
        shown.erase(shown.begin(), std::prev(cover.base()));
    const double margin = 2 * overhang + 2 / zoom;
    const QRectF reach = area.adjusted(-margin, -margin, margin, margin);
    for (const int index : shown) {
        const PrimitivePainter paintOne{painter, zoom, Color::None, reach, {}};
        painter.setOpacity(element(index).faded || overlay.fades(index) ? diagram::fadedOpacity : 1);
        for (const diagram::Primitive &primitive : element(index).primitives) {
            if (headingSlides(element(index), viewportWidth) && isHeading(primitive))
                continue;
            if (!overlay.unlabels(index) || !std::holds_alternative<diagram::TextRun>(primitive))
                std::visit(paintOne, primitive);
        }
    }
    painter.setOpacity(1);
}

void Scene::paintSlidingHeadings(QPainter &painter, const QRectF &viewport, double zoom, const Overlay &overlay) const
{
    constexpr double headingHeight = 30;
    for (const int index : elementsIn(viewport, zoom)) {
        const Element &box = element(index);
        if (!headingSlides(box, viewport.width()) || box.bounds.y + headingHeight < viewport.top())
            continue;
        painter.setOpacity(box.faded || overlay.fades(index) ? diagram::fadedOpacity : 1);
        const PrimitivePainter paintOne{painter, zoom, Color::None, {}, slideOf(box, viewport)};
        for (const diagram::Primitive &primitive : box.primitives) {
            if (isHeading(primitive))
                std::visit(paintOne, primitive);
        }
    }
    painter.setOpacity(1);
}

} // namespace switchyard::ui
