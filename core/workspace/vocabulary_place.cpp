#include "core/workspace/vocabulary_place.h"

#include "core/support/atomic_file.h"
#include "core/support/file_bytes.h"
#include "core/support/folders.h"

namespace switchyard {

namespace fs = std::filesystem;

bool isVocabularyNearby(const Workspace &workspace, const fs::path &path)
{
    const fs::path inModel = isFolder(workspace.model) ? workspace.model / "saved_model.pb" : workspace.model;
    const fs::path &words = workspace.vocabulary;
    return words.empty() || liesWithFile(words, path) || liesWithFile(words, inModel);
}

fs::path copyVocabularyBeside(const fs::path &vocabulary, const fs::path &path)
{
    fs::path copy = path.parent_path() / path.stem().stem();
    copy += ".vocabulary" + vocabulary.extension().string();
    writeFileAtomically(copy, FileBytes::open(vocabulary)->view());
    return copy;
}

} // namespace switchyard
