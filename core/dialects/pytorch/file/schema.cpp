#include "core/dialects/pytorch/file/schema.h"

#include "core/support/parse_number.h"
#include "core/support/ranges.h"
#include "core/tensor/axes.h"

#include <fmt/format.h>
#include <re2/re2.h>

namespace switchyard::pytorch {
namespace {

constexpr int stridedLayout = 7;
constexpr size_t maxRank = 64;

Json::const_iterator soleEntryOf(const Json &object)
{
    if (!object.is_object() || object.size() != 1)
        failDamaged("an argument or a size is not of one kind");
    return object.begin();
}

int64_t integerOf(const Json &number)
{
    if (!number.is_number_integer())
        failDamaged("an integer is not one");
    return number.get<int64_t>();
}

double floatOf(const Json &number)
{
    constexpr double infinity = std::numeric_limits<double>::infinity();
    return number == "Infinity"    ? infinity
           : number == "-Infinity" ? -infinity
           : number == "NaN"       ? std::numeric_limits<double>::quiet_NaN()
                                   : number.get<double>();
}

int64_t exampleOf(const Json &size)
{
    const Union given(size);
    if (given.kind == "as_int")
        return integerOf(given.value);
    const auto hint = given.value.find("hint");
    return hint != given.value.end() && hint->contains("as_int") ? integerOf(hint->at("as_int")) : -1;
}

bool areContiguous(const Dims &dims, const Dims &strides)
{
    int64_t expected = 1;
    for (size_t axis = dims.size(); axis-- > 0;) {
        const bool isLast = axis == 0;
        if (dims[axis] != 1 && strides[axis] != expected)
            return false;
        if (!isLast && (dims[axis] < 0 || __builtin_mul_overflow(expected, dims[axis], &expected)))
            return false;
    }
    return true;
}

TensorMeta asPairs(TensorMeta meta)
{
    const auto doubled = [](int64_t count) { return count < 0 ? count : math::multiplyDims(count, 2); };
    meta.isComplex = true;
    meta.type = {meta.type.dtype == DType::Complex64 ? DType::Float32 : DType::Float64,
                 math::joinDims(meta.type.shape.dims(), {2})};
    std::ranges::transform(meta.strides, meta.strides.begin(), doubled);
    meta.strides.push_back(1);
    meta.offset = doubled(meta.offset);
    return meta;
}

/// `kind` is in the singular. Returns false if it is no tensor, number or None.
bool appendItem(std::string_view kind, const Json &value, std::vector<Item> &items)
{
    const DType dtype = kind.ends_with("int") ? DType::Int64 : kind.ends_with("float") ? DType::Float64 : DType::Bool;
    if (kind == "as_none") {
        items.emplace_back();
    } else if (kind == "as_tensor") {
        items.push_back({value.at("name").get<std::string>()});
    } else if (kind == "as_int" || kind == "as_float" || kind == "as_bool") {
        const Tensor number = kind == "as_int"     ? Tensor::scalar(integerOf(value))
                              : kind == "as_float" ? Tensor::scalar(floatOf(value))
                                                   : Tensor::scalar(value.get<bool>());
        items.push_back({.number = number, .numberDType = dtype});
    } else if (kind == "as_complex") {
        items.push_back({.number = Tensor::of({2}, std::vector{floatOf(value.at("real")), floatOf(value.at("imag"))}),
                         .numberDType = DType::Float64});
    } else if (kind.starts_with("as_sym_") || kind == "as_optional_tensor") {
        const Union inner(value);
        if (inner.kind != "as_name")
            return appendItem(inner.kind, inner.value, items);
        items.push_back({.name = inner.value.get<std::string>(), .numberDType = dtype});
    } else {
        return false;
    }
    return true;
}

} // namespace

Union::Union(const Json &object) : kind(soleEntryOf(object).key()), value(*object.begin()) {}

DType dtypeOfScalarType(const Json &number)
{
    using enum DType;
    static const std::map<int64_t, DType> dtypes = {
        {1, UInt8},           {2, Int8},          {3, Int16},       {4, Int32},
        {5, Int64},           {6, Float16},       {7, Float32},     {8, Float64},
        {10, Complex64},      {11, Complex128},   {12, Bool},       {13, BFloat16},
        {28, UInt16},         {29, Float8E4M3FN}, {30, Float8E5M2}, {31, Float8E4M3FNUZ},
        {32, Float8E5M2FNUZ}, {33, Float8E8M0},   {34, UInt32},     {35, UInt64}};
    const auto found = dtypes.find(integerOf(number));
    if (found == dtypes.end())
        throw Error(fmt::format("The program uses the dtype number {}, which Switchyard lacks.", integerOf(number)),
                    "Export the model with another dtype.");
    return found->second;
}

TensorMeta tensorMetaOf(const Json &meta)
{
    const Json::array_t &sizes = itemsOf(meta.at("sizes"));
    if (sizes.size() > maxRank)
        failDamaged("a tensor has too many axes");
    Dims dims;
    Dims example;
    for (const Json &size : sizes) {
        example.push_back(exampleOf(size));
        dims.push_back(size.contains("as_int") ? example.back() : unknownDim);
    }
    TensorMeta result = {{dtypeOfScalarType(meta.at("dtype")), dims}, meta.at("layout") == stridedLayout};
    result.device = meta.contains("device") ? meta.at("device").dump() : "";
    for (const Json &stride : itemsOf(meta.at("strides")))
        result.strides.push_back(exampleOf(stride));
    result.strides.resize(dims.size(), -1);
    result.offset = exampleOf(meta.at("storage_offset"));
    result.isContiguous = areContiguous(example, result.strides);
    return isComplex(result.type.dtype) ? asPairs(std::move(result)) : result;
}

std::string LinearSize::text() const
{
    return (factor == 1 ? symbol : fmt::format("{}*{}", factor, symbol))
           + (offset == 0 ? "" : fmt::format(" {} {}", offset < 0 ? '-' : '+', std::abs(offset)));
}

std::optional<int64_t> LinearSize::solve(int64_t size) const
{
    int64_t product = 0;
    const bool isWhole = !__builtin_sub_overflow(size, offset, &product) && product % factor == 0;
    return isWhole ? std::optional(product / factor) : std::nullopt;
}

std::optional<LinearSize> linearSizeOf(const Json &size)
{
    static const RE2 pattern(R"((?:Add\()?(?:Mul\(Integer\(([1-9]\d{0,8})\), )?Symbol\('(\w+)'[^()]*\)\)?)"
                             R"((?:, Integer\((-?\d{1,9})\)\))?)");
    std::string factor;
    std::string symbol;
    std::string offset;
    if (!size.contains("as_expr")
        || !RE2::FullMatch(size.at("as_expr").at("expr_str").get<std::string>(), pattern, &factor, &symbol, &offset))
        return std::nullopt;
    return LinearSize{symbol, parseNumber<int64_t>(factor).value_or(1), parseNumber<int64_t>(offset).value_or(0)};
}

std::optional<Attribute> literalOf(const Union &argument)
{
    if (argument.kind == "as_string")
        return argument.value.get<std::string>();
    if (argument.kind == "as_strings")
        return argument.value.get<std::vector<std::string>>();
    if (argument.kind == "as_scalar_type")
        return dtypeOfScalarType(argument.value);
    const std::optional<std::vector<Item>> items = flatten(argument);
    if (!items || !std::ranges::all_of(*items, [](const Item &item) { return bool(item.number); }))
        return std::nullopt;
    if (!argument.value.is_array()) {
        const Tensor &number = items->at(0).number;
        return isFloat(number.dtype())         ? Attribute(number)
               : number.dtype() == DType::Bool ? Attribute(number.toInt() != 0)
                                               : Attribute(number.toInt());
    }
    if (!items->empty() && isFloat(items->front().numberDType))
        return Tensor::of({std::ssize(*items)},
                          transformed(*items, [](const Item &item) { return item.number.toDouble(); }));
    return transformed(*items, [](const Item &item) { return item.number.toInt(); });
}

std::optional<std::vector<Item>> flatten(const Union &argument)
{
    std::vector<Item> items;
    if (!argument.value.is_array())
        return appendItem(argument.kind, argument.value, items) ? std::optional(items) : std::nullopt;
    for (const Json &item : argument.value) {
        if (!appendItem(std::string_view(argument.kind).substr(0, argument.kind.size() - 1), item, items))
            return std::nullopt;
    }
    return items;
}

Item itemOf(const Json &argument)
{
    const std::optional<std::vector<Item>> items = flatten(Union(argument));
    return items && items->size() == 1 ? items->front() : Item();
}

} // namespace switchyard::pytorch
