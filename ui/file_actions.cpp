#include "ui/file_actions.h"

#include "core/pipeline/save_model.h"
#include "core/support/atomic_file.h"
#include "core/support/text.h"
#include "core/views/debug_run.h"
#include "core/views/region_model.h"
#include "core/views/workspace_feeds.h"
#include "core/workspace/vocabulary_place.h"
#include "ui/base/qt_text.h"
#include "ui/base/theme.h"
#include "ui/base/widgets.h"
#include "ui/canvas/canvas.h"
#include "ui/canvas/graph_pane.h"
#include "ui/canvas/picture_export.h"
#include "ui/canvas/stage_panes.h"
#include "ui/code/code_picture.h"
#include "ui/code/stage_code_view.h"
#include "ui/document.h"
#include "ui/file_dialogs.h"
#include "ui/settings.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QMessageBox>
#include <QMimeData>

namespace switchyard::ui {
namespace {

std::filesystem::path askForModel(QWidget *window, const QString &title)
{
    return askFileToOpen(window, title,
                         {FileActions::tr("Models and workspaces (*.pb *.pbtxt *.meta *.json *.onnx *.tflite *.pt2)"),
                          FileActions::tr("All files (*)")});
}

/// Returns whether the model has any.
bool reportFaults(Banner &banner, const Conversion &conversion)
{
    const Faults &faults = conversion.faults();
    if (!faults.empty())
        banner.say("error", FileActions::tr("This model is invalid, so it is shown as it was read, and cannot be "
                                            "converted, saved or run. Problems lists its %1.")
                                .arg(toQt(counted(std::ssize(faults), "fault"))));
    return !faults.empty();
}

} // namespace

FileActions::FileActions(Document &document, StagePanes &panes, Banner &banner, QWidget *window)
    : QObject(window), m_document(document), m_panes(panes), m_banner(banner), m_window(window),
      m_saver(document, banner)
{
    connect(&m_saver, &ModelSaver::warned, this, &FileActions::warned);
    connect(&document, &Document::converted, this, [this](bool anotherModel) {
        if (anotherModel && m_document.isOpen())
            rememberFile(fromPath(m_document.path()));
        if (m_document.isOpen())
            reportFaults(m_banner, *m_document.conversion());
    });
}

void FileActions::addActions(const Menus &menus)
{
    QMenu *file = menus.file;
    file->addAction(tr("&Open…"), QKeySequence::Open, this, &FileActions::browse);
    file->addAction(tr("Open SavedModel &Folder…"), Qt::CTRL | Qt::SHIFT | Qt::Key_O, this,
                    [this] { open(fromPath(askFolder(m_window, tr("Open a SavedModel")))); });
    QMenu *recent = file->addMenu(tr("Open &Recent"));
    connect(file, &QMenu::aboutToShow, this, [this, recent] {
        recent->clear();
        for (const QString &path : recentFiles())
            recent->addAction(QString(path).replace('&', "&&"), this, [this, path] { open(path); });
        recent->setEnabled(!recent->isEmpty());
    });

    addSignatureMenu(*file);

    const QList<QAction *> needModel = {
        file->addAction(tr("Re&load"), Qt::CTRL | Qt::Key_R, &m_document, &Document::reload),
        file->addAction(tr("Compare &With…"), Qt::CTRL | Qt::SHIFT | Qt::Key_K, this,
                        [this] {
                            if (const std::filesystem::path path = askForModel(m_window, tr("Compare With"));
                                !path.empty())
                                Q_EMIT comparisonRequested(path);
                        }),
        file->addSeparator(),
        file->addAction(tr("&Save Workspace"), QKeySequence::Save, this, [this] { saveWorkspace(false); }),
        file->addAction(tr("Save Workspace &As…"), Qt::CTRL | Qt::SHIFT | Qt::Key_S, this,
                        [this] { saveWorkspace(true); }),
        file->addAction(tr("Save Converted &Model…"), Qt::CTRL | Qt::Key_M, this, &FileActions::saveConverted),
        file->addAction(tr("Save Region as a Mo&del…"), Qt::CTRL | Qt::SHIFT | Qt::Key_M, this,
                        &FileActions::saveRegion),
        file->addSeparator(),
        file->addAction(tr("&Export Picture…"), Qt::CTRL | Qt::Key_E, this, [this] { exportPicture(Extent::Panes); }),
        file->addAction(tr("Export This &Pane…"), Qt::CTRL | Qt::SHIFT | Qt::Key_E, this,
                        [this] { exportPicture(Extent::ActivePane); }),
        file->addAction(tr("Export Selec&tion…"), this, [this] { exportPicture(Extent::Selection); }),
        file->addSeparator(),
        file->addAction(tr("&Close"), Qt::CTRL | Qt::Key_W, this,
                        [this] {
                            if (mayDiscard())
                                m_document.close();
                        }),
        menus.edit->addAction(tr("Copy as &Picture"), Qt::CTRL | Qt::SHIFT | Qt::Key_C, this,
                              [this] { copyPicture(Extent::Panes); })};
    // Elsewhere these keys copy text.
    QAction *copy = m_panes.addAction(tr("Copy Selection as Picture"), QKeySequence::Copy, this,
                                      [this] { copyPicture(Extent::Selection); });
    copy->setShortcutContext(Qt::WidgetWithChildrenShortcut);
    connect(&m_panes, &StagePanes::selectionMenuOpening, this, [this, copy](QMenu *menu, bool isRegion) {
        menu->addAction(copy);
        menu->addAction(tr("Export Selection…"), this, [this] { exportPicture(Extent::Selection); });
        if (isRegion)
            menu->addAction(tr("Save Region as a Model…"), this, &FileActions::saveRegion);
    });
    file->addAction(tr("&Quit"), Qt::CTRL | Qt::Key_Q, m_window, &QWidget::close);

    const auto enable = [this, needModel] {
        for (QAction *action : needModel)
            action->setEnabled(m_document.isOpen());
    };
    connect(&m_document, &Document::converted, this, enable);
    enable();
}

void FileActions::addSignatureMenu(QMenu &file)
{
    QMenu *menu = file.addMenu(tr("Si&gnature"));
    connect(&file, &QMenu::aboutToShow, this, [this, menu] {
        menu->clear();
        const ModelFile *model = m_document.isOpen() ? &m_document.conversion()->model->file : nullptr;
        const std::string &chosen = m_document.workspace().options.signature;
        for (const std::string &key : model ? model->signatures : std::vector<std::string>()) {
            QAction *action = menu->addAction(toQt(key).replace('&', "&&"), this, [this, key] {
                m_document.changeOptions([&](ModelOptions &options) {
                    options.signature = key;
                    // These name the tensors of another signature.
                    options.outputs = options.inputs = {};
                    options.pins.clear();
                    options.shapes.clear();
                    options.dimensions.clear();
                    options.fit.takes.clear();
                    std::erase_if(options.fit.maxTrips, [](const auto &bound) { return !bound.first.empty(); });
                });
            });
            action->setCheckable(true);
            action->setChecked(key == (chosen.empty() ? "serving_default" : chosen));
        }
        menu->menuAction()->setVisible(menu->actions().size() > 1);
    });
}

void FileActions::browse()
{
    open(fromPath(askForModel(m_window, tr("Open a Model"))));
}

void FileActions::open(const QString &path)
{
    if (!path.isEmpty() && mayDiscard())
        m_document.open({.path = toPath(path)});
}

bool FileActions::mayDiscard()
{
    if (!m_document.isModified())
        return true;
    QMessageBox question(QMessageBox::NoIcon, tr("Unsaved Changes"),
                         tr("Save the pins, values and breakpoints of %1 in a workspace?").arg(m_document.title()),
                         QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, m_window);
    question.setTextFormat(Qt::PlainText);
    question.setDefaultButton(QMessageBox::Save);
    const int answer = question.exec();
    return answer == QMessageBox::Discard || (answer == QMessageBox::Save && saveWorkspace(false));
}

std::filesystem::path FileActions::suggestion(const std::string &ending) const
{
    const std::filesystem::path &model = m_document.workspace().model;
    return std::filesystem::path(model.has_filename() ? model : model.parent_path()).replace_extension().concat(ending);
}

bool FileActions::saveWorkspace(bool askForName)
{
    std::filesystem::path path = m_document.path();
    if (askForName || !isWorkspaceFile(path))
        path = askFileToSave(m_window, tr("Save Workspace"), suggestion(".switchyard.json"),
                             {tr("Workspace (*.switchyard.json)")});
    if (path.empty())
        return false;
    if (!isWorkspaceFile(path))
        path.replace_extension(".switchyard.json");
    try {
        if (!isVocabularyNearby(m_document.workspace(), path)) {
            const std::filesystem::path copy = copyVocabularyBeside(m_document.workspace().vocabulary, path);
            m_document.edit([&](Workspace &workspace) { workspace.vocabulary = copy; });
            m_banner.say("notice", tr("A workspace's vocabulary must lie beside it, so it was copied to %1")
                                       .arg(fromPath(copy.filename())));
        }
        m_document.saveAs(path);
    } catch (...) {
        showError(describeCurrentException());
        return false;
    }
    rememberFile(fromPath(path));
    return true;
}

std::filesystem::path FileActions::askModelFile(const QString &title, const std::string &ending) const
{
    const std::vector<const Target *> targets = targetsFor(m_document.conversion()->after());
    QStringList filters;
    for (const Target *target : targets)
        filters << QString("%1 (*.%2)").arg(toQt(target->title), toQt(target->name));
    return askFileToSave(m_window, title, suggestion(ending + "." + std::string(targets.front()->name)), filters);
}

void FileActions::saveConverted()
{
    if (reportFaults(m_banner, *m_document.conversion()))
        return;
    const std::filesystem::path path = askModelFile(tr("Save Converted Model"), ".converted");
    m_saver.save(path, tr("the converted model"),
                 [conversion = m_document.conversion(), workspace = m_document.workspace(), path](bool verifies) {
                     const Feeds given = verifies ? feedsAfterCuts(workspace, *conversion) : Feeds();
                     return saveModel(*conversion, path, {.verify = verifies, .trials = {given}});
                 });
}

void FileActions::saveRegion()
{
    if (reportFaults(m_banner, *m_document.conversion()))
        return;
    const auto selected = m_panes.selectedRegion();
    if (!selected.first || m_panes.showsOtherModel(*selected.first))
        return m_banner.say("notice", tr("Select a branch, a loop or a call first."));
    const Stage stage = selected.first->stage();
    const diagram::RegionId region = selected.second;
    const RunMoment *moment = m_moment();
    // The dialog lets the run and the document move on.
    const auto values = moment ? std::make_shared<const RunMoment>(*moment) : nullptr;
    const std::shared_ptr<const Conversion> conversion = m_document.conversion();
    const Provenance provenance = m_document.provenance();
    const std::filesystem::path path = askModelFile(tr("Save Region as a Model"), ".region");
    const std::filesystem::path feedPath = std::filesystem::path(path).replace_extension(".feed.npz");
    m_saver.save(path, tr("the region"), [=](bool verifies) {
        const auto valueOf = [&](Value value) {
            return values ? values->valueOf(values->own(value, provenance)) : Tensor();
        };
        const RegionModel model = modelOfRegion(*conversion, stage, region, valueOf);
        Diagnostics warnings = saveModel(*model.conversion, path,
                                         {.verify = verifies, .trials = {Feeds(model.feed.begin(), model.feed.end())}});
        if (!model.feed.empty())
            writeFileAtomically(feedPath, npzBytes(model.feed));
        else if (values)
            warnings.push_back({.cause = "The region was saved with no feed, since its inputs have no values now.",
                                .remedy = "Pause inside it first."});
        return warnings;
    });
}

std::vector<StagePicture> FileActions::pictures(Extent extent) const
{
    std::vector<StagePicture> shown;
    for (const GraphPane *pane : extent == Extent::Panes ? m_panes.visiblePanes() : std::vector{&m_panes.active()}) {
        const Canvas &canvas = pane->canvas();
        const std::string title = pane->title().toStdString();
        const std::string note = (pane->status().isEmpty() ? pane->subtitle() : pane->status()).toStdString();
        if (pane->showsCode()) {
            if (auto code = pictureOf(pane->codeView(), extent == Extent::Selection); !code.elements.empty())
                shown.push_back({title, note, std::move(code)});
        } else if (extent != Extent::Selection)
            shown.push_back({title, note, canvas.flattened()});
        else if (!canvas.selected().empty())
            shown.push_back({title, pane->status().toStdString(),
                             cropped(canvas.scene().picture(), canvas.overlay(), canvas.selected())});
    }
    if (shown.empty())
        m_banner.say("notice", tr("Select a box, a node or a rewrite first."));
    return shown;
}

void FileActions::copyPicture(Extent extent)
{
    const std::vector<StagePicture> shown = pictures(extent);
    if (shown.empty())
        return;
    auto *data = new QMimeData;
    data->setImageData(renderPictures(shown));
    data->setData("image/svg+xml", QByteArray::fromStdString(toSvg(shown, currentTheme())));
    QGuiApplication::clipboard()->setMimeData(data);
}

void FileActions::exportPicture(Extent extent)
{
    const std::vector<StagePicture> shown = pictures(extent);
    if (shown.empty())
        return;
    const std::filesystem::path path = askPictureFile(m_window, suggestion(".svg"));
    if (path.empty())
        return;
    try {
        exportPictures(shown, path);
        m_banner.say("notice", tr("Exported the picture as %1").arg(fromPath(path)));
    } catch (...) {
        showError(describeCurrentException());
    }
}

void FileActions::showError(const Diagnostic &error)
{
    m_banner.say("error", toQt(error.text()));
}

} // namespace switchyard::ui
