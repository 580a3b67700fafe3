// Between UTF-8 and code points, which is how a text is split into characters.

#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/support/utf8.h"

namespace switchyard::tensorflow_ops {
namespace {

constexpr int32_t lastPoint = 0x10FFFF;

void requireUtf8(const std::string &encoding)
{
    if (encoding != "UTF-8" && encoding != "utf-8" && encoding != "UTF8" && encoding != "utf8")
        failUnable("The encoding '{}' is not supported, only UTF-8.", encoding);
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
            const int32_t point = takeCodePoint(text);
            if (point < 0 && errors == "strict")
                fail("String {} is not valid UTF-8.", splits.size() - 1);
            if (point >= lowestKept || errors != "ignore")
                points.push_back(point >= lowestKept ? point : call.attribute<int64_t>("replacement_char"));
        }
        splits.push_back(std::ssize(points));
    }
    setOutputs(call, {intVector(call.attribute<DType>("Tsplits"), splits), intVector(DType::Int32, points)});
}

/// Unicode sets some code points aside as no characters, among them the last two of each plane.
bool isCharacter(int64_t point)
{
    return point >= 0 && point <= lastPoint && U_IS_UNICODE_CHAR(point);
}

Tensor evaluateEncode(KernelCall &call)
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
                           U_IS_SURROGATE(point) ? U'\uFFFD' : static_cast<char32_t>(point));
        }
    }
    return texts;
}

/// One more or one fewer than `dim`, if that is known.
int64_t shifted(int64_t dim, int64_t by)
{
    return dim == unknownDim || dim + by < 0 ? unknownDim : dim + by;
}

void inferDecode(InferCall &call)
{
    const int64_t count = call.shape(0).isFullyKnown() ? elementCount(call.shape(0).dims()) : unknownDim;
    setShapes(call, {{shifted(count, 1)}, {unknownDim}});
}

} // namespace

void addUnicodeOps(OpRegistry &ops)
{
    const Family family(ops, Category::Text);
    family.add({"UnicodeDecode"}, inferDecode, evaluateDecode);
    family.add(
        {"UnicodeEncode"}, [](InferCall &call) { return Dims{shifted(dimsAtRank(call, 1, 1)[0], -1)}; },
        evaluateEncode);
}

} // namespace switchyard::tensorflow_ops
