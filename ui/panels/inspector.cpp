#include "ui/panels/inspector.h"

#include "core/support/ranges.h"
#include "core/views/box_details.h"
#include "core/views/fault_details.h"
#include "core/views/file_facts.h"
#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/base/widgets.h"
#include "ui/document.h"
#include "ui/selection.h"

#include <QEvent>
#include <QPainter>
#include <QRegularExpression>
#include <QScrollBar>

namespace switchyard::ui {
namespace {

constexpr int margin = 16;
constexpr int histogramHeight = 52;

QString textStyles()
{
    return QString("a { text-decoration: none; color: %1; }"
                   ".title { font-size: 17px; font-weight: 700; }"
                   ".subtitle { font-family: 'DejaVu Sans Mono'; font-size: 11px; color: %2; margin-top: 3px; }"
                   ".heading { font-size: 11px; font-weight: 600; color: %2; margin-bottom: 5px; }"
                   ".change { font-size: 12px; line-height: 118%; margin-top: 4px; }"
                   ".label { font-size: 12px; font-weight: 600; padding: 4px 0; }"
                   ".text { font-size: 12px; color: %2; padding: 4px 0; }"
                   ".note { font-family: 'DejaVu Sans Mono'; font-size: 12px; padding: 4px 0; }"
                   ".key { font-size: 12px; font-weight: 600; }"
                   ".code { font-family: 'DejaVu Sans Mono'; font-size: 11px; color: %2; }"
                   ".absent { font-family: Inter; color: %2; }"
                   ".block { padding: 12px %4px; border-bottom: 1px solid %3; }")
        .arg(colorOf(Color::Accent).name(), colorOf(Color::MutedText).name(), colorOf(Color::Divider).name(),
             QString::number(margin));
}

QString html(std::string_view text)
{
    return toQt(text).toHtmlEscaped();
}

QString linked(const QString &address, const QString &content)
{
    return "<a href='" + address + "'>" + content + "</a>";
}

QString block(const QString &heading, const QString &content)
{
    const QString top = heading.isEmpty() ? QString() : "<div class=heading>" + heading.toUpper() + "</div>";
    return "<tr><td class=block>" + top + content + "</td></tr>";
}

QString changesHtml(const std::vector<Explanation> &changes)
{
    QString text;
    for (const Explanation &change : changes) {
        const QString link = change.related
                                 ? ' ' + linked(QString("node:%1").arg(*change.related), html(change.relatedName))
                                 : QString();
        text += "<div class=change>" + html(change.text) + link + "</div>";
    }
    return text;
}

QString fitted(const QString &text, const QFont &font, Qt::TextElideMode mode, int width)
{
    return QFontMetrics(font).elidedText(text, mode, width).toHtmlEscaped().replace(' ', "&nbsp;");
}

/// Lets a long name break after each of its parts.
QString breakable(std::string_view text)
{
    static const QRegularExpression partEnd(R"(([./_(\[=]|[^\s./_(\[=]{20})(?=\S))");
    return toQt(text).replace(partEnd, "\\1" + QString(QChar(0x200B))).toHtmlEscaped();
}

QString stackedHtml(const DetailRow &row)
{
    QString text = "<div class=key>" + breakable(row.label) + "</div>";
    if (!row.text.empty())
        text += "<div class=text>" + breakable(row.text) + "</div>";
    if (!row.note.empty())
        text += "<div class=code>" + breakable(row.note) + "</div>";
    return "<table width=100% cellspacing=0><tr><td style='padding: 4px 0'>" + text + "</td></tr></table>";
}

/// A bin that holds anything has a bar, so that a lone outlier shows.
QImage paintHistogram(const std::vector<int64_t> &bins, int width, double pixelRatio)
{
    QImage image(QSize(width, histogramHeight) * pixelRatio, QImage::Format_ARGB32_Premultiplied);
    image.fill(Qt::transparent);
    QPainter painter(&image);
    const double step = 1.0 * image.width() / static_cast<double>(bins.size());
    const double scale = (image.height() - 6 * pixelRatio) / static_cast<double>(std::ranges::max(bins));
    painter.fillRect(0, image.height() - 1, image.width(), 1, colorOf(Color::Divider));
    for (int bin = 0; bin < std::ssize(bins); ++bin) {
        const int height =
            bins[bin] == 0 ? 0 : qRound(std::max(2 * pixelRatio, scale * static_cast<double>(bins[bin])));
        const int left = qRound(bin * step);
        painter.fillRect(left, image.height() - height, qRound((bin + 1) * step) - left - 1, height,
                         colorOf(Color::Accent, 0.75));
    }
    return image;
}

} // namespace

Inspector::Inspector(Document &document, Selection &selection) : m_document(document), m_selection(selection)
{
    setObjectName("inspector");
    setKind(this, "flat");
    setOpenLinks(false);
    setMinimumWidth(200);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    QTextBrowser::document()->setDocumentMargin(0);
    connect(&selection, &Selection::changed, this, [this] {
        verticalScrollBar()->setValue(0);
        refresh();
    });
    connect(this, &QTextBrowser::anchorClicked, this, &Inspector::follow);
}

const Details &Inspector::modelDetails()
{
    if (const auto &conversion = m_document.conversion(); m_described.lock() != conversion) {
        m_modelDetails = describeModel(*conversion);
        m_described = conversion;
    }
    return m_modelDetails;
}

void Inspector::refresh()
{
    m_details = {};
    if (const Conversion *conversion = m_document.conversion().get()) {
        const Subject &subject = m_selection.subject();
        const Node *node = nullptr;
        m_stage = Stage::After;
        if (subject.node)
            std::tie(node, m_stage) = findInStages(*conversion, *subject.node, subject.stage);
        m_details = node              ? describeNode(*conversion, m_stage, *node, m_document.provenance())
                    : subject.rewrite ? describeRewrite(*conversion, m_document.provenance().rewrite(*subject.rewrite))
                                      : modelDetails();
        const bool isBox = subject.boxes && conversion->stages.contains(subject.stage);
        if (isBox) {
            m_stage = subject.stage;
            m_details = describeBox(conversion->graph(m_stage), *subject.boxes, subject.box);
        }
        const bool isSummary = !node && !subject.rewrite && !isBox;
        if (isSummary)
            m_details.title = m_document.title().toStdString();
        if (const std::string &about = m_document.workspace().about; isSummary && !about.empty())
            m_details.sections.insert(m_details.sections.begin(), {tr("About").toStdString(), {{.text = about}}});
        addFaultSections(m_details, *conversion, node);
        Q_EMIT describing(m_details, m_stage);
        addSummaries(node);
    } else {
        addSummaries(nullptr);
    }
    render();
}

void Inspector::addSummaries(const Node *node)
{
    // Up to this many elements are summed up at once, which spares the panel a second painting.
    constexpr int64_t maxElementsAtOnce = 20'000;
    std::vector<DetailSection *> sections;
    Tensors weights;
    int64_t elements = 0;
    for (DetailSection &section : m_details.sections) {
        if (section.weight) {
            sections.push_back(&section);
            weights.push_back(section.weight);
            elements += section.weight.size();
        }
    }
    if (node != m_summarized.get()) {
        m_job.cancel();
        m_summaries.clear();
        m_summarized = node ? std::shared_ptr<const Node>(m_document.conversion()->stages.at(m_stage), node) : nullptr;
        const auto summarizeAll = [weights] { return transformed(weights, summarizeWeight); };
        if (elements <= maxElementsAtOnce)
            m_summaries = summarizeAll();
        else
            m_job.start(summarizeAll, [this](std::vector<WeightSummary> summaries) {
                m_summaries = std::move(summaries);
                refresh();
            });
    }
    for (size_t index = 0; index < std::min(sections.size(), m_summaries.size()); ++index)
        addSummary(*sections[index], m_summaries[index]);
}

void Inspector::render()
{
    QString text = block({}, "<div class=title>" + html(m_details.title) + "</div><div class=subtitle>"
                                 + html(m_details.subtitle) + "</div>");
    const QString changes =
        m_details.changes.empty() ? QString() : block(tr("What changed"), changesHtml(m_details.changes));
    // The story comes after the inputs and outputs, unless they would push it out of sight.
    constexpr size_t maxRowsBeforeChanges = 6;
    size_t rowsAbove = 0;
    bool told = false;
    for (int section = 0; section < std::ssize(m_details.sections); ++section) {
        rowsAbove += m_details.sections[section].rows.size();
        const bool tellsNow = section == 2 || rowsAbove > maxRowsBeforeChanges || m_selection.subject().rewrite;
        if (tellsNow && !std::exchange(told, true))
            text += changes;
        const int room = width() - 2 * margin - 10;
        QString content = rowsHtml(section, room);
        if (const std::vector<int64_t> &histogram = m_details.sections[section].histogram; !histogram.empty()) {
            const QString address = QString("histogram:%1").arg(section);
            QTextBrowser::document()->addResource(QTextDocument::ImageResource, address,
                                                  paintHistogram(histogram, room, devicePixelRatio()));
            content +=
                QString("<div><img src='%1' width=%2 height=%3></div>").arg(address).arg(room).arg(histogramHeight);
        }
        text += block(html(m_details.sections[section].title), content);
    }

    const int scrolled = verticalScrollBar()->value();
    QTextBrowser::document()->setDefaultStyleSheet(textStyles());
    setHtml("<table width=100% cellspacing=0 style='border-collapse:collapse'>" + text + (told ? "" : changes)
            + "</table>");
    verticalScrollBar()->setValue(scrolled);
}

QString Inspector::rowsHtml(int section, int width) const
{
    constexpr int gap = 10;
    const QFont labelFont = sansFont(12, QFont::DemiBold);
    const std::vector<DetailRow> &rows = m_details.sections[section].rows;
    int labelWidth = 0;
    for (const DetailRow &row : rows) {
        if (!row.label.empty() && !row.isStacked)
            labelWidth = std::max(labelWidth, QFontMetrics(labelFont).horizontalAdvance(toQt(row.label)) + gap + 2);
    }
    labelWidth = std::min(labelWidth, width / 2);

    QString text;
    for (int index = 0; index < std::ssize(rows); ++index) {
        const DetailRow &row = rows[index];
        if (row.isStacked) {
            text += stackedHtml(row);
            continue;
        }
        const int room = width - labelWidth;
        const int wanted = QFontMetrics(monoFont()).horizontalAdvance(toQt(row.note)) + 2;
        const int widestNote = row.text.empty() ? room : room * 3 / 5;
        // A name and its type each get a line, where one line would cut either.
        if (row.link && row.label.empty() && !row.tensor && !row.isAbsent && !row.note.empty()
            && (wanted > widestNote
                || wanted + gap + QFontMetrics(sansFont(12)).horizontalAdvance(toQt(row.text)) > room)) {
            text +=
                "<table width=100% cellspacing=0><tr><td class=text>"
                + linked(QString("node:%1").arg(*row.link), fitted(toQt(row.text), sansFont(12), Qt::ElideLeft, room))
                + "<div class=code>" + html(row.note) + "</div></td></tr></table>";
            continue;
        }
        const int noteWidth = std::min(wanted, widestNote);
        QString note = fitted(toQt(row.note), monoFont(), Qt::ElideRight, noteWidth);
        if (row.isAbsent)
            note = "<span class=absent>" + note + "</span>";
        if (row.tensor)
            note = linked(QString("tensor:%1/%2").arg(section).arg(index), note);
        // The end of a name tells the most. Other text may wrap.
        const QString middle = row.link
                                   ? linked(QString("node:%1").arg(*row.link),
                                            fitted(toQt(row.text), sansFont(12), Qt::ElideLeft, room - noteWidth - gap))
                                   : html(row.text);
        const QString label =
            labelWidth == 0 ? QString()
                            : QString("<td class=label width=%1>").arg(labelWidth)
                                  + fitted(toQt(row.label), labelFont, Qt::ElideRight, labelWidth - gap) + "</td>";
        text += "<table width=100% cellspacing=0><tr>" + label + "<td class=text>" + middle + "</td>"
                + QString("<td class=note align=right width=%1>").arg(noteWidth + 2) + note + "</td></tr></table>";
    }
    return text;
}

void Inspector::follow(const QUrl &link)
{
    const QStringList numbers = link.path().split('/');
    if (link.scheme() == "node") {
        const NodeId node = numbers[0].toUInt();
        m_selection.select({node, findInStages(*m_document.conversion(), node, m_stage).second});
    } else {
        const DetailRow row = m_details.sections[numbers[0].toInt()].rows[numbers[1].toInt()];
        Q_EMIT tensorRequested(row, m_stage);
    }
}

void Inspector::resizeEvent(QResizeEvent *event)
{
    QTextBrowser::resizeEvent(event);
    // A scroll bar that comes and goes resizes the viewport alone, and rendering may cause that.
    if (std::exchange(m_renderedWidth, width()) != width())
        render();
}

void Inspector::changeEvent(QEvent *event)
{
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::StyleChange)
        render();
}

} // namespace switchyard::ui
