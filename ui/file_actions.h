#pragma once

#include "core/workspace/pictures.h"
#include "ui/base/job.h"
#include "ui/menus.h"

namespace switchyard::ui {

class Banner;
class Document;
class StagePanes;

/// Opening, saving and exporting, with their dialogs. Failures and results are told in the banner.
class FileActions : public QObject {
    Q_OBJECT

public:
    FileActions(Document &document, StagePanes &panes, Banner &banner, QWidget *window);
    void addActions(const Menus &menus);

    void browse();
    /// Asks first about unsaved changes.
    void open(const QString &path);
    /// Offers to save any changes. False if the user would rather keep the document open.
    bool mayDiscard();

signals:
    void warned(const switchyard::Diagnostics &warnings);

private:
    /// Beside the model, and named after it.
    std::filesystem::path suggestion(const std::string &ending) const;
    std::vector<StagePicture> pictures(bool activePaneOnly) const;
    bool saveWorkspace(bool askForName);
    void saveConverted();
    void writeConverted(const std::filesystem::path &path);
    void exportPicture(bool activePaneOnly);
    void showError(const Diagnostic &error);

    Document &m_document;
    StagePanes &m_panes;
    Banner &m_banner;
    QWidget *m_window;
    Job m_saving;
};

} // namespace switchyard::ui
