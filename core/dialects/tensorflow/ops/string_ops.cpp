#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/support/text.h"
#include "core/tensor/limits.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>
#include <unicode/utf8.h>

#include <cstdio>

namespace switchyard::tensorflow_ops {
namespace {

using Strings = std::vector<std::string>;

/// Applies `function` to each string of input 0.
template <class Function>
Tensor mapStrings(const KernelCall &call, Function function)
{
    using Result = std::invoke_result_t<Function, const std::string &>;
    Tensor result = Tensor::uninitialized(dtypeOf<Result>, call.input(0).dims());
    std::ranges::transform(call.input(0).values<std::string>(), result.mutableValues<Result>().begin(), function);
    return result;
}

std::string stringInput(const KernelCall &call, int index)
{
    return scalarInput(call, index).values<std::string>()[0];
}

std::string joinedWith(std::span<const std::string> parts, const std::string &separator)
{
    std::string text;
    for (size_t i = 0; i < parts.size(); ++i) {
        countTensorText(separator.size() + parts[i].size());
        text.append(i == 0 ? "" : separator).append(parts[i]);
    }
    return text;
}

/// Each input is a scalar, or has the shape of the others.
Tensor evaluateStringJoin(KernelCall &call)
{
    const Tensor separator = Tensor::scalar(call.attribute<std::string>("separator"));
    Tensor result = call.input(0);
    for (int index = 1; index < call.inputCount(); ++index) {
        if (result.rank() > 0 && call.input(index).rank() > 0)
            sameDims(result.dims(), call.input(index).dims());
        result = result + separator + call.input(index);
    }
    return result;
}

/// The axis that is named first varies fastest.
Tensor evaluateReduceJoin(KernelCall &call)
{
    const Tensor &x = call.input(0);
    const Dims axes = call.input(1).toInts();
    const Dims order = joinDims(reducedDims(axisRange(0, x.rank()), axes, false), Dims(axes.rbegin(), axes.rend()));
    const Tensor rows = transpose(x, order);
    Tensor result = Tensor::zeros(DType::String, reducedDims(x.dims(), axes, call.attribute<bool>("keep_dims")));
    for (int64_t row = 0; row < result.size(); ++row) {
        const int64_t length = x.size() / result.size();
        result.mutableValues<std::string>()[row] = joinedWith(rows.values<std::string>().subspan(row * length, length),
                                                              call.attribute<std::string>("separator"));
    }
    return result;
}

/// The pieces of each string, as a sparse [strings, most pieces] tensor.
void setPieces(KernelCall &call, const std::function<Strings(const std::string &)> &piecesOf)
{
    requireRank(call.input(0).dims(), 1, "The input");
    Dims coordinates;
    Strings values;
    Dims dims = {0, 0};
    for (const std::string &text : call.input(0).values<std::string>()) {
        for (int64_t column = 0; std::string & piece : piecesOf(text)) {
            coordinates.insert(coordinates.end(), {dims[0], column++});
            values.push_back(std::move(piece));
            dims[1] = std::max(dims[1], column);
        }
        ++dims[0];
    }
    setOutputs(call, {Tensor::ofInts(DType::Int64, {std::ssize(values), 2}, coordinates),
                      Tensor::of({std::ssize(values)}, values), intVector(DType::Int64, dims)});
}

/// Any byte of the delimiter splits. With none, each byte is a piece.
void evaluateStringSplit(KernelCall &call)
{
    const std::string delimiters = stringInput(call, 1);
    const bool skipEmpty = call.attribute<bool>("skip_empty");
    setPieces(call, [&](const std::string &text) {
        if (text.empty())
            return Strings();
        Strings pieces = absl::StrSplit(text, absl::ByAnyChar(delimiters));
        if (skipEmpty)
            std::erase(pieces, "");
        return pieces;
    });
}

/// As Python's split: with no separator, runs of white space split.
void evaluateStringSplitV2(KernelCall &call)
{
    const std::string separator = stringInput(call, 1);
    const auto maxSplits = call.attribute<int64_t>("maxsplit");
    setPieces(call, [&](std::string_view text) {
        if (maxSplits == 0)
            return Strings{std::string(text)};
        constexpr std::string_view space = " \t\n\v\f\r";
        for (Strings pieces;;) {
            if (separator.empty())
                text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
            const bool isRest = maxSplits > 0 && std::ssize(pieces) == maxSplits;
            const size_t end = isRest              ? text.npos
                               : separator.empty() ? text.find_first_of(space)
                                                   : text.find(separator);
            if (!separator.empty() || !text.empty() || isRest)
                pieces.emplace_back(text.substr(0, end));
            // Unlike Python, TensorFlow adds an empty rest if the last split allowed comes at the very end.
            if (end == text.npos && separator.empty() && maxSplits > 0 && std::ssize(pieces) == maxSplits)
                pieces.emplace_back();
            if (end == text.npos)
                return pieces;
            text.remove_prefix(end + separator.size());
        }
    });
}

void appendNGrams(const KernelCall &call, std::span<const std::string> words, int64_t width, int64_t padding,
                  Strings &grams)
{
    AllocationLimit::check(padding, 2 * sizeof(std::string));
    Strings padded(padding, call.attribute<std::string>("left_pad"));
    padded.insert(padded.end(), words.begin(), words.end());
    padded.resize(padded.size() + padding, call.attribute<std::string>("right_pad"));
    for (int64_t start = 0; start <= std::ssize(padded) - width; ++start)
        grams.push_back(joinedWith(std::span(padded).subspan(start, width), call.attribute<std::string>("separator")));
}

void evaluateNGrams(KernelCall &call)
{
    const auto data = call.input(0).values<std::string>();
    const Dims splits = vectorOf(call, 1);
    if (!splits.empty() && (splits[0] != 0 || !std::ranges::is_sorted(splits) || splits.back() != std::ssize(data)))
        fail("The splits must rise from 0 to the number of strings, {}.", data.size());
    const auto maxPadding = call.attribute<int64_t>("pad_width");
    Strings grams;
    Dims gramSplits(splits.size(), 0);
    for (size_t row = 1; row < splits.size() && !data.empty(); ++row) {
        const auto words = data.subspan(splits[row - 1], splits[row] - splits[row - 1]);
        for (const int64_t width : call.attribute<Ints>("ngram_widths")) {
            if (width < 1)
                fail("The width of an n-gram must be positive, but is {}.", width);
            appendNGrams(call, words, width, maxPadding < 0 ? width - 1 : std::min(maxPadding, width - 1), grams);
        }
        if (std::ssize(grams) == gramSplits[row - 1] && !words.empty()
            && call.attribute<bool>("preserve_short_sequences")) {
            const int64_t padding = std::clamp<int64_t>(maxPadding, 0, INT32_MAX);
            appendNGrams(call, words, std::ssize(words) + 2 * padding, padding, grams);
        }
        gramSplits[row] = std::ssize(grams);
    }
    setOutputs(call, {Tensor::of({std::ssize(grams)}, grams), intVector(call.input(1).dtype(), gramSplits)});
}

/// Where each unit of a string starts, and then where the last ends. A unit is a byte or a UTF-8 character.
Dims unitStarts(const KernelCall &call, std::string_view text)
{
    const bool characters = call.attribute<std::string>("unit") == "UTF8_CHAR";
    Dims starts;
    for (int64_t at = 0; at <= std::ssize(text); ++at) {
        if (!characters || at == std::ssize(text) || !U8_IS_TRAIL(text[at]))
            starts.push_back(at);
    }
    return starts;
}

Tensor evaluateSubstr(KernelCall &call)
{
    const Dims dims = broadcastDims(call.input(0).dims(), sameDims(call.input(1).dims(), call.input(2).dims()));
    const Tensor texts = broadcastTo(call.input(0), dims);
    const Dims places = broadcastTo(call.input(1), dims).toInts();
    const Dims lengths = broadcastTo(call.input(2), dims).toInts();
    Tensor result = Tensor::zeros(DType::String, dims);
    for (int64_t i = 0; i < result.size(); ++i) {
        const std::string &text = texts.values<std::string>()[i];
        const Dims starts = unitStarts(call, text);
        const int64_t count = std::ssize(starts) - 1;
        if (places[i] < -count || places[i] > count)
            fail("The position {} lies outside a string of length {}.", places[i], count);
        const int64_t first = places[i] < 0 ? places[i] + count : places[i];
        // A negative length takes the rest of the bytes, but no characters.
        const bool takesRest = lengths[i] < 0 && call.attribute<std::string>("unit") == "BYTE";
        if (lengths[i] < 0 && places[i] < 0 && !takesRest)
            fail("The position and the length cannot both be negative when they count characters.");
        const int64_t end = takesRest ? count : first + std::clamp<int64_t>(lengths[i], 0, count - first);
        result.mutableValues<std::string>()[i] = text.substr(starts[first], starts[end] - starts[first]);
    }
    return result;
}

template <bool upper>
Tensor evaluateChangeCase(KernelCall &call)
{
    const bool unicode = !call.attribute<std::string>("encoding").empty();
    return mapStrings(call, [unicode](const std::string &text) {
        if (unicode && !std::ranges::all_of(text, absl::ascii_isascii))
            failUnable("Changing the case of letters beyond ASCII is not supported.");
        return upper ? absl::AsciiStrToUpper(text) : absl::AsciiStrToLower(text);
    });
}

/// The pattern is an attribute of the Static forms, and an input of the others.
std::string regexArgument(const KernelCall &call, int index, std::string_view name)
{
    return call.hasInput(index) ? stringInput(call, index) : call.attribute<std::string>(name);
}

void requireValid(const RE2 &pattern)
{
    if (!pattern.ok())
        fail("The pattern '{}' is not valid: {}.", printable(pattern.pattern()), printable(pattern.error()));
}

Tensor evaluateRegexMatch(KernelCall &call)
{
    const RE2 pattern(regexArgument(call, 1, "pattern"), RE2::Quiet);
    requireValid(pattern);
    return mapStrings(call, [&](const std::string &text) { return RE2::FullMatch(text, pattern); });
}

Tensor evaluateRegexReplace(KernelCall &call)
{
    const RE2 pattern(regexArgument(call, 1, "pattern"), RE2::Quiet);
    requireValid(pattern);
    const std::string rewrite = regexArgument(call, 2, "rewrite");
    return mapStrings(call, [&](std::string text) {
        if (call.attribute<bool>("replace_global"))
            RE2::GlobalReplace(&text, pattern, rewrite);
        else
            RE2::Replace(&text, pattern, rewrite);
        return text;
    });
}

Tensor evaluateToNumber(KernelCall &call)
{
    const auto dtype = call.attribute<DType>("out_type");
    const Tensor numbers =
        parseNumbers(call.input(0).values<std::string>(), dtype, [](size_t, const std::string &shown) {
            return Error(fmt::format("'{}' is not a number of the type wanted.", shown));
        });
    if (!numbers)
        failUnsupported(dtype);
    return numbers.reshaped(call.input(0).dims());
}

/// The attributes spell a format of printf.
std::string numberFormat(const KernelCall &call)
{
    constexpr int64_t widest = 1000;
    const auto &flag = call.attribute<std::string>("fill");
    const auto width = call.attribute<int64_t>("width");
    const auto precision = call.attribute<int64_t>("precision");
    if (flag.size() > 1 || flag.find_first_not_of(" +-0#") != flag.npos || width > widest || precision > widest)
        failUnable("The fill, the width or the precision is not supported.");
    const std::string start = "%" + flag + (width > 0 ? std::to_string(width) : "");
    const DType dtype = call.input(0).dtype();
    if (!isFloat(dtype) && (precision >= 0 || call.attribute<bool>("shortest") || call.attribute<bool>("scientific")))
        fail("Only a float has a precision or a notation.");
    if (!isFloat(dtype))
        return start + (isUnsigned(dtype) ? "llu" : "lld");
    return start + (precision >= 0 ? "." + std::to_string(precision) : "")
           + (call.attribute<bool>("shortest")     ? "g"
              : call.attribute<bool>("scientific") ? "e"
                                                   : "f");
}

Tensor evaluateAsString(KernelCall &call)
{
    const Tensor &x = call.input(0);
    if (x.dtype() == DType::Bool)
        return choose(x, Tensor::scalar<std::string>("true"), Tensor::scalar<std::string>("false"));
    if (x.dtype() == DType::String) {
        const auto width = static_cast<size_t>(std::max<int64_t>(call.attribute<int64_t>("width"), 0));
        const bool alignsLeft = call.attribute<std::string>("fill") == "-";
        return mapStrings(call, [&](const std::string &text) {
            countTensorText(width);
            const std::string padding(width - std::min(width, text.size()), ' ');
            return alignsLeft ? text + padding : padding + text;
        });
    }
    const std::string format = numberFormat(call);
    const Dims integers = isFloat(x.dtype()) ? Dims() : x.toInts();
    Tensor result = Tensor::zeros(DType::String, x.dims());
    for (int64_t i = 0; i < x.size(); ++i) {
        std::array<char, 2048> text;
        if (isFloat(x.dtype()))
            std::snprintf(text.data(), text.size(), format.c_str(), x.toDouble(i));
        else
            std::snprintf(text.data(), text.size(), format.c_str(), static_cast<long long>(integers[i]));
        result.mutableValues<std::string>()[i] = text.data();
    }
    return result;
}

std::string printedElement(const Tensor &x, int64_t index)
{
    if (x.dtype() == DType::String)
        return '"' + absl::Utf8SafeCEscape(x.values<std::string>()[index]) + '"';
    if (x.dtype() == DType::Bool)
        return x.values<bool>()[index] ? "1" : "0";
    if (!isFloat(x.dtype()))
        return elementText(x, index);
    // TensorFlow prints few digits if those give the number back, and else all of them.
    const double value = x.toDouble(index);
    const bool isDouble = x.dtype() == DType::Float64;
    const std::string brief = fmt::format("{:.{}g}", value, isDouble ? 15 : 6);
    double wide = 0;
    float narrow = 0;
    const bool isExact = isDouble ? absl::SimpleAtod(brief, &wide) && wide == value
                                  : absl::SimpleAtof(brief, &narrow) && narrow == value;
    return isExact ? brief : fmt::format("{:.{}g}", value, isDouble ? 17 : 9);
}

/// As tf.print shows a tensor: in nested brackets, with `edge` entries at each end of a long axis.
std::string printedTensor(const Tensor &x, int64_t edge, int axis = 0, int64_t row = 0)
{
    if (axis == x.rank())
        return printedElement(x, row);
    if (x.size() == 0)
        return "[]";
    const int64_t dim = x.dim(axis);
    const int below = x.rank() - 1 - axis;
    Strings parts;
    for (int64_t index = 0; index < dim; ++index) {
        const bool elided = index == edge && dim - edge > edge;
        parts.push_back(elided ? "..." : printedTensor(x, edge, axis + 1, row * dim + index));
        index = elided ? dim - edge - 1 : index;
    }
    return "[" + joinedWith(parts, std::string(below, '\n') + std::string(below > 0 ? axis + 1 : 1, ' ')) + "]";
}

Tensor evaluateFormat(KernelCall &call)
{
    const Strings pieces =
        absl::StrSplit(call.attribute<std::string>("template"), call.attribute<std::string>("placeholder"));
    if (std::ssize(pieces) != call.inputCount() + 1)
        fail("The template has {} placeholders for {} inputs.", pieces.size() - 1, call.inputCount());
    constexpr int maxAxes = 254; // TensorFlow's own limit.
    std::string text = pieces[0];
    for (int index = 0; index < call.inputCount(); ++index) {
        if (call.input(index).rank() > maxAxes)
            fail("A tensor of rank {} cannot be printed.", call.input(index).rank());
        text += printedTensor(call.input(index), call.attribute<int64_t>("summarize")) + pieces[index + 1];
    }
    return Tensor::scalar(std::move(text));
}

Tensor evaluateDecodeRaw(KernelCall &call)
{
    const auto texts = call.input(0).values<std::string>();
    const auto dtype = call.attribute<DType>("out_type");
    const auto width = static_cast<int64_t>(elementSize(dtype));
    const int64_t length = texts.empty() ? 0 : std::ssize(texts[0]);
    if (std::ranges::any_of(texts, [length](const std::string &text) { return std::ssize(text) != length; }))
        fail("The strings differ in length.");
    const Dims dims = joinDims(call.input(0).dims(), {divideDim(length, width)});
    const Tensor bytes = Tensor::fromBytes(DType::UInt8, joinDims(dims, {width}), joinedWith(texts, ""));
    const Tensor ordered = call.attribute<bool>("little_endian") ? bytes : reverse(bytes, Dims{-1});
    return Tensor::fromBytes(dtype, dims, ordered.bytes());
}

} // namespace

Tensor parseNumbers(std::span<const std::string> texts, DType dtype,
                    const std::function<Error(size_t, const std::string &)> &refuse)
{
    const auto parseAll = [&]<class T>(bool (*parse)(absl::string_view, T *)) {
        Tensor numbers = Tensor::zeros(dtypeOf<T>, {std::ssize(texts)});
        for (size_t i = 0; i < texts.size(); ++i) {
            if (!parse(texts[i], &numbers.mutableValues<T>()[i]))
                throw refuse(i, shortened(printable(texts[i]), 60));
        }
        return numbers;
    };
    return dtype == DType::Int32     ? parseAll(absl::SimpleAtoi<int32_t>)
           : dtype == DType::Int64   ? parseAll(absl::SimpleAtoi<int64_t>)
           : dtype == DType::UInt32  ? parseAll(absl::SimpleAtoi<uint32_t>)
           : dtype == DType::UInt64  ? parseAll(absl::SimpleAtoi<uint64_t>)
           : dtype == DType::Float32 ? parseAll(absl::SimpleAtof)
           : dtype == DType::Float64 ? parseAll(absl::SimpleAtod)
                                     : Tensor();
}

void addStringOps(OpRegistry &ops)
{
    const Family family(ops, Category::Text);
    family.add({"StringJoin"}, inferBroadcast, evaluateStringJoin);
    family.add({"ReduceJoin"}, inferReduction, evaluateReduceJoin);
    const auto inferPieces = [](InferCall &call) { setShapes(call, {{unknownDim, 2}, {unknownDim}, {2}}); };
    family.add({"StringSplit"}, inferPieces, evaluateStringSplit);
    family.add({"StringSplitV2"}, inferPieces, evaluateStringSplitV2);
    family.add(
        {"StringNGrams"}, [](InferCall &call) { setShapes(call, {{unknownDim}, dimsAtRank(call, 1, 1)}); },
        evaluateNGrams);
    family.add({"StringLength"}, inferSameShape, [](KernelCall &call) {
        return mapStrings(
            call, [&](const std::string &text) { return static_cast<int32_t>(unitStarts(call, text).size() - 1); });
    });
    family.add({"Substr"}, inferBroadcast, evaluateSubstr);
    family.add({"StringLower"}, inferSameShape, evaluateChangeCase<false>);
    family.add({"StringUpper"}, inferSameShape, evaluateChangeCase<true>);
    family.add({"StringStrip"}, inferSameShape, [](KernelCall &call) {
        return mapStrings(call, [](const std::string &text) { return std::string(absl::StripAsciiWhitespace(text)); });
    });
    family.add({"RegexFullMatch", "StaticRegexFullMatch"}, inferSameShape, evaluateRegexMatch);
    family.add({"RegexReplace", "StaticRegexReplace"}, inferSameShape, evaluateRegexReplace);
    family.add({"StringToNumber"}, inferSameShape, evaluateToNumber);
    family.add({"StringFormat"}, inferScalar, evaluateFormat);
    family.add({"DecodeRaw"}, inferFromDims([](const Dims &dims) { return joinDims(dims, {unknownDim}); }),
               evaluateDecodeRaw);
    family.add({"AsString"}, inferSameShape, evaluateAsString);
    family.add({"ShardedFilename"}, inferScalar, [](KernelCall &call) {
        return Tensor::scalar(
            fmt::format("{}-{:05}-of-{:05}", stringInput(call, 0), call.input(1).toInt(), call.input(2).toInt()));
    });
}

} // namespace switchyard::tensorflow_ops
