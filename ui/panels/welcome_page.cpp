#include "ui/panels/welcome_page.h"

#include "core/views/pictures.h"
#include "core/workspace/workspace_file.h"
#include "ui/base/qt_text.h"
#include "ui/base/row_list.h"
#include "ui/base/theme.h"
#include "ui/base/widgets.h"
#include "ui/canvas/pane_scene.h"
#include "ui/settings.h"

#include <QCoreApplication>
#include <QDir>
#include <QPainter>

namespace switchyard::ui {
namespace {

constexpr int introductionWidth = 290;
constexpr int minCardWidth = 230;
constexpr int gap = 16;
constexpr int pageMargin = 40;

struct Thumbnail {
    std::string about;
    diagram::DisplayList picture;
};

/// Beside an installed program, or in the checkout that it was built in.
QFileInfoList sampleFiles()
{
    for (const char *folder : {"/../share/switchyard/samples", "/../../samples", "/../../../samples"}) {
        const QDir samples(QDir::cleanPath(QCoreApplication::applicationDirPath() + folder));
        if (samples.exists())
            return samples.entryInfoList({"*.switchyard.json"}, QDir::Files, QDir::Name);
    }
    return {};
}

Thumbnail drawThumbnail(const std::filesystem::path &path)
{
    const Workspace workspace = loadWorkspace(path);
    const auto conversion = convert(loadModel(workspace.model, workspace.options), workspace.options);
    return {workspace.about, drawStage(conversion, Stage::After).picture};
}

} // namespace

class SampleCard : public QAbstractButton {
public:
    explicit SampleCard(const QFileInfo &file) : m_path(file.filePath())
    {
        const QString name = file.baseName().replace('_', ' ').replace("lstm", tr("LSTM")).replace("nan ", "NaN ");
        setText(name.left(1).toUpper() + name.mid(1));
        setObjectName("sample:" + file.baseName());
        setFixedHeight(pictureHeight + 100);
        setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        setCursor(Qt::PointingHandCursor);
        setAttribute(Qt::WA_Hover);
    }

    const QString &path() const { return m_path; }

    void setThumbnail(Thumbnail thumbnail)
    {
        m_about = toQt(thumbnail.about);
        m_scene = Scene(std::make_shared<diagram::DisplayList>(std::move(thumbnail.picture)));
        setToolTip(plainToolTip(m_about));
        update();
    }

protected:
    void paintEvent(QPaintEvent *) override
    {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(colorOf(underMouse() || hasFocus() ? Color::Accent : Color::Divider));
        painter.setBrush(colorOf(Color::Canvas));
        painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 10, 10);
        painter.fillRect(1, pictureHeight, width() - 2, 1, colorOf(Color::Divider));

        painter.setFont(sansFont(13, QFont::DemiBold));
        painter.setPen(colorOf(Color::Text));
        painter.drawText(QRect(14, pictureHeight + 10, width() - 28, 18), Qt::AlignVCenter, text());
        painter.setFont(sansFont(12));
        painter.setPen(colorOf(Color::MutedText));
        const QRect lines(14, pictureHeight + 33, width() - 28, 4 * painter.fontMetrics().lineSpacing());
        painter.drawText(lines, Qt::TextWordWrap,
                         painter.fontMetrics().elidedText(m_about, Qt::ElideRight, 4 * lines.width() - 90));
        paintPicture(painter, QRectF(4, 4, width() - 8, pictureHeight - 4));
    }

private:
    static constexpr int pictureHeight = 140;

    /// Small enough to give the shape, large enough to tell its boxes apart; the rest is cut off.
    void paintPicture(QPainter &painter, const QRectF &room) const
    {
        const QSizeF size = m_scene.bounds().size().expandedTo({1, 1});
        const double zoom = std::clamp(std::min(room.width() / size.width(), room.height() / size.height()), 0.42, 0.8);
        painter.setClipRect(room);
        painter.translate(room.center());
        painter.scale(zoom, zoom);
        painter.translate(-m_scene.bounds().center());
        m_scene.paint(painter, painter.clipBoundingRect(), zoom);
    }

    QString m_path;
    QString m_about;
    Scene m_scene;
};

