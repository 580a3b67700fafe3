#include "core/dialects/onnx/file/dimension_names.h"

#include "core/dialects/onnx/file/file_details.h"
#include "core/ops/op.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/support/parse_number.h"

#include <absl/strings/match.h>
#include <re2/re2.h>

namespace switchyard {

std::vector<std::string> declaredDimensionNames(const onnx::TypeProto &type)
{
    std::vector<std::string> names;
    for (const auto &dim : type.tensor_type().shape().dim()) {
        // Some exporters write one of these on every open dimension, and mean nothing by it.
        const std::string &name = dim.dim_param();
        const bool saysOnlyOpen = name == "?" || name == "*" || name == "None" || name == "unk"
                                  || absl::EqualsIgnoreCase(name, "dynamic") || parseNumber<int64_t>(name);
        names.push_back(saysOnlyOpen ? "" : name);
    }
    return names;
}

DimensionNamer::DimensionNamer(const Graph &graph, bool keepsDeclared)
    : m_keepsDeclared(keepsDeclared), m_namesAll(!dynamic_cast<const OnnxDetails *>(graph.fileDetails.get()))
{
    for (const GraphInput &input : graph.inputs)
        m_inputNames.insert(input.dimensionNames.begin(), input.dimensionNames.end());
}

bool DimensionNamer::hasNames(Value value)
{
    const std::vector<std::string> texts = value.node->sizes ? dimensionTexts(value) : std::vector<std::string>();
    return value.type().dtype != DType::Unknown && std::ranges::any_of(texts, [](const std::string &text) {
               return !text.empty() && !parseNumber<int64_t>(text);
           });
}

bool DimensionNamer::isWorthKeeping(const std::string &declared) const
{
    // PyTorch's exporter and ONNX's inference number the dimensions that they could not work out.
    static const RE2 placeholder(R"(.*_dim_\d+|unk__\d+)");
    return !declared.empty() && m_keepsDeclared
           && (m_inputNames.contains(declared) || !RE2::FullMatch(declared, placeholder));
}

void DimensionNamer::name(onnx::TypeProto &type, Value value) const
{
    const std::vector<std::string> texts =
        dimensionTexts(value, m_namesAll ? Symbol::Kind::InputDimension : Symbol::Kind::NamedDimension);
    if (type.tensor_type().shape().dim_size() != std::ssize(texts))
        return;
    for (int axis = 0; axis < std::ssize(texts); ++axis) {
        auto &dim = *type.mutable_tensor_type()->mutable_shape()->mutable_dim(axis);
        if (dim.has_dim_value() || texts[axis].empty() || isWorthKeeping(dim.dim_param()))
            continue;
        if (const std::optional<int64_t> number = parseNumber<int64_t>(texts[axis]))
            dim.set_dim_value(*number);
        else
            dim.set_dim_param(texts[axis]);
    }
}

} // namespace switchyard
