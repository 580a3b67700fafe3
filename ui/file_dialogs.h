#pragma once

#include <QStringList>

#include <filesystem>

class QWidget;

namespace switchyard::ui {

// Each gives an empty path if the user cancels. A filter reads "SVG (*.svg)".

std::filesystem::path askFileToOpen(QWidget *parent, const QString &title, const QStringList &filters);
std::filesystem::path askFolder(QWidget *parent, const QString &title);
/// A name typed with no ending gets that of the chosen filter.
std::filesystem::path askFileToSave(QWidget *parent, const QString &title, const std::filesystem::path &suggestion,
                                    const QStringList &filters);
std::filesystem::path askPictureFile(QWidget *parent, const std::filesystem::path &suggestion);

} // namespace switchyard::ui