WelcomePage::WelcomePage()
    : m_recent(new RowList(RowView::Detail::Below)), m_recentHeading(makeLabel(tr("RECENT"), "heading")),
      m_grid(new QGridLayout)
{
    setObjectName("welcome");
    setKind(this, "flat");
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_grid->setSpacing(gap);

    QBoxLayout *samples = columnIn(nullptr, {}, 12);
    for (const QFileInfo &file : sampleFiles()) {
        auto *card = m_cards.emplace_back(new SampleCard(file));
        connect(card, &QAbstractButton::clicked, this, [this, card] { Q_EMIT openRequested(card->path()); });
    }
    if (!m_cards.empty())
        samples->addWidget(makeLabel(tr("SAMPLES"), "heading"));
    samples->addLayout(m_grid);
    samples->addStretch();

    auto *page = styled(new QWidget, "content");
    QBoxLayout *row = rowIn(page, {pageMargin - 14, 32, pageMargin, 32}, pageMargin);
    row->addWidget(makeIntroduction());
    row->addLayout(samples, 1);
    setWidget(page);
    arrangeCards();

    connect(m_recent, &RowView::clicked, m_recent, &RowView::activated);
    connect(m_recent, &RowView::activated, this,
            [this](const QModelIndex &index) { Q_EMIT openRequested(m_recentPaths[index.row()]); });
    // A sample that cannot be drawn says why when it is opened.
    connect(&m_job, &Job::failed, this, [this] { drawSample(m_drawing + 1); });
}

QWidget *WelcomePage::makeIntroduction()
{
    auto *icon = new QLabel;
    icon->setPixmap(QIcon(":/switchyard.svg").pixmap(52));
    QLabel *name = makeLabel("Switchyard");
    name->setFont(sansFont(26, QFont::Bold));
    QLabel *purpose = makeLabel(tr("See, convert and debug the conds and loops of a machine-learning graph."));
    QLabel *formats =
        makeLabel(tr("Or drop one here: a TensorFlow, TFLite, PyTorch or ONNX model, or a workspace."), "muted");
    purpose->setWordWrap(true);
    formats->setWordWrap(true);

    QBoxLayout *top = columnIn(nullptr, {14, 0, 0, 0}, 10);
    top->addWidget(icon);
    top->addWidget(name);
    top->addWidget(purpose);
    top->addSpacing(8);
    top->addWidget(makeButton(tr("Open a model…"), "primary", [this] { Q_EMIT browseRequested(); }));
    top->addWidget(formats);
    top->addSpacing(20);
    top->addWidget(m_recentHeading);

    auto *introduction = new QWidget;
    introduction->setFixedWidth(introductionWidth);
    QBoxLayout *column = columnIn(introduction, {}, 6);
    column->addLayout(top);
    m_recent->setObjectName("recentFiles");
    column->addWidget(m_recent, 1);
    return introduction;
}

void WelcomePage::refresh()
{
    m_recentPaths = recentFiles();
    m_recent->setRows(m_recentPaths.size(), [paths = m_recentPaths](int row) {
        const QFileInfo file(paths[row]);
        return Row{file.fileName(), QFontMetrics(sansFont(11)).elidedText(file.path(), Qt::ElideLeft, 255)};
    });
    m_recentHeading->setVisible(!m_recentPaths.isEmpty());
    if (!m_job.isRunning())
        drawSample(m_drawing);
}

void WelcomePage::drawSample(size_t index)
{
    m_drawing = index;
    if (index >= m_cards.size())
        return;
    m_job.start([path = toPath(m_cards[index]->path())] { return drawThumbnail(path); },
                [this, index](Thumbnail thumbnail) {
                    m_cards[index]->setThumbnail(std::move(thumbnail));
                    drawSample(index + 1);
                });
}

void WelcomePage::resizeEvent(QResizeEvent *event)
{
    arrangeCards();
    QScrollArea::resizeEvent(event);
}

void WelcomePage::arrangeCards()
{
    const int columns = std::max(1, (width() - introductionWidth - 3 * pageMargin + gap) / (minCardWidth + gap));
    for (int column = 0; column < std::max(columns, m_grid->columnCount()); ++column)
        m_grid->setColumnStretch(column, column < columns ? 1 : 0);
    for (int index = 0; index < std::ssize(m_cards); ++index) {
        m_grid->removeWidget(m_cards[index]);
        m_grid->addWidget(m_cards[index], index / columns, index % columns);
    }
}

} // namespace switchyard::ui
