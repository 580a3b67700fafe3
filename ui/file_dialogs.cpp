#include "ui/file_dialogs.h"

#include "ui/base/qt_text.h"
#include "ui/settings.h"

#include <QFileDialog>

namespace switchyard::ui {
namespace {

QString lastFolder()
{
    return QFileInfo(recentFiles().value(0)).path();
}

QString endingOf(const QString &filter)
{
    return filter.section("*.", 1, 1).section(')', 0, 0).trimmed();
}

} // namespace

std::filesystem::path askFileToOpen(QWidget *parent, const QString &title, const QStringList &filters)
{
    return toPath(QFileDialog::getOpenFileName(parent, title, lastFolder(), filters.join(";;")));
}

std::filesystem::path askFolder(QWidget *parent, const QString &title)
{
    return toPath(QFileDialog::getExistingDirectory(parent, title, lastFolder()));
}

std::filesystem::path askFileToSave(QWidget *parent, const QString &title, const std::filesystem::path &suggestion,
                                    const QStringList &filters)
{
    QFileDialog dialog(parent, title, fromPath(suggestion));
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setNameFilters(filters);
    dialog.setDefaultSuffix(endingOf(filters.front()));
    QObject::connect(&dialog, &QFileDialog::filterSelected, &dialog,
                     [&dialog](const QString &filter) { dialog.setDefaultSuffix(endingOf(filter)); });
    return dialog.exec() == QDialog::Accepted ? toPath(dialog.selectedFiles().value(0)) : std::filesystem::path();
}

std::filesystem::path askPictureFile(QWidget *parent, const std::filesystem::path &suggestion)
{
    return askFileToSave(parent, QObject::tr("Export Picture"), suggestion,
                         {"SVG (*.svg)", "PNG (*.png)", "PDF (*.pdf)"});
}

} // namespace switchyard::ui
