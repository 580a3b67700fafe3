#include "core/pipeline/foreign_feed.h"

#include "core/io/file_content.h"
#include "core/io/npy.h"
#include "core/io/tensor_json.h"
#include "core/io/text_file.h"

#include <fmt/ranges.h>

#include <cmath>

namespace switchyard {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr std::string_view tableEndings[] = {".csv", ".tsv"};
constexpr std::string_view imageEndings[] = {".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".tif", ".tiff"};

struct ImageFormat {
    std::string_view magic;
    size_t offset;
    const char *name;
};

constexpr ImageFormat imageFormats[] = {{"\x89PNG", 0, "a PNG"},  {"\xff\xd8\xff", 0, "a JPEG"},
                                        {"GIF8", 0, "a GIF"},     {"WEBP", 8, "a WebP"},
                                        {"II*\0"sv, 0, "a TIFF"}, {"MM\0*"sv, 0, "a TIFF"}};

bool hasAnyEnding(std::string_view name, std::span<const std::string_view> endings)
{
    return std::ranges::any_of(endings, [name](std::string_view ending) { return hasEnding(name, ending); });
}

/// "a PNG", or "" for what is no image.
std::string imageKindOf(const fs::path &path, std::string_view bytes)
{
    for (const ImageFormat &format : imageFormats) {
        if (bytes.substr(std::min(format.offset, bytes.size())).starts_with(format.magic))
            return format.name;
    }
    return hasAnyEnding(path.native(), imageEndings) ? "an" : "";
}

/// As NumPy spells it. It has no bfloat16, and any width of float will do.
std::string numpyType(DType dtype)
{
    if (dtype == DType::String)
        return "str";
    return dtype == DType::Unknown ? "float32" : dtypeName(numpyDType(dtype));
}

std::string saveRemedy(const fs::path &path, const std::string &array, const std::string &note)
{
    const std::string saved = fs::path(path).replace_extension(".npy").string();
    return fmt::format("Save it in Python with `numpy.save({}, {})`{}, and give that file instead.", jsonQuoted(saved),
                       array, note);
}

Error describeTable(const fs::path &path, std::string_view text, const ValueType &wanted)
{
    const std::string_view heading = text.substr(0, text.find('\n'));
    const auto has = [heading](char sign) { return heading.find(sign) != std::string_view::npos; };
    const std::string delimiter = has('\t') ? "\t" : has(';') ? ";" : ",";
    std::string array = fmt::format(R"(numpy.loadtxt({}, "{}", delimiter={}, encoding="utf-8-sig"))",
                                    jsonQuoted(path.native()), numpyType(wanted.dtype), jsonQuoted(delimiter));
    if (wanted.shape.rank() > 0 && std::ranges::count(wanted.shape.dims(), unknownDim) <= 1)
        array += fmt::format(".reshape({})", fmt::join(wanted.shape.dims(), ", "));
    return Error("This is a CSV table, which Switchyard does not read as a feed.",
                 saveRemedy(path, array, ", with skiprows=1 if it has a heading"));
}

/// Python that gives an image's pixels in the layout that a shape suggests.
std::string pixelsOf(const std::string &file, const ValueType &wanted)
{
    const auto pixels = [&](bool isGrey, int64_t height, int64_t width) {
        return fmt::format(R"(numpy.asarray(PIL.Image.open({}).convert("{}"){}, "{}"))", file, isGrey ? "L" : "RGB",
                           height > 0 && width > 0 ? fmt::format(".resize(({}, {}))", width, height) : "",
                           numpyType(wanted.dtype));
    };
    const Dims &dims = wanted.shape.dims();
    if (dims.size() == 2 && dims[0] > 1)
        return pixels(true, dims[0], dims[1]);
    if (dims.size() == 1 || dims.size() == 2) {
        const int64_t side = std::llround(std::sqrt(std::max<int64_t>(dims.back(), 0)));
        return pixels(true, side, side) + (dims.size() == 2 ? ".reshape(1, -1)" : ".ravel()");
    }
    if (dims.size() != 3 && dims.size() != 4)
        return pixels(false, unknownDim, unknownDim);
    const auto isChannels = [](int64_t dim) { return dim == 1 || dim == 3; };
    const std::span last = std::span(dims.data(), dims.size()).last(3);
    const std::string batch = dims.size() == 4 ? "[None]" : "";
    if (isChannels(last[2]) || (last[2] == unknownDim && !isChannels(last[0])))
        return pixels(last[2] == 1, last[0], last[1]) + (last[2] == 1 ? "[..., None]" : "") + batch;
    return pixels(last[0] != 3, last[1], last[2]) + (last[0] == 3 ? ".transpose(2, 0, 1)" : "[None]") + batch;
}

Error describeImage(const fs::path &path, const std::string &kind, const ValueType &wanted)
{
    const std::string cause = "This is " + kind + " image, which Switchyard does not read as a feed.";
    const std::string file = jsonQuoted(path.native());
    if (wanted.dtype != DType::String)
        return Error(cause, saveRemedy(path, pixelsOf(file, wanted), ", scaled as the model was trained"));
    const std::string bytes = fmt::format(R"(open({}, "rb").read())", file);
    return Error(cause, saveRemedy(path, wanted.shape.rank() == 1 ? "[" + bytes + "]" : bytes, ""));
}

} // namespace

bool hasTableOrImageEnding(std::string_view name)
{
    return hasAnyEnding(name, tableEndings) || hasAnyEnding(name, imageEndings);
}

std::optional<Error> describeForeignFeed(const fs::path &path, std::string_view bytes, const ValueType &wanted)
{
    constexpr size_t sniffedBytes = 1 << 12;
    const FileContent start = decodeContent(FileBytes::holding(std::string(bytes.substr(0, sniffedBytes))));
    if (start.encoding == Encoding::Json || isLfsPointer(bytes))
        return std::nullopt;
    if (const std::string kind = imageKindOf(path, bytes); !kind.empty())
        return describeImage(path, kind, wanted);
    const bool isRowsOfNumbers = start.bytes.find_first_not_of("0123456789.eE+-,;\t \r\n") == std::string_view::npos
                                 && start.bytes.find_first_of(",;\t") != std::string_view::npos;
    if (isRowsOfNumbers || hasAnyEnding(path.native(), tableEndings))
        return describeTable(path, start.bytes, wanted);
    return std::nullopt;
}

} // namespace switchyard
