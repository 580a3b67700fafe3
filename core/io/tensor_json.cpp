#include "core/io/tensor_json.h"

#include "core/io/text_file.h"
#include "core/support/text.h"
#include "core/tensor/complex.h"
#include "core/tensor/limits.h"
#include "core/tensor/tensor_text.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>

namespace switchyard {
namespace {

using Json = nlohmann::json;
using Elements = std::vector<const Json *>;

std::string describe(const Json &element)
{
    if (element.is_string())
        return shortened(jsonQuoted(element.get_ref<const std::string &>()), 40);
    return element.is_structured() ? std::string("a nested ") + element.type_name() : element.dump();
}

/// Reads a number off the front of `text`.
std::optional<double> takeNumber(std::string_view &text)
{
    double value = 0;
    const auto [end, error] = std::from_chars(text.data() + text.starts_with('+'), text.data() + text.size(), value);
    text.remove_prefix(end - text.data());
    return error == std::errc() ? std::optional(value) : std::nullopt;
}

/// A number, or a string that spells NaN or an infinity.
std::optional<double> realOf(const Json &element)
{
    if (!element.is_string())
        return element.is_number() ? std::optional(element.get<double>()) : std::nullopt;
    std::string_view text = element.get_ref<const std::string &>();
    const std::optional<double> value = takeNumber(text);
    return value && text.empty() && !std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::complex<double>> complexOf(const Json &element)
{
    if (const std::optional<double> real = realOf(element))
        return *real;
    std::string_view text = element.is_string() ? element.get_ref<const std::string &>() : std::string_view("");
    const std::optional<double> real = takeNumber(text);
    const std::optional<double> imaginary = takeNumber(text);
    if (!real || !imaginary || text != "j")
        return std::nullopt;
    return std::complex(*real, *imaginary);
}

bool storeWholeNumber(Tensor &tensor, int64_t index, const Json &element)
{
    if (element.is_number_unsigned())
        return storeInteger(tensor, index, element.get<uint64_t>(), false);
    constexpr double largestExact = 1LL << 53;
    const double real = element.is_number_float() ? element.get<double>() : 0;
    if (!element.is_number() || real != std::trunc(real) || std::abs(real) > largestExact)
        return false;
    return storeInteger(tensor, index, element.get<int64_t>(), element.get<int64_t>() < 0);
}

bool storeElement(Tensor &tensor, int64_t index, const Json &element)
{
    const DType dtype = tensor.dtype();
    if (dtype == DType::Bool) {
        const bool isSet = element == true || element == 1;
        tensor.mutableValues<bool>()[index] = isSet;
        return isSet || element == false || element == 0;
    }
    if (dtype == DType::String) {
        if (element.is_string())
            tensor.mutableValues<std::string>()[index] = element.get<std::string>();
        return element.is_string();
    }
    if (isFloat(dtype)) {
        const std::optional<double> value = realOf(element);
        return value && storeFloat(tensor, index, *value);
    }
    if (!isComplex(dtype))
        return isInteger(dtype) && storeWholeNumber(tensor, index, element);
    const std::optional<std::complex<double>> value = complexOf(element);
    if (value && dtype == DType::Complex64)
        tensor.mutableValues<std::complex<float>>()[index] = *value;
    else if (value)
        tensor.mutableValues<std::complex<double>>()[index] = *value;
    return value.has_value();
}

/// The elements of a nested list in row-major order, found one level at a time.
Elements flatten(const Json &json, Dims &dims)
{
    Elements level = {&json};
    while (!level.empty() && level.front()->is_array()) {
        if (std::ssize(dims) == highestRank)
            throw Error("The lists are nested too deeply to be a tensor.");
        dims.push_back(std::ssize(*level.front()));
        Elements next;
        for (const Json *list : level) {
            if (!list->is_array() || std::ssize(*list) != dims.back())
                throw Error("The nested lists differ in length.", "Give each row the same number of elements.");
            for (const Json &item : *list)
                next.push_back(&item);
        }
        level = std::move(next);
    }
    return level;
}

DType naturalDType(const Elements &elements)
{
    if (elements.empty())
        return DType::Float32;
    if (elements.front()->is_boolean())
        return DType::Bool;
    if (elements.front()->is_string() && !realOf(*elements.front()))
        return DType::String;
    DType dtype = DType::Int32;
    for (const Json *element : elements) {
        if (!element->is_number_integer())
            return DType::Float32;
        if (element->get<int64_t>() != element->get<int32_t>())
            dtype = DType::Int64;
    }
    return dtype;
}

Tensor tensorOfElements(const Elements &elements, Dims dims, const ValueType &type)
{
    Tensor tensor = Tensor::uninitialized(type.dtype, std::move(dims));
    for (int64_t index = 0; index < tensor.size(); ++index) {
        if (!storeElement(tensor, index, *elements[index]))
            failToFit(describe(*elements[index]), type);
    }
    return tensor;
}

Tensor tensorFromObject(const Json &json)
{
    const auto name = json.find("dtype");
    const auto shape = json.find("shape");
    const auto data = json.find("data");
    if (name == json.end() || !name->is_string() || shape == json.end() || !shape->is_array() || data == json.end())
        throw Error("An object is a tensor only if it has \"dtype\", \"shape\" and \"data\".",
                    R"(Write it like {"dtype": "float32", "shape": [2], "data": [1, 2]}.)");
    const std::optional<DType> dtype = dtypeFromName(name->get<std::string>());
    if (!dtype)
        throw Error(fmt::format("There is no dtype {}.", describe(*name)), "Use NumPy's names, such as float32.");
    Dims dims;
    for (const Json &dim : *shape) {
        if (!dim.is_number_integer() || dim.get<int64_t>() < 0)
            throw Error(fmt::format("{} is not the size of a dimension.", describe(dim)));
        dims.push_back(dim.get<int64_t>());
    }
    Dims nesting;
    const Elements elements = flatten(*data, nesting);
    if (std::ssize(elements) != elementCount(dims))
        throw Error(fmt::format("The shape {} needs {}, but \"data\" has {}.", toString(dims),
                                counted(elementCount(dims), "element"), elements.size()));
    return tensorOfElements(elements, dims, {*dtype});
}

std::string elementJson(const Tensor &tensor, int64_t index)
{
    const DType dtype = tensor.dtype();
    if (dtype == DType::String)
        return jsonQuoted(tensor.values<std::string>()[index]);
    if (dtype == DType::Bool || isInteger(dtype))
        return elementText(tensor, index);
    if (!isFloat(dtype))
        return jsonQuoted(elementText(tensor, index));
    const double value = tensor.toDouble(index);
    if (!std::isfinite(value))
        return std::isnan(value) ? "\"nan\"" : value > 0 ? "\"inf\"" : "\"-inf\"";
    // A 16-bit float is spelled as a float32, since readers without its dtype take it as one.
    const std::string text =
        dtype == DType::Float64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

} // namespace

Tensor parseTensorText(std::string_view text, const ValueType &wanted)
{
    if (wanted.dtype != DType::String && (text == "True" || text == "False"))
        return tensorFromJson(Json(text == "True"), wanted);
    const Json json = Json::parse(text, nullptr, false);
    if (json.is_discarded() && text.find_first_of("[{") == 0 && wanted.dtype != DType::String)
        throw Error(fmt::format("{} is not valid JSON.", shortened(text, 40)), "Write a list like [1, 2].");
    if (json.is_null())
        throw Error("null is no value.", wanted.dtype == DType::String
                                             ? R"(For the word, write "null" in double quotes.)"
                                             : "Give a value, or leave the input out.");
    const bool isBareText =
        json.is_discarded() || (wanted.dtype == DType::String && !json.is_string() && !json.is_structured());
    return isBareText ? tensorFromJson(Json(text), wanted) : tensorFromJson(json, wanted);
}

std::map<std::string, Json> parseJsonValues(std::string_view bytes)
{
    auto json = parseJsonFile<Json>(bytes);
    if (!json.is_object())
        throw Error("This JSON is not an object.", R"(Give an .npz file, or JSON like {"x": [1, 2]}.)");
    std::map<std::string, Json> values;
    for (const auto &item : json.items()) {
        if (!item.value().is_null())
            values[item.key()] = std::move(item.value());
    }
    return values;
}

Tensor tensorFromJson(const Json &json, const ValueType &wanted)
{
    if (json.is_object())
        return fitTensor(tensorFromObject(json), wanted);
    Dims dims;
    const Elements elements = flatten(json, dims);
    // An empty list cannot spell the dimensions after its 0.
    while (elements.empty() && std::ssize(dims) < wanted.shape.rank())
        dims.push_back(std::max<int64_t>(wanted.shape.dims()[dims.size()], 0));
    const DType dtype = wanted.dtype == DType::Unknown ? naturalDType(elements) : wanted.dtype;
    return fitTensor(tensorOfElements(elements, dims, {dtype, wanted.shape}), wanted);
}

std::string tensorJsonText(const Tensor &tensor)
{
    constexpr size_t bytesPerElement = 8;
    AllocationLimit::check(tensor.size(), bytesPerElement);
    std::string text = fmt::format(R"({{"dtype": "{}", "shape": [{}], "data": [)", dtypeName(tensor.dtype()),
                                   fmt::join(tensor.dims(), ", "));
    for (int64_t index = 0; index < tensor.size(); ++index)
        text.append(index > 0 ? ", " : "").append(elementJson(tensor, index));
    return text + "]}";
}

std::string jsonQuoted(std::string_view text)
{
    return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace switchyard
