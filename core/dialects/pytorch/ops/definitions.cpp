#include "core/dialects/pytorch/ops/definitions.h"

#include "core/dialects/pytorch/ops/complex_numbers.h"
#include "core/ops/arithmetic_rules.h"
#include "core/tensor/fail.h"

#include <ranges>
#include <unordered_map>

namespace switchyard::pytorch {
namespace {

constexpr int versionWithoutMeaning = -1;
constexpr int versionForComplex = -2;

const std::deque<Definition> &allDefinitions()
{
    static const std::deque<Definition> all = [] {
        std::deque<Definition> list;
        defineElementwiseOps({list, Category::Math});
        defineActivations({list, Category::Activation});
        defineShapeOps({list, Category::Shape});
        defineCreationOps({list, Category::Shape});
        defineIndexOps({list, Category::Index});
        defineReductions({list, Category::Math});
        defineLayers({list, Category::Network});
        defineRecurrentLayers({list, Category::Network});
        defineWindowOps({list, Category::Network});
        defineResamplingOps({list, Category::Network});
        defineCompositeOps({list, Category::Math});
        defineRandomOps({list, Category::Random});
        defineStrideOps({list, Category::Shape});
        defineOrderOps({list, Category::Index});
        defineComplexOps({list, Category::Math});
        defineFourierOps({list, Category::Math});
        defineLosses({list, Category::Math});
        defineGradientOps({list, Category::Network});
        return list;
    }();
    return all;
}

/// Calls `visit` with each op's id and its definition.
template <class Visit>
void forEachOp(Visit visit)
{
    for (const Definition &definition : allDefinitions()) {
        for (const auto part : std::views::split(definition.names, ' ')) {
            const std::string_view word(part.begin(), part.end());
            const size_t colon = word.find(':');
            const bool isAten = colon == std::string_view::npos;
            const std::string_view name = isAten ? word : word.substr(colon + 1);
            visit(OpId(isAten ? atenDomain : word.substr(0, colon), name), definition);
            if (isAten && definition.traits.hasInPlaceForm && !name.ends_with(".out"))
                visit(OpId(atenDomain, std::string(name).insert(std::min(name.find('.'), name.size()), "_")),
                      definition);
        }
    }
}

std::string_view withoutOverload(OpId id)
{
    return std::string_view(id.name()).substr(0, id.name().find('.'));
}

/// The names of the first parameters, as far as each is one input.
std::string_view leadingInputs(std::string_view parameters)
{
    const size_t other = parameters.find_first_of("=*");
    if (other == std::string_view::npos)
        return parameters;
    const size_t end = parameters.rfind(' ', other);
    return parameters.substr(0, end == std::string_view::npos ? 0 : end);
}

void expandNode(Expansion &expansion)
{
    ExpansionCall call(expansion);
    const Definition &definition = *definitionOf(call.node().op);
    const Arguments arguments(call, definition.parameters);
    Terms results = call.node().op.version() == versionForComplex ? expandComplexForm(arguments, definition)
                                                                  : definition.expand(arguments);
    for (int index = 0; index < std::min<int>(arguments.outputCount(), results.size()); ++index)
        results[index] = cast(results[index], arguments.dtype(index));
    call.setOutputs(results);
}

/// What the expansion leaves open, as after a view with a -1, the file may know.
void inferNode(InferCall &call)
{
    try {
        inferByExpansion(call);
    } catch (const Inability &) {
        // The op is sound, so the declared shapes hold.
    } catch (const Error &error) {
        if (error.diagnostic().remedy != giveShapes)
            throw;
    }
    const auto &declared = call.attribute<std::vector<Shape>>(shapesAttribute);
    for (int index = 0; index < call.outputCount(); ++index)
        call.setShape(index,
                      meetShapes(call.output(index).shape, declared.at(index)).value_or(call.output(index).shape));
}

void checkAssertion(KernelCall &call)
{
    if (call.input(0).toInt() == 0)
        math::fail("The assertion failed: {}.", call.node().attributeOr<std::string>("assert_msg", ""));
}

Op opFor(OpId id, const Definition &definition)
{
    const Traits &traits = definition.traits;
    const bool onlyMoves = definition.category == Category::Shape || definition.category == Category::Index;
    Op op = {.id = id,
             .category = definition.category,
             .meaning = traits.meaning,
             .isSizedByValues = traits.isSizedByValues,
             .inferSizes = traits.inferSizes,
             .arithmetic = onlyMoves ? arithmetic::none : traits.arithmetic,
             .title = withoutOverload(id),
             .inputNames = leadingInputs(definition.parameters),
             .subscript = traits.subscript};
    if (traits.meaning == Meaning::Assert) {
        op.stateful = true;
        op.effect = Effect::Reports;
        op.evaluate = checkAssertion;
    } else {
        op.infer = inferNode;
        op.evaluate = evaluateByExpansion;
        op.expand = expandNode;
    }
    return op;
}

bool isOperator(Meaning meaning)
{
    return meaning >= Meaning::Not && meaning <= Meaning::Select;
}

bool meansItsOperator(const Node &node)
{
    const Meaning meaning = meaningOf(node);
    const size_t first = meaning == Meaning::Select ? 1 : 0;
    const size_t count = meaning == Meaning::Not || meaning == Meaning::Negate ? 1 : 2;
    const auto isSetting = [](const Attributes::Entry &entry) { return !entry.first.starts_with('_'); };
    if (node.inputs.size() != first + count || node.outputCount() != 1 || std::ranges::count(node.inputs, Value()) > 0
        || std::ranges::any_of(node.attributes, isSetting))
        return false;
    const DType dtype = node.inputs[first].type().dtype;
    const DType last = node.inputs.back().type().dtype;
    const bool endsInNumber =
        node.attribute<std::vector<std::string>>(argumentsAttribute).back().starts_with(numberMark);
    const bool isLogical = meaning <= Meaning::Or;
    return (last == dtype || (endsInNumber && (isFloat(dtype) || (dtype == DType::Int32 && last == DType::Int64))))
           && node.outputs[0].dtype == (isComparison(meaning) ? DType::Bool : dtype)
           && (isLogical == (dtype == DType::Bool) || meaning == Meaning::Select);
}

} // namespace

void addDefinedOps(OpRegistry &ops)
{
    forEachOp([&ops](OpId id, const Definition &definition) {
        Op op = opFor(id, definition);
        ops.add(op);
        if (isOperator(op.meaning)) {
            op.id = {id.domain(), id.name(), versionWithoutMeaning};
            op.meaning = Meaning::None;
            ops.add(op);
        }
        if (hasComplexForm(plainName(id)))
            ops.add(opFor({id.domain(), id.name(), versionForComplex}, {.category = definition.category}));
    });
}

const Definition *definitionOf(OpId id)
{
    static const auto byName = [] {
        std::unordered_multimap<std::string_view, std::pair<OpId, const Definition *>> map;
        forEachOp(
            [&map](OpId own, const Definition &definition) { map.emplace(own.name(), std::pair(own, &definition)); });
        return map;
    }();
    for (auto [entry, end] = byName.equal_range(id.name()); entry != end; ++entry) {
        if (entry->second.first.domain() == id.domain())
            return entry->second.second;
    }
    return nullptr;
}

bool worksInPlace(OpId id)
{
    const std::string_view name = withoutOverload(id);
    if (id.domain() == "_operator")
        return false;
    return name.ends_with("__") ? name.starts_with("__i") && name != "__invert__" : name.ends_with('_');
}

bool allowsComplex(OpId id)
{
    return definitionOf(id) && (definitionOf(id)->traits.takesComplex || hasComplexForm(plainName(id)));
}

void withdrawFalseMeaning(Node &node)
{
    if (node.attributes.find(complexAttribute) && hasComplexForm(plainName(node.op)))
        node.op = {node.op.domain(), node.op.name(), versionForComplex};
    else if (isOperator(meaningOf(node)) && !meansItsOperator(node))
        node.op = {node.op.domain(), node.op.name(), versionWithoutMeaning};
}

std::optional<Hazards> hazardsOf(const Node &node)
{
    const Definition *definition = definitionOf(node.op);
    if (!definition || node.op.version() == versionForComplex)
        return std::nullopt;
    if (definition->traits.hazards)
        return definition->traits.hazards(node);
    const Category category = definition->category;
    if (category == Category::Network)
        return hazardsOfLayer(node);
    const bool takesAnyValues =
        category == Category::Math || category == Category::Logic || category == Category::Activation;
    return takesAnyValues ? std::optional(Hazards()) : std::nullopt;
}

} // namespace switchyard::pytorch
