#include "core/diagram/svg_writer.h"

#include "core/diagram/text_metrics.h"
#include "core/support/text.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <cmath>

namespace switchyard::diagram {
namespace {

constexpr double headingHeight = 36;
constexpr double headingInset = 16;
constexpr Font paneTitleFont{13, 700};
constexpr Font paneSubtitleFont{11.5};

std::string escaped(std::string_view text)
{
    return absl::StrReplaceAll(std::string(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

double tenths(double value)
{
    return std::round(value * 10) / 10 + 0.0;
}

std::string pointText(Point point)
{
    return fmt::format("{} {}", tenths(point.x), tenths(point.y));
}

class SvgWriter {
public:
    SvgWriter(Extent size, Theme theme) : m_theme(theme)
    {
        m_text = fmt::format("<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" "
                             "viewBox=\"0 0 {0} {1}\" font-family=\"Inter, Helvetica, Arial, sans-serif\">\n",
                             std::ceil(size.width), std::ceil(size.height));
        write(RoundedBox{.rect = {0, 0, std::ceil(size.width), std::ceil(size.height)}, .fill = {Color::Canvas}});
    }

    std::string finish() { return std::move(m_text) + "</svg>\n"; }

    void write(const DisplayList &picture, Point offset)
    {
        // Half a pixel puts the one-pixel borders on the screen's grid.
        m_text += fmt::format("<g transform=\"translate({})\">\n", pointText(offset + Point{0.5, 0.5}));
        for (const Element &element : picture.elements)
            write(element);
        m_text += "</g>\n";
    }

    void write(const RoundedBox &box)
    {
        const Rect &rect = box.rect;
        if (box.squareBottom) {
            m_text += fmt::format("<path d=\"M{0}v{1}q0 -{2} {2} -{2}h{3}q{2} 0 {2} {2}V{4}z\"",
                                  pointText({rect.x, rect.bottom()}), tenths(box.radius - rect.height), box.radius,
                                  tenths(rect.width - 2 * box.radius), tenths(rect.bottom()));
        } else {
            m_text += fmt::format(R"(<rect x="{}" y="{}" width="{}" height="{}" rx="{}")", tenths(rect.x),
                                  tenths(rect.y), tenths(rect.width), tenths(rect.height), box.radius);
        }
        writePaint("fill", box.fill);
        if (box.border.color != Color::None)
            writeStroke(box.border, borderWidth, box.dashed);
        m_text += "/>";
    }

    void write(const TextRun &run)
    {
        m_text += fmt::format(R"(<text x="{}" y="{}" font-size="{}")", tenths(run.position.x), tenths(run.position.y),
                              run.font.size);
        if (run.font.weight != 400)
            m_text += fmt::format(" font-weight=\"{}\"", run.font.weight);
        if (run.font.typeface == Typeface::Mono)
            m_text += " font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\"";
        if (run.anchor != Anchor::Start)
            m_text += run.anchor == Anchor::Middle ? " text-anchor=\"middle\"" : " text-anchor=\"end\"";
        writePaint("fill", {run.color});
        m_text += ">" + escaped(run.text) + "</text>";
    }

    void write(const Curve &curve)
    {
        m_text += "<path d=\"" + pathText(curve.points, 'C') + "\" fill=\"none\"";
        writeStroke({curve.color}, curve.width, curve.dashed);
        m_text += "/>";
    }

    void write(const Polygon &polygon)
    {
        m_text += "<path d=\"" + pathText(polygon.points, 'L') + "z\"";
        writePaint("fill", {polygon.color});
        m_text += "/>";
    }

private:
    static std::string pathText(const std::vector<Point> &points, char command)
    {
        std::string path;
        for (size_t i = 0; i < points.size(); ++i)
            path += (i == 0 ? 'M' : i == 1 ? command : ' ') + pointText(points[i]);
        return path;
    }

    void write(const Element &element)
    {
        m_text += element.faded ? fmt::format("<g opacity=\"{}\">", fadedOpacity) : "<g>";
        if (!element.tooltip.empty())
            m_text += "<title>" + escaped(element.tooltip) + "</title>";
        for (const Primitive &primitive : element.primitives)
            std::visit([this](const auto &shape) { write(shape); }, primitive);
        m_text += "</g>\n";
    }

    void writePaint(std::string_view property, Paint paint)
    {
        if (paint.color == Color::None)
            m_text += fmt::format(" {}=\"none\"", property);
        else
            m_text += fmt::format(" {}=\"#{:06x}\"", property, rgbOf(paint.color, m_theme));
        if (paint.opacity < 1)
            m_text += fmt::format(" {}-opacity=\"{}\"", property, paint.opacity);
    }

    void writeStroke(Paint paint, double width, bool dashed)
    {
        writePaint("stroke", paint);
        if (width != 1)
            m_text += fmt::format(" stroke-width=\"{}\"", width);
        if (dashed)
            m_text += fmt::format(" stroke-dasharray=\"{} {}\"", dashLength, dashGap);
    }

    Theme m_theme;
    std::string m_text;
};

double subtitleStart(const Pane &pane)
{
    return headingInset + textWidth(printable(pane.title), paneTitleFont) + 10;
}

double paneWidth(const Pane &pane)
{
    const double heading = subtitleStart(pane) + textWidth(printable(pane.subtitle), paneSubtitleFont) + headingInset;
    return std::ceil(std::max(pane.picture->size.width, heading));
}

} // namespace

std::string toSvg(std::span<const Pane> panes, Theme theme)
{
    const bool headed =
        std::ranges::any_of(panes, [](const Pane &pane) { return !pane.title.empty() || !pane.subtitle.empty(); });
    const double top = headed ? headingHeight : 0;
    Extent size;
    for (const Pane &pane : panes)
        size = {size.width + paneWidth(pane), std::max(size.height, top + pane.picture->size.height)};

    SvgWriter svg(size, theme);
    if (headed)
        svg.write(RoundedBox{.rect = {0, top - 1, size.width, 1}, .fill = {Color::Divider}});
    double left = 0;
    for (const Pane &pane : panes) {
        if (left > 0)
            svg.write(RoundedBox{.rect = {left, 0, 1, size.height}, .fill = {Color::Divider}});
        if (headed) {
            const double baseline = baselineFor(top / 2, paneTitleFont);
            svg.write(TextRun{printable(pane.title), {left + headingInset, baseline}, paneTitleFont});
            svg.write(TextRun{printable(pane.subtitle),
                              {left + subtitleStart(pane), baseline},
                              paneSubtitleFont,
                              Anchor::Start,
                              Color::MutedText});
        }
        svg.write(*pane.picture, {left + std::floor((paneWidth(pane) - pane.picture->size.width) / 2), top});
        left += paneWidth(pane);
    }
    return svg.finish();
}

std::string toSvg(const DisplayList &picture, Theme theme)
{
    const Pane pane{.picture = &picture};
    return toSvg({&pane, 1}, theme);
}

} // namespace switchyard::diagram
