#include "core/dialects/onnx/file/onnx_writer.h"
#include "core/pipeline/conversion.h"
#include "core/support/atomic_file.h"
#include "core/support/file_bytes.h"
#include "tests/support/paths.h"
#include "tests/support/qtest_support.h"

#include <QDir>
#include <QTemporaryDir>

#include <fcntl.h>
#include <unistd.h>

using namespace switchyard;
using namespace switchyard::test;

namespace {

std::function<int(int)> onSync = [](int) { return 0; };

std::string contentOf(const std::filesystem::path &file)
{
    return std::string(FileBytes::open(file)->view());
}

} // namespace

/// Takes the place of the C library's.
extern "C" int fdatasync(int descriptor)
{
    return onSync(descriptor);
}

/// Whatever has a name at some moment is what a kill at that moment leaves behind.
class TestAtomicFile : public QObject {
    Q_OBJECT

private slots:
    void aModelOfTwoFilesHasNoNamesWhileItIsChecked()
    {
        const QTemporaryDir folder;
        const std::string path = folder.filePath("m.onnx").toStdString();
        const int probe = ::open(qPrintable(folder.path()), O_TMPFILE | O_WRONLY, 0600);
        if (probe < 0)
            QSKIP("The file system of the temporary folder has no files without names.");
        ::close(probe);
        const auto names = [&folder] { return QDir(folder.path()).entryList(QDir::Files | QDir::Hidden).join(' '); };
        const auto model = withStage(*convert(loadModel(sourcePath("samples/beam_decoder.pb")), {}), Stage::Onnx);

        for (const char *expected : {"", "m.onnx m.onnx.data"}) {
            QString seen = "nothing was checked";
            size_t fileCount = 0;
            const auto check = [&](const std::filesystem::path &written) {
                fileCount = readModelFile(written).files.size();
                seen = names();
            };
            writeOnnx(model->graph(Stage::Onnx), path, {.beforeCommit = check, .largestSingleFile = 0});
            QCOMPARE(fileCount, 2);
            QCOMPARE(seen, expected);
            QCOMPARE(names(), "m.onnx m.onnx.data");
        }
    }

    void theOldFileStaysUnlessTheNewOneIsOnTheDisk()
    {
        const QTemporaryDir folder;
        const std::string path = folder.filePath("file").toStdString();
        writeFileAtomically(path, "old");
        std::string synced;
        onSync = [&synced](int descriptor) {
            synced = contentOf("/proc/self/fd/" + std::to_string(descriptor));
            errno = EIO;
            return -1;
        };
        VERIFY_CONTAINS(errorOf([&] { writeFileAtomically(path, "new"); }), "Input/output error");
        QCOMPARE(synced, "new");
        QCOMPARE(contentOf(path), "old");

        onSync = [](int) { return 0; };
        writeFileAtomically(path, "new");
        QCOMPARE(contentOf(path), "new");
    }
};

QTEST_APPLESS_MAIN(TestAtomicFile)
#include "tst_atomic_file.moc"
