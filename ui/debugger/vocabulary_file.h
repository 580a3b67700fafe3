#pragma once

#include "ui/base/job.h"

#include <filesystem>
#include <string>
#include <vector>

namespace switchyard::ui {

class Document;

/// The word for each token, or null.
using Words = std::shared_ptr<const std::vector<std::string>>;

/// The vocabulary that the document's workspace names.
class VocabularyFile : public QObject {
    Q_OBJECT

public:
    VocabularyFile(Document &document, QObject *parent);

    /// Null while there is none, or it is being read.
    const Words &words() const { return m_words; }
    /// Asks for a file, and puts it in the workspace once it has been read. False if the user cancels.
    bool choose(QWidget *parent);
    void forget();

signals:
    void changed();
    void failed(const switchyard::Diagnostic &error);

private:
    void followDocument();
    void read(const std::filesystem::path &path);

    Document &m_document;
    /// What the workspace named when it was last seen.
    std::filesystem::path m_path;
    Words m_words;
    Job m_job;
};

} // namespace switchyard::ui
