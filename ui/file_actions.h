#pragma once

#include "core/views/pictures.h"
#include "ui/menus.h"
#include "ui/model_saver.h"

namespace switchyard {
struct RunMoment;
}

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
    /// Where saving a region gets its present values from; it gives null if nothing runs.
    void setMomentSource(std::function<const RunMoment *()> source) { m_moment = std::move(source); }

signals:
    void warned(const switchyard::Diagnostics &warnings);
    void comparisonRequested(const std::filesystem::path &other);

private:
    enum class Extent { Panes, ActivePane, Selection };

    /// Beside the model, and named after it.
    std::filesystem::path suggestion(const std::string &ending) const;
    /// If there is none, the banner says what to do.
    std::vector<StagePicture> pictures(Extent extent) const;
    bool saveWorkspace(bool askForName);
    void saveConverted();
    /// Beside the model goes a feed of the values that its inputs have now.
    void saveRegion();
    void addSignatureMenu(QMenu &file);
    std::filesystem::path askModelFile(const QString &title, const std::string &ending) const;
    void exportPicture(Extent extent);
    void copyPicture(Extent extent);
    void showError(const Diagnostic &error);

    Document &m_document;
    StagePanes &m_panes;
    Banner &m_banner;
    QWidget *m_window;
    std::function<const RunMoment *()> m_moment;
    ModelSaver m_saver;
};

} // namespace switchyard::ui
