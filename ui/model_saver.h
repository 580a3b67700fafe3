#pragma once

#include "ui/base/job.h"

#include <filesystem>

namespace switchyard::ui {

class Banner;
class Document;

/// Writes a model in the background and verifies it, with the banner to say how that goes.
class ModelSaver : public QObject {
    Q_OBJECT

public:
    /// Runs on another thread, and returns warnings.
    using Write = std::function<Diagnostics(bool verifies)>;

    ModelSaver(Document &document, Banner &banner);
    /// `what` is "the region". An empty path does nothing.
    void save(const std::filesystem::path &path, const QString &what, Write write);

signals:
    void warned(const switchyard::Diagnostics &warnings);

private:
    void start(bool verifies);
    void showFailure(const Diagnostic &error);

    Document &m_document;
    Banner &m_banner;
    Job m_job;
    std::filesystem::path m_path;
    QString m_what;
    Write m_write;
    std::shared_ptr<std::atomic<bool>> m_reachedVerifying;
};

} // namespace switchyard::ui
