#include "ui/debugger/vocabulary_file.h"

#include "core/debug/vocabulary.h"
#include "ui/document.h"
#include "ui/file_dialogs.h"

namespace switchyard::ui {

VocabularyFile::VocabularyFile(Document &document, QObject *parent) : QObject(parent), m_document(document)
{
    connect(&document, &Document::converted, this, &VocabularyFile::followDocument);
    connect(&document, &Document::edited, this, &VocabularyFile::followDocument);
    connect(&m_job, &Job::failed, this, &VocabularyFile::failed);
}

bool VocabularyFile::choose(QWidget *parent)
{
    const std::filesystem::path path = askFileToOpen(
        parent, tr("Choose Vocabulary"),
        {tr("A word on each line, vocab.json or tokenizer.json (*.txt *.json *.vocab)"), tr("All files (*)")});
    if (!path.empty())
        read(path);
    return !path.empty();
}

void VocabularyFile::forget()
{
    m_document.edit([](Workspace &workspace) { workspace.vocabulary.clear(); });
}

void VocabularyFile::followDocument()
{
    const std::filesystem::path named = m_document.workspace().vocabulary;
    if (std::exchange(m_path, named) == named)
        return;
    m_job.cancel();
    m_words.reset();
    Q_EMIT changed();
    if (!named.empty())
        read(named);
}

void VocabularyFile::read(const std::filesystem::path &path)
{
    m_job.start([path] { return std::make_shared<const std::vector<std::string>>(readVocabulary(path)); },
                [this, path](Words words) {
                    m_words = std::move(words);
                    if (std::exchange(m_path, path) != path)
                        m_document.edit([&](Workspace &workspace) { workspace.vocabulary = path; });
                    Q_EMIT changed();
                });
}

} // namespace switchyard::ui
