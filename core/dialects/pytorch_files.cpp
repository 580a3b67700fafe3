#include "core/dialects/pytorch_files.h"

#include "core/io/file_content.h"
#include "core/io/zip_archive.h"

#include <absl/strings/ascii.h>

namespace switchyard {
namespace {

using namespace std::string_view_literals;

constexpr const char *saveProgram = "torch.export.save(torch.export.export(model, inputs), 'model.pt2')";

/// The names in a zip archive. For one that is cut short, its first bytes, which hold the first names.
std::string namesInZip(std::string_view bytes)
{
    if (!bytes.starts_with("PK\3\4"))
        return {};
    const std::optional<std::vector<ZipEntry>> entries = listZip(bytes);
    if (!entries)
        return std::string(bytes.substr(0, sniffedBytes));
    std::string names;
    for (const ZipEntry &entry : *entries)
        names += entry.name + '\n';
    return names;
}

bool mentions(std::string_view text, std::string_view word)
{
    return text.find(word) != std::string_view::npos;
}

Error exportInstead(const char *cause, const std::string &first)
{
    return Error(cause, first + " with " + saveProgram + ", and open that.");
}

bool isPickle(std::string_view start)
{
    constexpr char newestProtocol = 5;
    return start.size() > 2 && start[0] == '\x80' && start[1] >= 2 && start[1] <= newestProtocol;
}

/// A FlatBuffer whose identifier is these letters and a version.
bool hasIdentifier(std::string_view start, std::string_view letters)
{
    return start.size() >= 8 && start.substr(4, 2) == letters && absl::ascii_isdigit(start[6])
           && absl::ascii_isdigit(start[7]);
}

} // namespace

bool isExportArchive(std::string_view bytes)
{
    const std::string names = namesInZip(bytes);
    return mentions(names, "/archive_format") || mentions(names, "/data/weights/weight_")
           || mentions(names, "_weights_config.json");
}

std::optional<Error> describeUnreadExport(std::string_view bytes)
{
    const std::string names = namesInZip(bytes);
    const std::string_view start = bytes.substr(0, sniffedBytes);
    if (mentions(names, "serialized_exported_program.json"))
        return exportInstead("This is an early form of torch.export archive, whose weights are pickled.",
                             "In PyTorch 2.9 or later, save the model");
    if (mentions(names, "/code/__torch__") || mentions(names, "/constants.pkl") || start.substr(0, 8).ends_with("PTMF"))
        return exportInstead("This is a TorchScript model, which is pickled code.",
                             "Save the Python model that it was made from");
    const bool hasLegacyMagic = start.starts_with("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"sv);
    if (mentions(names, "data.pkl") || mentions(names, "/.data/extern_modules") || hasLegacyMagic
        || (isPickle(start) && mentions(start, "torch")))
        return exportInstead("This is a pickled PyTorch checkpoint, which holds weights but no graph.",
                             "Load it into its model, save that");
    if (hasIdentifier(start, "ET") || hasIdentifier(start, "FT"))
        return Error("This is an ExecuTorch file, which is compiled for a device.",
                     "Save the program that it was lowered from with torch.export.save, and open that.");
    const bool isMlirText =
        mentions(start, "stablehlo.") && (mentions(start, "func.func") || mentions(start, "module"));
    if (isMlirText || (start.starts_with("ML\xefR") && (mentions(start, "StableHLO") || mentions(start, "hlo"))))
        return Error(
            "This is a StableHLO module.",
            "From PyTorch, save the exported program with torch.export.save. From JAX, write a SavedModel with "
            "jax2tf.convert(f, native_serialization=False). From TensorFlow, open the SavedModel.");
    return std::nullopt;
}

} // namespace switchyard
