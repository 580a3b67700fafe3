#include "ui/file_actions.h"

#include "core/workspace/save_model.h"
#include "ui/base/qt_text.h"
#include "ui/base/widgets.h"
#include "ui/canvas/canvas.h"
#include "ui/canvas/graph_pane.h"
#include "ui/canvas/picture_export.h"
#include "ui/canvas/stage_panes.h"
#include "ui/document.h"
#include "ui/file_dialogs.h"
#include "ui/recent_files.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QMessageBox>

namespace switchyard::ui {

FileActions::FileActions(Document &document, StagePanes &panes, Banner &banner, QWidget *window)
    : QObject(window), m_document(document), m_panes(panes), m_banner(banner), m_window(window)
{
    connect(&m_saving, &Job::failed, this, &FileActions::showError);
    connect(&document, &Document::converted, this, [this](bool anotherModel) {
        if (anotherModel && m_document.isOpen())
            rememberFile(fromPath(m_document.path()));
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

    const QList<QAction *> needModel = {
        file->addAction(tr("Re&load"), Qt::CTRL | Qt::Key_R, &m_document, &Document::reload),
        file->addSeparator(),
        file->addAction(tr("&Save Workspace"), QKeySequence::Save, this, [this] { saveWorkspace(false); }),
        file->addAction(tr("Save Workspace &As…"), Qt::CTRL | Qt::SHIFT | Qt::Key_S, this,
                        [this] { saveWorkspace(true); }),
        file->addAction(tr("Save Converted &Model…"), Qt::CTRL | Qt::Key_M, this, &FileActions::saveConverted),
        file->addSeparator(),
        file->addAction(tr("&Export Picture…"), Qt::CTRL | Qt::Key_E, this, [this] { exportPicture(false); }),
        file->addAction(tr("Export This &Pane…"), Qt::CTRL | Qt::SHIFT | Qt::Key_E, this,
                        [this] { exportPicture(true); }),
        file->addSeparator(),
        file->addAction(tr("&Close"), Qt::CTRL | Qt::Key_W, this,
                        [this] {
                            if (mayDiscard())
                                m_document.close();
                        }),
        menus.edit->addAction(tr("Copy as &Picture"), Qt::CTRL | Qt::SHIFT | Qt::Key_C, this,
                              [this] { QGuiApplication::clipboard()->setImage(renderPictures(pictures(false))); })};
    file->addAction(tr("&Quit"), Qt::CTRL | Qt::Key_Q, m_window, &QWidget::close);

    const auto enable = [this, needModel] {
        for (QAction *action : needModel)
            action->setEnabled(m_document.isOpen());
    };
    connect(&m_document, &Document::converted, this, enable);
    enable();
}

void FileActions::browse()
{
    open(fromPath(
        askFileToOpen(m_window, tr("Open a Model"),
                      {tr("Models and workspaces (*.pb *.pbtxt *.meta *.json *.onnx)"), tr("All files (*)")})));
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
        m_document.saveAs(path);
    } catch (...) {
        showError(describeCurrentException());
        return false;
    }
    rememberFile(fromPath(path));
    return true;
}

void FileActions::saveConverted()
{
    const std::filesystem::path path = askFileToSave(
        m_window, tr("Save Converted Model"), suggestion(".converted.pb"),
        {tr("GraphDef (*.pb)"), tr("GraphDef text (*.pbtxt)"), tr("GraphDef JSON (*.json)"), tr("ONNX (*.onnx)")});
    if (!path.empty())
        writeConverted(path);
}

void FileActions::writeConverted(const std::filesystem::path &path)
{
    const auto cancel = [this] {
        m_saving.cancel();
        m_banner.hide();
    };
    m_banner.say("notice", tr("Saving %1…").arg(fromPath(path)), {{tr("Cancel"), cancel}});
    m_saving.start([conversion = m_document.conversion(),
                    path](const std::stop_token &stop) { return saveModel(*conversion, path, {}, stop); },
                   [this, path](const Diagnostics &warnings) {
                       m_banner.say("notice", tr("Saved the converted model as %1").arg(fromPath(path)));
                       Q_EMIT warned(warnings);
                   });
}

std::vector<StagePicture> FileActions::pictures(bool activePaneOnly) const
{
    std::vector<StagePicture> shown;
    for (const GraphPane *pane : activePaneOnly ? std::vector{&m_panes.active()} : m_panes.visiblePanes())
        shown.push_back({pane->title().toStdString(), pane->subtitle().toStdString(), pane->canvas().flattened()});
    return shown;
}

void FileActions::exportPicture(bool activePaneOnly)
{
    const std::vector<StagePicture> shown = pictures(activePaneOnly);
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
