#include "core/ops/idioms.h"

namespace switchyard {

Hazards hazardsOfLayer(const Node &node, int64_t first)
{
    Hazards hazards;
    for (int input = 0; input < std::ssize(node.inputs); ++input) {
        if (node.inputs[input] && !constantOf(*node.inputs[input].node))
            hazards.push_back({Hazard::Kind::Extents, input, input == 0 ? first : 0});
    }
    return hazards;
}

Hazards hazardsOfLayerWith(const Node &node, const Hazard &guarded)
{
    Hazards hazards = hazardsOfLayer(node, 0);
    hazards.push_back(guarded);
    return hazards;
}

bool isAmong(std::string_view name, std::string_view words)
{
    for (size_t begin = 0, end = 0; begin < words.size(); begin = end + 1) {
        end = std::min(words.find(' ', begin), words.size());
        if (words.substr(begin, end - begin) == name)
            return true;
    }
    return false;
}

Value Idioms::emptyList(NodeSink &, const ValueType &) const
{
    failAssertion("a dialect whose loops stack rows has lists", __FILE__, __LINE__);
}

Value Idioms::appended(NodeSink &sink, Value, Value) const
{
    return Idioms::emptyList(sink, {});
}

Value Idioms::stacked(NodeSink &sink, Value, int64_t) const
{
    return Idioms::emptyList(sink, {});
}

} // namespace switchyard
