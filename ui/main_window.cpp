#include "ui/main_window.h"

#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/canvas/canvas.h"
#include "ui/canvas/graph_pane.h"
#include "ui/canvas/stage_panes.h"
#include "ui/debugger/attach_debugger.h"
#include "ui/debugger/debugger.h"
#include "ui/file_actions.h"
#include "ui/panels/inputs_panel.h"
#include "ui/panels/inspector.h"
#include "ui/panels/outline_panel.h"
#include "ui/panels/report_panels.h"
#include "ui/panels/search_box.h"
#include "ui/panels/welcome_page.h"

#include <QApplication>
#include <QDropEvent>
#include <QMenuBar>
#include <QMimeData>
#include <QProgressBar>
#include <QSettings>
#include <QStackedWidget>
#include <QTimer>

// Qt's macro works only outside namespaces.
static void linkResources()
{
    Q_INIT_RESOURCE(window);
}

namespace switchyard::ui {
namespace {

QSplitter *makeSplitter(Qt::Orientation orientation, std::initializer_list<QWidget *> parts, int stretched)
{
    auto *splitter = new QSplitter(orientation);
    splitter->setHandleWidth(1);
    for (QWidget *part : parts)
        splitter->addWidget(part);
    splitter->setStretchFactor(stretched, 1);
    splitter->setCollapsible(stretched, false);
    return splitter;
}

QString droppedFile(const QDropEvent &event)
{
    return event.mimeData()->urls().value(0).toLocalFile();
}

} // namespace

void setUpApplication()
{
    linkResources();
    QApplication::setOrganizationName("Switchyard");
    QApplication::setApplicationName("Switchyard");
    QApplication::setApplicationVersion(SWITCHYARD_VERSION);
    QApplication::setDesktopFileName("switchyard");
    QApplication::setWindowIcon(QIcon(":/switchyard.svg"));
    const bool desktopIsDark = QApplication::palette().window().color().lightness() < 128;
    applyTheme(QSettings().value("dark", desktopIsDark).toBool() ? Theme::Dark : Theme::Light);
}

MainWindow::MainWindow() : m_document(new Document(this)), m_selection(new Selection(this)), m_banner(new Banner)
{
    // Listeners are called in order, and none may see a selection whose ids belong to the last conversion.
    connect(m_document, &Document::converted, this, [this] {
        const QSignalBlocker quiet(m_selection);
        m_selection->reset();
        m_banner->hide();
    });
    m_panes = new StagePanes(*m_document, *m_selection);
    m_files = new FileActions(*m_document, *m_panes, *m_banner, this);
    m_search = new SearchBox(*m_document, *m_selection, this);
    m_inputs = new InputsPanel(*m_document);
    m_inspector = new Inspector(*m_document, *m_selection);
    m_tabs = new Tabs;
    m_welcome = new WelcomePage;
    m_pages = new QStackedWidget;
    m_pages->addWidget(m_welcome);
    m_pages->addWidget(makeWorkPage());

    QBoxLayout *column = columnIn(this);
    column->addWidget(makeToolBar());
    column->addWidget(makeActivity());
    column->addWidget(m_banner);
    column->addWidget(m_pages, 1);
    m_banner->setObjectName("banner");

    addEditActions();
    m_files->addActions(m_menus);
    m_panes->addActions(m_menus);
    addViewActions();
    Debugger *debugger = attachDebugger({*this, *m_document, *m_selection, *m_panes, *m_inputs, *m_inspector, *m_tabs,
                                         m_menus, *m_runTools, *m_underPanes});
    m_debugger = debugger;
    connect(m_panes, &StagePanes::regionSaveRequested, this, [this, debugger](Stage stage, diagram::RegionId region) {
        m_files->saveRegion(stage, region, debugger->moment());
    });
    connect(debugger, &Debugger::failed, this, &MainWindow::showError);
    connect(debugger, &Debugger::moved, m_banner, [this](bool isNewStop) {
        if (isNewStop)
            m_banner->hide();
    });

    auto *problems = new ProblemsPanel(*m_document, *m_selection, *m_tabs);

    connect(m_files, &FileActions::warned, problems, &ProblemsPanel::addProblems);
    connect(m_welcome, &WelcomePage::browseRequested, m_files, &FileActions::browse);
    connect(m_welcome, &WelcomePage::openRequested, m_files, &FileActions::open);
    connect(m_search, &SearchBox::finished, m_panes, qOverload<>(&QWidget::setFocus));
    connect(m_panes, &StagePanes::failed, this, &MainWindow::showError);
    connect(m_document, &Document::failed, this, &MainWindow::showError);
    connect(m_document, &Document::converted, this, &MainWindow::showDocument);
    connect(m_document, &Document::edited, this, [this] { setWindowModified(m_document->isModified()); });

    setAcceptDrops(true);
    setWindowTitle("Switchyard[*]");
    resize(1440, 900);
    const QSettings settings;
    restoreGeometry(settings.value("geometry").toByteArray());
    m_columns->restoreState(settings.value("columns").toByteArray());
    m_rows->restoreState(settings.value("rows").toByteArray());
}

MainWindow::~MainWindow()
{
    // The parts refer to the document and the selection, which were made first and would go first.
    m_document->blockSignals(true);
    m_selection->blockSignals(true);
    if (QWidget *focused = focusWidget())
        focused->clearFocus();
    delete m_debugger;
    delete m_pages;
}

QWidget *MainWindow::makeToolBar()
{
    auto *menuBar = new QMenuBar;
    menuBar->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    m_menus = {menuBar->addMenu(tr("&File")), menuBar->addMenu(tr("&Edit")), menuBar->addMenu(tr("&View")),
               menuBar->addMenu(tr("&Go")), menuBar->addMenu(tr("&Debug"))};

    m_modelTools = new QWidget;
    QBoxLayout *tools = rowIn(m_modelTools, {}, 12);
    tools->addWidget(makeDivider());
    tools->addWidget(m_panes->picker());
    tools->addWidget(makeDivider());
    m_runTools = rowIn(nullptr);
    tools->addLayout(m_runTools);
    tools->addStretch(1);
    tools->addWidget(m_search, 100);
    m_modelTools->hide();

    auto *bar = styled(new QFrame, "bar");
    bar->setFixedHeight(45);
    QBoxLayout *row = rowIn(bar, {8, 0, 12, 0}, 4);
    row->addWidget(menuBar);
    row->addWidget(m_modelTools, 1);
    row->addStretch();
    return bar;
}

QWidget *MainWindow::makeActivity()
{
    auto *strip = styled(new QFrame, "notice");
    QLabel *text = makeLabel({});
    auto *progress = new QProgressBar;
    progress->setRange(0, 0);
    progress->setFixedWidth(160);
    QBoxLayout *row = rowIn(strip, {14, 6, 8, 6}, 12);
    row->addWidget(text);
    row->addWidget(progress);
    row->addWidget(makeButton(tr("Cancel"), "link", [this] { m_document->cancel(); }));
    row->addStretch();
    strip->hide();

    // Most work is over before the strip would have been read, and it would only shake the window.
    auto *slow = new QTimer(strip);
    slow->setSingleShot(true);
    connect(slow, &QTimer::timeout, strip, &QWidget::show);
    connect(m_document, &Document::activityChanged, strip, [this, strip, text, slow] {
        text->setText(m_document->activity() + "…");
        if (!m_document->activity().isEmpty())
            return slow->start(300);
        slow->stop();
        strip->hide();
    });
    return strip;
}

QWidget *MainWindow::makeSideBar()
{
    auto *outline = new OutlinePanel(*m_document, *m_selection);
    connect(outline, &OutlinePanel::enterRequested, this, [this](std::optional<NodeId> owner, int regionIndex) {
        m_panes->showStage(m_panes->right(), Stage::After);
        m_panes->right().enter(owner ? std::optional(diagram::RegionId{*owner, regionIndex}) : std::nullopt);
    });
    auto *side = styled(new QFrame, "panel");
    side->setMinimumWidth(180);
    QBoxLayout *column = columnIn(side);
    column->addWidget(outline);
    column->addWidget(m_inputs);
    column->addWidget(new RewritesPanel(*m_document, *m_selection), 1);
    column->addStretch();
    return side;
}

QWidget *MainWindow::makeWorkPage()
{
    m_columns = makeSplitter(Qt::Horizontal, {makeSideBar(), m_panes, m_inspector}, 1);
    m_columns->setSizes({232, 600, 272});
    auto *upper = new QWidget;
    m_underPanes = columnIn(upper);
    m_underPanes->addWidget(m_columns, 1);
    m_rows = makeSplitter(Qt::Vertical, {upper, m_tabs}, 0);
    m_rows->setSizes({400, 200});
    return m_rows;
}

void MainWindow::addEditActions()
{
    QMenu *edit = m_menus.edit;
    QAction *undo = edit->addAction(tr("&Undo Pin or Cut"), QKeySequence::Undo, m_document, &Document::undo);
    QAction *redo = edit->addAction(tr("&Redo"), QKeySequence::Redo, m_document, &Document::redo);
    QAction *fold = edit->addAction(tr("Fold &Constants"), this, [this](bool on) {
        m_document->changeOptions([on](ModelOptions &options) { options.fold = on; });
    });
    fold->setCheckable(true);
    const auto update = [=, this] {
        undo->setEnabled(m_document->canUndo());
        redo->setEnabled(m_document->canRedo());
        fold->setEnabled(m_document->isOpen());
        fold->setChecked(m_document->workspace().options.fold);
    };
    connect(m_document, &Document::converted, this, update);
    connect(m_document, &Document::activityChanged, this, update);
    update();

    edit->addSeparator();
    edit->addAction(tr("&Find Node"), QKeySequence::Find, this, [this] {
        m_search->setFocus();
        m_search->selectAll();
    });
    edit->addAction(tr("Find &Next"), Qt::Key_F3, this, [this] { m_search->step(1); });
    edit->addAction(tr("Find Pre&vious"), Qt::SHIFT | Qt::Key_F3, this, [this] { m_search->step(-1); });
    edit->addSeparator();
}

void MainWindow::addViewActions()
{
    m_menus.view->addSeparator();
    QAction *dark = m_menus.view->addAction(tr("Dark Theme"), Qt::CTRL | Qt::SHIFT | Qt::Key_D, this, [](bool on) {
        applyTheme(on ? Theme::Dark : Theme::Light);
        QSettings().setValue("dark", on);
    });
    dark->setCheckable(true);
    dark->setChecked(currentTheme() == Theme::Dark);
}

void MainWindow::start(const OpenRequest &request)
{
    if (request.path.empty())
        return showDocument();
    m_welcome->widget()->hide();
    m_document->open(request);
    // With nothing open yet, a failure or a cancel falls back on the welcome page.
    connect(
        m_document, &Document::activityChanged, this,
        [this] {
            QTimer::singleShot(0, this, [this] {
                if (!m_document->isOpen())
                    showDocument();
            });
        },
        Qt::SingleShotConnection);
}

void MainWindow::showDocument()
{
    const bool isOpen = m_document->isOpen();
    const bool arrives = isOpen && m_pages->currentWidget() == m_welcome;
    setWindowTitle(isOpen ? m_document->title() + "[*] – Switchyard" : "Switchyard[*]");
    m_modelTools->setVisible(isOpen);
    m_pages->setCurrentIndex(isOpen ? 1 : 0);
    m_inspector->refresh();
    if (arrives)
        m_panes->setFocus();
    if (!isOpen) {
        m_welcome->widget()->show();
        m_welcome->refresh();
    }
}

void MainWindow::showError(const Diagnostic &error)
{
    m_banner->say("error", toQt(error.text()));
    Q_EMIT failed(error);
}

bool MainWindow::isSettled() const
{
    return !Job::anyRunning() && std::ranges::none_of(findChildren<Canvas *>(), &Canvas::isGliding);
}

void MainWindow::closeEvent(QCloseEvent *event)
{
    if (!m_files->mayDiscard())
        return event->ignore();
    QSettings settings;
    settings.setValue("geometry", saveGeometry());
    // A splitter that was never shown has no sizes worth keeping.
    if (m_document->isOpen()) {
        settings.setValue("columns", m_columns->saveState());
        settings.setValue("rows", m_rows->saveState());
    }
}

void MainWindow::dragEnterEvent(QDragEnterEvent *event)
{
    if (!droppedFile(*event).isEmpty())
        event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent *event)
{
    event->acceptProposedAction();
    // Opening may ask a question, which must not hold up the program that the file came from.
    QTimer::singleShot(0, this, [this, path = droppedFile(*event)] { m_files->open(path); });
}

} // namespace switchyard::ui
