#include "ui/canvas/picture_export.h"

#include "core/support/atomic_file.h"
#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/canvas/pane_scene.h"

#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>

namespace switchyard::ui {
namespace {

constexpr double headingHeight = 32;
constexpr double minWidth = 340;

QSizeF sizeOf(const std::vector<StagePicture> &pictures)
{
    QSizeF size(0, 0);
    for (const StagePicture &pane : pictures) {
        size.rwidth() += std::max(pane.picture.size.width, minWidth);
        size.setHeight(std::max(size.height(), pane.picture.size.height + headingHeight));
    }
    return size;
}

void paintPictures(QPaintDevice &device, const std::vector<StagePicture> &pictures, double scale)
{
    const QSizeF size = sizeOf(pictures);
    QPainter painter(&device);
    painter.scale(scale, scale);
    painter.fillRect(QRectF({}, size), colorOf(Color::Canvas));
    painter.fillRect(QRectF(0, headingHeight - 1, size.width(), 1), colorOf(Color::Divider));
    for (const StagePicture &pane : pictures) {
        const double width = std::max(pane.picture.size.width, minWidth);
        painter.setFont(sansFont(13, QFont::Bold));
        painter.setPen(colorOf(Color::Text));
        painter.drawText(14, 20, toQt(pane.title));
        const int titleWidth = painter.fontMetrics().horizontalAdvance(toQt(pane.title));
        painter.setFont(sansFont(12));
        painter.setPen(colorOf(Color::MutedText));
        painter.drawText(24 + titleWidth, 20, toQt(pane.subtitle));
        painter.fillRect(QRectF(-1, 0, 1, size.height()), colorOf(Color::Divider));

        painter.save();
        painter.translate((width - pane.picture.size.width) / 2, headingHeight);
        const Scene scene(std::make_shared<diagram::DisplayList>(pane.picture));
        scene.paint(painter, scene.bounds(), 1);
        painter.restore();
        painter.translate(width, 0);
    }
}

void writePdf(QIODevice &device, const std::vector<StagePicture> &pictures)
{
    constexpr double largestPage = 14'400; // What readers accept, in points.
    const QSizeF size = sizeOf(pictures);
    const double scale = std::min(1.0, largestPage / std::max(size.width(), size.height()));
    QPdfWriter pdf(&device);
    pdf.setCreator("Switchyard");
    pdf.setResolution(72);
    pdf.setPageSize(QPageSize(size * scale, QPageSize::Point, {}, QPageSize::ExactMatch));
    pdf.setPageMargins({});
    paintPictures(pdf, pictures, scale);
}

} // namespace

QImage renderPictures(const std::vector<StagePicture> &pictures)
{
    constexpr double maxPixels = 64e6;
    constexpr double longestSide = 32'000;
    const QSizeF size = sizeOf(pictures);
    const double scale = std::min({2.0, std::sqrt(maxPixels / (size.width() * size.height())),
                                   longestSide / std::max(size.width(), size.height())});
    QImage image((size * scale).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
    image.fill(colorOf(Color::Canvas));
    paintPictures(image, pictures, scale);
    return image;
}

void exportPictures(const std::vector<StagePicture> &pictures, const std::filesystem::path &path)
{
    const QString ending = fromPath(path.extension()).toLower();
    if (ending == ".svg")
        return writeFileAtomically(path, toSvg(pictures, currentTheme()));

    QBuffer bytes;
    bytes.open(QIODevice::WriteOnly);
    if (ending == ".png")
        renderPictures(pictures).save(&bytes, "PNG");
    else if (ending == ".pdf")
        writePdf(bytes, pictures);
    else
        throw Error({.file = path, .cause = "Its name says no format.", .remedy = "End it in .svg, .png or .pdf."});
    writeFileAtomically(path, {bytes.data().constData(), static_cast<size_t>(bytes.size())});
}

} // namespace switchyard::ui
