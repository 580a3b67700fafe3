#include "core/io/npy.h"

#include "core/io/zip_archive.h"
#include "core/support/text.h"
#include "core/support/utf8.h"
#include "core/tensor/cast.h"
#include "core/tensor/rearrange.h"

#include <fmt/format.h>

#include <charconv>
#include <cstring>
#include <unordered_set>

namespace switchyard {
namespace {

constexpr std::string_view npyMagic = "\x93NUMPY";

constexpr std::pair<std::string_view, DType> numpyCodes[] = {
    {"b1", DType::Bool},      {"i1", DType::Int8},       {"i2", DType::Int16},   {"i4", DType::Int32},
    {"i8", DType::Int64},     {"u1", DType::UInt8},      {"u2", DType::UInt16},  {"u4", DType::UInt32},
    {"u8", DType::UInt64},    {"f2", DType::Float16},    {"f4", DType::Float32}, {"f8", DType::Float64},
    {"c8", DType::Complex64}, {"c16", DType::Complex128}};

[[noreturn]] void failDamaged(std::string_view what)
{
    throw Error(fmt::format("This NumPy file is damaged: {}.", what), "Save it again with numpy.save or numpy.savez.");
}

/// The header is a Python dictionary. Gives the text after a key and its colon.
std::string_view headerValue(std::string_view header, std::string_view key)
{
    const size_t start = header.find_first_not_of(": ", header.find(':', header.find(key)));
    if (start == std::string_view::npos)
        failDamaged(fmt::format("its header has no {}", key));
    return header.substr(start);
}

int64_t numberIn(std::string_view text)
{
    int64_t number = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc() || number < 0)
        failDamaged("its header has a size that is no number");
    return number;
}

Dims shapeIn(std::string_view header)
{
    std::string_view tuple = headerValue(header, "shape");
    tuple = tuple.substr(0, tuple.find(')'));
    Dims dims;
    for (size_t at = tuple.find_first_not_of("(, "); at != std::string_view::npos;
         at = tuple.find_first_not_of(", ", tuple.find(',', at)))
        dims.push_back(numberIn(tuple.substr(at)));
    return dims;
}

std::string withBytesSwapped(std::string_view bytes, size_t width)
{
    std::string swapped(bytes);
    for (size_t at = 0; at + width <= swapped.size(); at += width)
        std::reverse(swapped.begin() + at, swapped.begin() + at + width);
    return swapped;
}

std::string utf8Of(std::string_view utf32)
{
    std::string text;
    for (size_t at = 0; at < utf32.size(); at += sizeof(char32_t)) {
        char32_t code = 0;
        std::memcpy(&code, utf32.data() + at, sizeof code);
        appendUtf8(text, code);
    }
    return text;
}

/// Each is padded with zeros to one width.
Tensor parseStrings(std::string_view code, Dims dims, std::string_view data)
{
    const bool isUnicode = code[0] == 'U';
    const int64_t width = elementCount({numberIn(code.substr(1)), isUnicode ? 4 : 1});
    if (width == 0 || elementCount({elementCount(dims), width}) != std::ssize(data))
        failDamaged("its length does not fit its shape");
    Tensor tensor = Tensor::uninitialized(DType::String, std::move(dims));
    for (std::string &text : tensor.mutableValues<std::string>()) {
        text = isUnicode ? utf8Of(data.substr(0, width)) : std::string(data.substr(0, width));
        text.erase(text.find_last_not_of('\0') + 1);
        data.remove_prefix(width);
    }
    return tensor;
}

Tensor parseElements(std::string_view descriptor, Dims dims, std::string_view data)
{
    const std::string_view code = descriptor.substr(std::min<size_t>(1, descriptor.size()));
    const bool isBigEndian = descriptor.starts_with('>');
    if (code.starts_with('S'))
        return parseStrings(code, std::move(dims), data);
    if (code.starts_with('U'))
        return parseStrings(code, std::move(dims), isBigEndian ? std::string_view(withBytesSwapped(data, 4)) : data);
    for (const auto &[name, dtype] : numpyCodes) {
        if (name != code)
            continue;
        const size_t width = elementSize(dtype) / (isComplex(dtype) ? 2 : 1);
        return Tensor::fromBytes(dtype, std::move(dims),
                                 isBigEndian ? std::string_view(withBytesSwapped(data, width)) : data);
    }
    throw Error(code == "O" ? "The array holds pickled Python objects."
                            : fmt::format("The NumPy dtype {} is not supported.", shortened(descriptor, 20)),
                "Save it as numbers, booleans or, with astype(str), strings.");
}

/// The descriptor and the bytes of the elements.
std::pair<std::string, std::string> storedForm(const Tensor &tensor)
{
    if (tensor.dtype() == DType::String) {
        size_t width = 1;
        for (const std::string &text : tensor.values<std::string>())
            width = std::max(width, text.size());
        AllocationLimit::check(tensor.size(), width);
        std::string data;
        for (const std::string &text : tensor.values<std::string>())
            data.append(text).append(width - text.size(), '\0');
        return {"|S" + std::to_string(width), std::move(data)};
    }
    const Tensor stored = math::cast(tensor, numpyDType(tensor.dtype()));
    for (const auto &[name, dtype] : numpyCodes) {
        if (dtype == stored.dtype())
            return {(elementSize(dtype) == 1 ? "|" : "<") + std::string(name), std::string(stored.bytes())};
    }
    throw Error(fmt::format("NumPy cannot hold a {} value.", dtypeName(tensor.dtype())), "Write JSON instead.");
}

} // namespace

