// The few ops on the content of strings for which ONNX has one that gives the same text.

#include "core/dialects/tensorflow/lowering/rules.h"

namespace switchyard::lowering {
namespace {

Term textConstant(C c, std::string text)
{
    return c.builder().constant(Tensor::scalar(std::move(text)));
}

/// Without an encoding, TensorFlow changes only ASCII letters, and so does the locale "C". StringNormalizer takes a
/// vector that is not empty.
Term changeCase(C c)
{
    if (!c.attribute<std::string>("encoding").empty())
        throw Error("ONNX changes the case of one letter at a time, which is not what Unicode does to all of them");
    const Term texts = concat({flattened(c[0]), asVector(textConstant(c, "a"))}, 0);
    const Term changed = op("StringNormalizer", {texts},
                            {{"case_change_action", std::string(c.opName() == "StringLower" ? "LOWER" : "UPPER")},
                             {"is_case_sensitive", 1},
                             {"locale", std::string("C")}});
    return reshape(slice(changed, 0, 0, -1), {shapeOf(c[0])});
}

Term asText(C c)
{
    const DType dtype = c[0].dtype();
    if (isFloat(dtype))
        throw Error("ONNX writes a float with other digits");
    if (c.attribute<int64_t>("width") > 0 || !c.attribute<std::string>("fill").empty())
        throw Error("ONNX cannot pad text");
    if (dtype == DType::Bool)
        return where(c[0], textConstant(c, "true"), textConstant(c, "false"));
    return cast(c[0], DType::String);
}

} // namespace

void addTextRules(Rules &rules)
{
    rules.add({"StringLower", "StringUpper"}, changeCase);
    rules.add({"AsString"}, asText);
    rules.add({"StringToNumber"}, [](C c) { return cast(c[0], c.outputDType()); });
}

} // namespace switchyard::lowering
