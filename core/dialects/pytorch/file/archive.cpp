#include "core/dialects/pytorch/file/archive.h"

#include "core/dialects/pytorch/file/schema.h"
#include "core/support/text.h"
#include "core/tensor/strided.h"

#include <fmt/format.h>

namespace switchyard::pytorch {
namespace {

/// A subgraph takes seven levels. The limit also bounds the reader's recursion.
constexpr int maxJsonDepth = 500;

bool nestsTooDeep(std::string_view json)
{
    int depth = 0;
    bool isInString = false;
    for (size_t i = 0; i < json.size() && depth <= maxJsonDepth; ++i) {
        if (json[i] == '"')
            isInString = !isInString;
        else if (isInString)
            i += json[i] == '\\' ? 1 : 0;
        else
            depth += json[i] == '[' || json[i] == '{' ? 1 : json[i] == ']' || json[i] == '}' ? -1 : 0;
    }
    return depth > maxJsonDepth;
}

[[noreturn]] void failPickled(const std::string &what)
{
    throw Error(what + " is pickled, and Switchyard unpickles nothing, since that can run any code.",
                "Export a model that holds only plain tensors, with PyTorch 2.9 or later.");
}

} // namespace

void failDamaged(const std::string &what)
{
    throw Error("The archive is damaged: " + printable(what) + ".", "Copy, download or export it again.");
}

Archive::Archive(const FileContent &content) : m_file(content.owner)
{
    const std::optional<std::vector<ZipEntry>> entries = listZip(content.bytes);
    if (!entries)
        failDamaged("it is cut short, or its list of entries cannot be read");
    bool isCompiled = false;
    for (const ZipEntry &entry : *entries) {
        const std::string path = entry.name.substr(entry.name.find('/') + 1);
        m_entries.emplace(path, entry);
        isCompiled = isCompiled || path.starts_with("data/aotinductor/");
        if (const std::filesystem::path file(path); file.parent_path() == "models" && file.extension() == ".json")
            m_programNames.insert(file.stem() == "model" ? m_programNames.begin() : m_programNames.end(),
                                  file.stem().string());
    }
    if (m_programNames.empty() && isCompiled)
        throw Error("This archive holds code that AOTInductor compiled, but no graph.",
                    "Save the exported program itself with torch.export.save, and open that.");
    if (m_programNames.empty())
        failDamaged("it has no program in 'models'");
    if (m_entries.contains("byteorder") && bytesOf("byteorder").view.starts_with("big"))
        throw Error("The archive's weights are big-endian.", "Export the model on a little-endian machine.");
    for (const std::string folder : {"weights", "constants"}) {
        const std::string path = fmt::format("data/{0}/{1}_{0}_config.json", folder, m_programNames[0]);
        if (m_entries.contains(path))
            m_catalogues[folder] = std::move(parsed(path).at("config"));
    }
}

Archive::Bytes Archive::bytesOf(const std::string &path) const
{
    const auto found = m_entries.find(path);
    if (found == m_entries.end())
        failDamaged(fmt::format("it has no '{}'", path));
    if (found->second.stored)
        return {*found->second.stored, m_file};
    std::optional<std::string> unpacked = unpack(found->second);
    if (!unpacked)
        failDamaged(fmt::format("'{}' cannot be unpacked", path));
    const auto owner = FileBytes::holding(std::move(*unpacked));
    return {owner->view(), owner};
}

Json Archive::parsed(const std::string &path) const
{
    const Bytes text = bytesOf(path);
    if (nestsTooDeep(text.view))
        throw Error(fmt::format("'{}' is nested more than {} deep.", printable(path), maxJsonDepth),
                    "Export a model whose control flow is less deeply nested.");
    Json json = Json::parse(text.view, nullptr, false);
    if (json.is_discarded())
        failDamaged(fmt::format("'{}' is not JSON", path));
    return json;
}

StoredTensor Archive::tensor(const std::string &name) const
{
    const auto listsIt = [&name](const auto &catalogue) { return catalogue.second.contains(name); };
    const auto catalogue = std::ranges::find_if(m_catalogues, listsIt);
    if (const std::string pickle = "data/weights/" + m_programNames[0] + ".pt";
        catalogue == m_catalogues.end() && m_entries.contains(pickle))
        failPickled(fmt::format("'{}', which holds the weights,", printable(pickle)));
    if (catalogue == m_catalogues.end())
        failDamaged(fmt::format("it has no tensor '{}'", name));
    const Json &payload = catalogue->second.at(name);
    if (payload.value("use_pickle", false))
        failPickled(fmt::format("'{}'", printable(name)));

    const Json &described = payload.at("tensor_meta");
    const TensorMeta meta = tensorMetaOf(described);
    const std::string storage = fmt::format("data/{}/{}", catalogue->first, payload.at("path_name").get<std::string>());
    if (!meta.isDense)
        throw Error(fmt::format("'{}' is a sparse tensor, which Switchyard cannot read.", printable(name)),
                    "Make it dense, and export the model again.");
    const Dims &dims = meta.type.shape.dims();
    const auto isNegative = [](int64_t number) { return number < 0; };
    if (!meta.type.shape.isFullyKnown() || meta.offset < 0 || std::ranges::any_of(meta.strides, isNegative))
        failDamaged(fmt::format("the shape or the strides of '{}' are unfit", name));
    if (elementCount(dims) == 0)
        return {Tensor::zeros(meta.type.dtype, dims), name};

    int64_t span = 1;
    for (size_t axis = 0; axis < dims.size(); ++axis)
        span = math::addDims(span, math::multiplyDims(dims[axis] - 1, meta.strides[axis]));
    const Bytes bytes = bytesOf(storage);
    const size_t width = elementSize(meta.type.dtype);
    if (math::addDims(meta.offset, span) > static_cast<int64_t>(bytes.view.size() / width))
        failDamaged(fmt::format("'{}' is too short for the tensor '{}'", storage, name));
    const std::string_view own = bytes.view.substr(meta.offset * width, span * width);
    if (meta.type.dtype == DType::Bool && own.find_first_not_of(std::string_view("\0\1", 2)) != std::string_view::npos)
        failDamaged(fmt::format("'{}' holds booleans that are neither 0 nor 1", name));
    const Tensor flat = Tensor::borrowing(meta.type.dtype, {span}, own, bytes.owner);
    return {meta.isContiguous ? flat.reshaped(dims) : math::readStrided(flat, dims, {meta.strides}), storage,
            fmt::format("{} {} {}", meta.offset, toString(dims), toString(meta.strides))};
}

} // namespace switchyard::pytorch