DType numpyDType(DType dtype)
{
    if (!isNarrow(dtype) && dtype != DType::BFloat16)
        return dtype;
    return isFloat(dtype) ? DType::Float32 : isUnsigned(dtype) ? DType::UInt8 : DType::Int8;
}

bool isNpy(std::string_view bytes)
{
    return bytes.starts_with(npyMagic);
}

bool isNpz(std::string_view bytes)
{
    return bytes.starts_with("PK");
}

Tensor parseNpy(std::string_view bytes)
{
    constexpr size_t lengthAt = 8;
    if (!isNpy(bytes) || bytes.size() < lengthAt + sizeof(uint32_t))
        failDamaged("it does not begin as an array does");
    const size_t lengthSize = bytes[npyMagic.size()] == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    uint32_t length = 0;
    std::memcpy(&length, bytes.data() + lengthAt, lengthSize);
    bytes.remove_prefix(lengthAt + lengthSize);
    if (length > bytes.size())
        failDamaged("it ends inside its header");
    const std::string_view header = bytes.substr(0, length);
    const std::string_view quoted = headerValue(header, "descr");
    const std::string_view descriptor = quoted.substr(1, quoted.find(quoted[0], 1) - 1);
    Dims dims = shapeIn(header);
    if (!headerValue(header, "fortran_order").starts_with("True"))
        return parseElements(descriptor, std::move(dims), bytes.substr(length));
    Dims axes = math::axisRange(0, std::ssize(dims));
    std::ranges::reverse(dims);
    std::ranges::reverse(axes);
    return math::transpose(parseElements(descriptor, std::move(dims), bytes.substr(length)), axes);
}

NamedTensors parseNpz(std::string_view bytes)
{
    if (!isNpz(bytes))
        failDamaged("it does not begin as a zip archive does");
    const std::optional<std::vector<ZipEntry>> entries = listZip(bytes);
    if (!entries)
        failDamaged("it is not a whole zip archive");
    NamedTensors tensors;
    int64_t unpacked = 0;
    for (const ZipEntry &entry : *entries) {
        std::string_view name = entry.name;
        if (name.ends_with(".npy"))
            name.remove_suffix(4);
        try {
            const std::optional<std::string> array = unpack(entry);
            if (!array)
                failDamaged("an array cannot be unpacked");
            AllocationLimit::check(unpacked += std::ssize(*array), 1);
            tensors.emplace_back(name, parseNpy(*array));
        } catch (const Error &error) {
            throw Error(fmt::format("In '{}': {}", name, error.diagnostic().cause), error.diagnostic().remedy);
        }
    }
    return tensors;
}

std::string npyBytes(const Tensor &tensor)
{
    constexpr size_t alignment = 64;
    const auto [descriptor, data] = storedForm(tensor);
    std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': (", descriptor);
    for (const int64_t dim : tensor.dims())
        header += fmt::format("{}, ", dim);
    header += "), }";
    std::string bytes = std::string(npyMagic) + '\1' + '\0';
    header.append(alignment - 1 - (bytes.size() + sizeof(uint16_t) + header.size()) % alignment, ' ') += '\n';
    bytes += {static_cast<char>(header.size() & 0xFF), static_cast<char>(header.size() >> 8)};
    return bytes.append(header).append(data);
}

std::string npzBytes(const NamedTensors &tensors)
{
    std::vector<std::pair<std::string, std::string>> files;
    std::unordered_set<std::string_view> names;
    for (const auto &[name, tensor] : tensors) {
        if (names.insert(name).second)
            files.emplace_back(name + ".npy", npyBytes(tensor));
    }
    return zipBytes(files);
}

} // namespace switchyard
