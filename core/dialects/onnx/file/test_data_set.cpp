#include "core/dialects/onnx/file/test_data_set.h"

#include "core/dialects/file_kind.h"
#include "core/dialects/onnx/file/onnx_value_file.h"
#include "core/io/wire_format.h"
#include "core/ops/values/tensor_list.h"
#include "core/support/text.h"
#include "core/tensor/cast.h"

#include <fmt/format.h>
#include <re2/re2.h>

namespace switchyard {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t typeField = 2;
constexpr uint32_t tensorNameField = 8;
constexpr uint32_t listNameField = 1;
constexpr uint32_t innerTensorField = 3;
constexpr uint32_t innerSequenceField = 5;

std::optional<WireField> fieldOf(std::string_view message, uint32_t number)
{
    WireReader reader(message);
    std::optional<WireField> field = reader.next();
    while (field && field->number != number)
        field = reader.next();
    return field;
}

bool isName(const WireField &field)
{
    return field.number == listNameField && field.isBytes && printable(field.payload) == field.payload;
}

/// How many tensors the message holds as an optional does; nothing if it has a field that an optional has not.
std::optional<int> tensorsInOptional(std::string_view message)
{
    int count = 0;
    WireReader reader(message);
    while (const std::optional<WireField> field = reader.next()) {
        if (field->number == innerTensorField && field->isBytes)
            ++count;
        else if (!isName(*field) && !(field->number == typeField && field->isVarint))
            return std::nullopt;
    }
    return fieldOf(message, typeField) ? std::optional(count) : std::nullopt;
}

} // namespace

std::optional<size_t> testDataNumber(const fs::path &file, std::string_view kind)
{
    static const RE2 pattern(R"((\w+)_(\d{1,9})\.pb)");
    std::string word;
    size_t number = 0;
    const bool matches = RE2::FullMatch(file.filename().string(), pattern, &word, &number) && word == kind;
    return matches ? std::optional(number) : std::nullopt;
}

std::vector<fs::path> testDataFiles(const fs::path &folder, std::string_view kind)
{
    std::vector<fs::path> files;
    std::error_code failed;
    for (fs::directory_iterator entry(folder, failed), end; !failed && entry != end; entry.increment(failed)) {
        if (std::error_code ignored; testDataNumber(entry->path(), kind) && entry->is_regular_file(ignored))
            files.push_back(entry->path());
    }
    std::ranges::sort(files, {}, [kind](const fs::path &file) { return std::pair(testDataNumber(file, kind), file); });
    return files;
}

std::vector<fs::path> testDataAt(const fs::path &path, std::string_view kind)
{
    std::error_code ignored;
    std::vector<fs::path> files = fs::is_directory(path, ignored) ? testDataFiles(path, kind) : std::vector{path};
    if (files.empty())
        throw Error(fmt::format("This folder holds no {}_0.pb.", kind),
                    "Name a folder such as test_data_set_0, or an .npz or JSON file.");
    return files;
}

std::string nameByPosition(const fs::path &file, std::string_view kind, const std::string &ownName,
                           std::span<const std::string> names)
{
    const std::optional<size_t> number = testDataNumber(file, kind);
    if (number && *number < names.size())
        return names[*number];
    if (!ownName.empty())
        return ownName;
    if (!number && names.size() == 1)
        return names.front();
    throw Error(
        {.file = file,
         .cause = fmt::format("It does not name its tensor, and the model has {}.", counted(std::ssize(names), kind)),
         .remedy = kind == "input" ? "Give it as NAME=FILE.pb." : "Call it output_N.pb, counting from 0."});
}

void failAsSecondFile(const fs::path &file, const std::string &name)
{
    throw Error({.file = file,
                 .cause = fmt::format("Another file of its folder is for '{}' too.", name),
                 .remedy = "Check that the folder belongs to this model."});
}

std::string testDataName(std::string_view bytes)
{
    // Where a sequence has its name, a tensor has its dimensions.
    const std::optional<WireField> first = fieldOf(bytes, listNameField);
    const bool isList = first && isName(*first);
    const std::optional<WireField> name = fieldOf(bytes, tensorNameField);
    return std::string(name ? name->payload : isList ? first->payload : "");
}

bool isEmptyOptional(std::string_view bytes)
{
    return tensorsInOptional(bytes) == 0;
}

Tensor readTestData(const fs::path &file, const ValueType &wanted)
{
    const std::shared_ptr<const FileBytes> bytes = FileBytes::open(file);
    const std::optional<WireField> type = fieldOf(bytes->view(), typeField);
    if (isLfsPointer(bytes->view()))
        throw Error("This is a Git LFS pointer, not the file itself.", "Run 'git lfs pull' in its repository.")
            .inFile(file);
    // An optional tensor has the layout of a sequence of one, so only an optional sequence needs telling apart.
    if (wanted.dtype == DType::Variant)
        return readOnnxValue(file, fieldOf(bytes->view(), innerSequenceField) ? OnnxValueKind::Optional
                                                                              : OnnxValueKind::Sequence);
    if (!type || !type->isVarint)
        throw Error(kindOf(decodeContent(bytes)) ? "This is a model, not a value." : "This is no ONNX TensorProto.",
                    "Give an .npy file, or a tensor as ONNX's test data has it in input_0.pb.")
            .inFile(file);
    if (tensorsInOptional(bytes->view()) == 1)
        return listOf(readOnnxValue(file, OnnxValueKind::Optional)).items[0];
    const Tensor tensor = readOnnxValue(file);
    // NumPy has no bfloat16, so older test data stores its bits.
    const bool holdsBits = wanted.dtype == DType::BFloat16 && tensor.dtype() == DType::UInt16;
    return holdsBits ? math::bitcast(tensor, DType::BFloat16) : tensor;
}

} // namespace switchyard
