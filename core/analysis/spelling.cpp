#include "core/analysis/spelling.h"

#include "core/analysis/value_names.h"
#include "core/graph/op_signature.h"
#include "core/ops/op.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

namespace switchyard {
namespace {

using enum Spelling::Precedence;

/// Bounds both the recursion and the work.
constexpr int maxExpressionDepth = 5;

struct Operator {
    Meaning meaning;
    std::string_view symbol;
    Spelling::Precedence precedence;
};

constexpr Operator operators[] = {
    {Meaning::Or, "or", Or},
    {Meaning::And, "and", And},
    {Meaning::Not, "not ", Not},
    {Meaning::Less, "<", Comparison},
    {Meaning::LessEqual, "<=", Comparison},
    {Meaning::Greater, ">", Comparison},
    {Meaning::GreaterEqual, ">=", Comparison},
    {Meaning::Equal, "==", Comparison},
    {Meaning::NotEqual, "!=", Comparison},
    {Meaning::Add, "+", Sum},
    {Meaning::Subtract, "-", Sum},
    {Meaning::Multiply, "*", Product},
    {Meaning::Divide, "/", Product},
    {Meaning::FloorDivide, "//", Product},
    {Meaning::Modulo, "%", Product},
    {Meaning::MatMul, "@", Product},
    {Meaning::Negate, "-", Prefix},
    {Meaning::Power, "**", Power},
};

Spelling spellTo(Value given, int depth);

Spelling spellCall(const Node &node, int depth)
{
    std::string name = printable(node.op.name());
    // An overload follows the title, as in "sum.dim_IntList".
    if (name.starts_with(std::string(titleOf(node)) + "."))
        name = titleOf(node);
    // A reduction is known by its last word: "sum", for ReduceSum.
    if (const size_t lastWord = name.find_last_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ");
        meaningOf(node) == Meaning::Reduce && lastWord != std::string::npos)
        name.erase(0, lastWord);
    if (std::ranges::count_if(name, [](unsigned char c) { return std::isupper(c); }) == 1)
        name[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(name[0])));
    // The axes of a reduction to a scalar say nothing.
    const bool reducesAll = node.outputs[0].shape.rank() == 0 && meaningOf(node) == Meaning::Reduce;
    std::string arguments;
    for (size_t i = 0; i < (reducesAll ? 1 : node.inputs.size()); ++i)
        arguments +=
            (i > 0 ? ", " : "") + spellTo(node.inputs[i], meaningOf(node) == Meaning::ShapeOf ? 0 : depth).text;
    return {name + "(" + arguments + ")"};
}

Spelling spellTo(Value given, int depth)
{
    if (!given)
        return {"_"};
    const Value value = sourceOf(given);
    const Node &node = *value.node;
    if (const Tensor *constant = constantOf(node); constant && constant->size() <= 3)
        return {printable(constant->size() == 1 ? elementText(*constant, 0) : summarize(*constant))};
    const bool spellable = roleOf(node) == Role::Plain && node.regions.empty() && node.outputCount() == 1;
    if (depth == 0 || !spellable || node.inputs.empty())
        return {shortName(value)};
    if (const auto spelled = spellOperator(node, [depth](Value operand) { return spellTo(operand, depth - 1); }))
        return *spelled;
    return node.inputs.size() <= 3 ? spellCall(node, depth - 1) : Spelling{shortName(value)};
}

} // namespace

bool saysSomething(const Node &node, const Attributes::Entry &attribute)
{
    const auto &[name, value] = attribute;
    if (name.starts_with('_') || isEmptyList(value) || std::holds_alternative<OpaqueAttribute>(value))
        return false;
    if (!node.signature)
        return true;
    const auto follows = [&name](const ArgumentSignature &input) {
        return name == input.typeAttribute || name == input.typeListAttribute || name == input.countAttribute;
    };
    const auto isDefault = [&](const AttributeSignature &known) {
        return known.name == attribute.first && known.defaultValue == attribute.second;
    };
    return std::ranges::none_of(node.signature->inputs, follows)
           && std::ranges::none_of(node.signature->attributes, isDefault);
}

std::optional<Spelling> spellOperator(const Node &node, const SpellOperand &spell)
{
    const Op &op = opOf(node);
    if (const std::string index =
            op.subscript ? op.subscript(node, [&](Value value) { return spell(value).text; }) : "";
        !index.empty())
        return Spelling{spell(node.inputs[0]).within(Atom) + "[" + index + "]"};
    const auto *found = std::ranges::find(operators, op.meaning, &Operator::meaning);
    if (found == std::end(operators))
        return std::nullopt;
    const bool isUnary = found->precedence == Not || found->precedence == Prefix;
    // Python's / does not truncate integers.
    if (node.inputs.size() != (isUnary ? 1U : 2U) || (op.meaning == Meaning::Divide && isInteger(node.outputs[0].dtype))
        || std::ranges::any_of(node.attributes, [&node](const auto &entry) {
               return saysSomething(node, entry) && entry.second != Attribute(int64_t{0});
           }))
        return std::nullopt;
    const std::string symbol(found->symbol);
    const Spelling left = spell(node.inputs[0]);
    if (isUnary)
        return Spelling{symbol + left.within(Atom), found->precedence};
    const int tighter = found->precedence + 1;
    const bool chainsLeft = found->precedence != Comparison && found->precedence != Power;
    return Spelling{left.within(chainsLeft ? found->precedence : tighter) + " " + symbol + " "
                        + spell(node.inputs[1]).within(tighter),
                    found->precedence};
}

std::string spell(Value value, size_t maxCharacters)
{
    for (int depth = maxExpressionDepth; depth > 0; --depth) {
        std::string text = spellTo(value, depth).text;
        if (characterCount(text) <= maxCharacters)
            return text;
    }
    return shortName(value);
}

std::string spellPredicate(const Node &node, size_t maxCharacters)
{
    if (isConditional(roleOf(node)) && !node.inputs.empty())
        return spell(node.inputs[0], maxCharacters);
    if (!node.regions.empty() && node.regions[0]->kind == RegionKind::Condition && !node.regions[0]->results.empty())
        return spell(node.regions[0]->results[0], maxCharacters);
    return {};
}

} // namespace switchyard
