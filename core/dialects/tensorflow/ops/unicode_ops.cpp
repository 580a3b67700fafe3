// Between UTF-8 and code points, which is how a text is split into characters.

#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/support/utf8.h"

namespace switchyard::tensorflow_ops {
namespace {

constexpr int32_t malformed = -1;
constexpr int32_t lastPoint = 0x10FFFF;

void requireUtf8(const std::string &encoding)
{
    if (encoding != "UTF-8" && encoding != "utf-8" && encoding != "UTF8" && encoding != "utf8")
        failUnable("The encoding '{}' is not supported, only UTF-8.", encoding);
}

/// Takes one character off the text, or else the longest run of bytes that could have begun one.
int32_t takeCharacter(std::string_view &text)
{
    const auto lead = static_cast<unsigned char>(text.front());
    text.remove_prefix(1);
    if (lead < 0x80)
        return lead;
    if (lead < 0xC2 || lead > 0xF4)
        return malformed;
    const int trailing = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
    int32_t point = lead & 0x3F >> trailing;
    // The second byte's range rules out overlong forms, surrogates and what lies past the last code point.
    int lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
    int highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
    for (int i = 0; i < trailing; ++i, lowest = 0x80, highest = 0xBF) {
        const int next = text.empty() ? 0 : static_cast<unsigned char>(text.front());
        if (next < lowest || next > highest)
            return malformed;
        point = point << 6 | (next & 0x3F);
        text.remove_prefix(1);
    }
    return point;
}

void evaluateDecode(KernelCall &call)
{
    requireUtf8(call.attribute<std::string>("input_encoding"));
    const auto &errors = call.attribute<std::string>("errors");
    const int32_t lowestKept = call.attribute<bool>("replace_control_characters") ? ' ' : 0;
    Dims splits = {0};
    Dims points;
    for (std::string_view text : call.input(0).values<std::string>()) {
        while (!text.empty()) {
            const int32_t point = takeCharacter(text);
            if (point == malformed && errors == "strict")
                fail("String {} is not valid UTF-8.", splits.size() - 1);
            if (point >= lowestKept || errors != "ignore")
                points.push_back(point >= lowestKept ? point : call.attribute<int64_t>("replacement_char"));
        }
        splits.push_back(std::ssize(points));
    }
    setOutputs(call, {intVector(call.attribute<DType>("Tsplits"), splits), intVector(DType::Int32, points)});
}

bool isSurrogate(int64_t point)
{
    return point >= 0xD800 && point <= 0xDFFF;
}

/// Unicode sets some code points aside as no characters, among them the last two of each plane.
bool isCharacter(int64_t point)
{
    return point >= 0 && point <= lastPoint && !isSurrogate(point) && (point < 0xFDD0 || point > 0xFDEF)
           && (point & 0xFFFE) != 0xFFFE;
}

void evaluateEncode(KernelCall &call)
{
    requireUtf8(call.attribute<std::string>("output_encoding"));
    const Dims points = vectorOf(call, 0);
    const Dims splits = vectorOf(call, 1);
    if (splits.empty() || splits[0] != 0 || !std::ranges::is_sorted(splits) || splits.back() != std::ssize(points))
        fail("The splits must rise from 0 to the number of code points, {}.", points.size());
    const auto &errors = call.attribute<std::string>("errors");
    Tensor texts = Tensor::zeros(DType::String, {std::ssize(splits) - 1});
    for (int64_t row = 0; row < texts.size(); ++row) {
        for (int64_t at = splits[row]; at < splits[row + 1]; ++at) {
            int64_t point = points[at];
            if (!isCharacter(point) && errors == "strict")
                fail("{} is the code point of no character.", point);
            if (!isCharacter(point) && errors == "replace")
                point = call.attribute<int64_t>("replacement_char");
            if (point >= 0 && point <= lastPoint)
                appendUtf8(texts.mutableValues<std::string>()[row],
                           isSurrogate(point) ? U'\uFFFD' : static_cast<char32_t>(point));
        }
    }
    call.setOutput(0, std::move(texts));
}

/// One more or one fewer than `dim`, if that is known.
int64_t shifted(int64_t dim, int64_t by)
{
    return dim == unknownDim || dim + by < 0 ? unknownDim : dim + by;
}

} // namespace

void addUnicodeOps(OpRegistry &ops)
{
    const Family family(ops, Category::Text);
    family.add(
        {"UnicodeDecode"},
        [](InferCall &call) {
            const int64_t count = call.shape(0).isFullyKnown() ? elementCount(call.shape(0).dims()) : unknownDim;
            setShapes(call, {{shifted(count, 1)}, {unknownDim}});
        },
        evaluateDecode);
    family.add(
        {"UnicodeEncode"}, [](InferCall &call) { call.setShape(0, Dims{shifted(dimsAtRank(call, 1, 1)[0], -1)}); },
        evaluateEncode);
}

} // namespace switchyard::tensorflow_ops
