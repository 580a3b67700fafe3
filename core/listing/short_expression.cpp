#include "core/listing/short_expression.h"

#include "core/diagram/text_metrics.h"
#include "core/ops/control_flow.h"
#include "core/ops/signatures.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/ascii.h>

#include <cctype>
#include <ranges>

namespace switchyard::diagram {
namespace {

constexpr size_t longestName = 24;
/// Bounds both the recursion and the work.
constexpr int deepestExpression = 5;
constexpr int longestChain = 32;
constexpr size_t longestLook = 300;

std::string lastPart(std::string name)
{
    if (name.starts_with("serving_default_"))
        name.erase(0, 16);
    for (const std::string_view suffix : {":0", "_output_0"}) {
        if (name.ends_with(suffix) && name != suffix)
            name.resize(name.size() - suffix.size());
    }
    const size_t slash = name.rfind('/');
    return slash + 1 < name.size() ? name.substr(slash + 1) : name;
}

/// Whether a framework, not a person, chose the name: "Merge_1", "while_placeholder_2".
bool saysNothing(std::string name)
{
    absl::AsciiStrToLower(&name);
    name.erase(name.find_last_not_of("0123456789_:") + 1);
    for (const char *word : {"merge", "identity", "switch", "enter", "exit", "const", "constant", "placeholder"}) {
        if (name == word || name.ends_with(std::string("_") + word))
            return true;
    }
    return name.empty();
}

/// One variable of a While.
struct LoopVariable {
    const Node *loop = nullptr;
    size_t index = 0;

    Value first() const { return sourceOf(loop->inputs[index]); }
    Value parameter() const { return loopForm(*loop).body->parameters[index]->output(); }
    Value next() const { return sourceOf(loopForm(*loop).body->results[index]); }

    /// Whether the first value is also used as it is inside the loop, as far as a short look tells.
    bool hasUnchangedTwin() const
    {
        for (size_t other = 0; other < std::min<size_t>(loop->inputs.size(), longestChain); ++other) {
            const LoopVariable twin{loop, other};
            if (twin.first() == first() && twin.next() == twin.parameter())
                return other != index;
        }
        std::vector<const Region *> regions(loop->regions.begin(), loop->regions.end());
        for (size_t next = 0, looked = 0; next < regions.size() && looked < longestLook; ++next) {
            for (const Node *node : regions[next]->nodes | std::views::take(longestLook)) {
                if (std::ranges::any_of(node->inputs, [&](Value input) { return input && sourceOf(input) == first(); }))
                    return true;
                regions.insert(regions.end(), node->regions.begin(), node->regions.end());
                ++looked;
            }
        }
        return false;
    }

    bool isCounter() const
    {
        const Node &step = *next().node;
        return isInteger(parameter().type().dtype) && constantOf(*first().node) && step.op.name().starts_with("Add")
               && step.inputs.size() == 2 && sourceOf(step.inputs[0]) == parameter()
               && constantOf(*sourceOf(step.inputs[1]).node);
    }
};

std::optional<LoopVariable> asLoopVariable(const Node &node)
{
    const Node *loop = node.isParameter() && node.parent ? node.parent->owner : nullptr;
    if (!loop || roleOf(*loop) != Role::While)
        return std::nullopt;
    const size_t index = std::ranges::find(node.parent->parameters, &node) - node.parent->parameters.begin();
    return LoopVariable{loop, index};
}

/// The bodies of the loops around a node, the nearest first.
std::vector<const Region *> bodiesAround(const Node &node)
{
    std::vector<const Region *> bodies;
    const Region *outer = node.parent;
    for (int step = 0; outer && step < longestChain; ++step, outer = outer->enclosing()) {
        if (outer->kind == RegionKind::Body)
            bodies.push_back(outer);
    }
    return bodies;
}

/// Whether a node has its op's name, or that of the function that makes it: "Tile_1", "zeros".
bool hasDefaultName(const Node &node)
{
    const auto stemOf = [](std::string name) {
        std::erase_if(name, [](unsigned char c) { return !std::isalpha(c); });
        absl::AsciiStrToLower(&name);
        return name;
    };
    const std::string stem = stemOf(lastPart(node.name));
    return stemOf(node.op.name()).starts_with(stem) || stem == "zeros" || stem == "ones";
}

/// A name that another variable may have too; "" if there is no good one.
std::string wishedName(LoopVariable variable, int depth)
{
    const std::string own = lastPart(variable.parameter().node->name);
    if (variable.parameter().name() != variable.parameter().node->name)
        return variable.parameter().name();
    const Value first = variable.first();
    const std::string firstName = lastPart(first.name());
    if (roleOf(*first.node) == Role::Input)
        return variable.hasUnchangedTwin() ? firstName + "'" : firstName;
    if (own.ends_with("loop_counter") || own.ends_with("maximum_iterations"))
        return own.ends_with("counter") ? "counter" : "limit";
    if (const std::optional<LoopVariable> outer = asLoopVariable(*first.node); outer && depth > 0) {
        if (const std::string name = wishedName(*outer, depth - 1); !name.empty())
            return variable.next() == variable.parameter() ? name : name + "'";
    }
    if (!saysNothing(own))
        return own;
    if (first.node->op.name().starts_with("TensorArray") || first.type().dtype == DType::Variant)
        return first.type().dtype == DType::Variant ? "list" : "array";
    if (!saysNothing(firstName) && !first.node->isParameter() && !hasDefaultName(*first.node))
        return firstName == "iteration_counter" ? "counter" : firstName;
    const size_t nesting = bodiesAround(*variable.loop).size();
    return variable.isCounter() && nesting < 3 ? std::string(1, "ijk"[nesting]) : "";
}

std::string loopVariableName(LoopVariable variable)
{
    const std::string name = wishedName(variable, deepestExpression);
    if (name.empty()) {
        // Numbered through the loops around it, so that an inner variable cannot be taken for an outer one.
        size_t number = variable.index;
        for (const Region *body : bodiesAround(*variable.loop))
            number += body->parameters.size();
        return "v" + std::to_string(number);
    }
    int namesakes = 0;
    for (size_t other = variable.index - std::min<size_t>(variable.index, longestChain); other < variable.index;
         ++other)
        namesakes += wishedName({variable.loop, other}, deepestExpression) == name;
    return namesakes == 0 ? name : name + "#" + std::to_string(namesakes + 1);
}

/// A dataset's function takes an element, and then the node's `other_arguments`. "" for any other parameter.
std::string argumentName(const Node &parameter)
{
    const Region &function = *parameter.parent;
    if (function.kind != RegionKind::Function || !function.owner->op.name().ends_with("Dataset"))
        return {};
    const Node &owner = *function.owner;
    Values captured;
    for (int i = 0; i < std::ssize(owner.inputs); ++i) {
        if (const ArgumentSignature *argument = placeOfInput(owner, i).argument;
            argument && argument->name == "other_arguments")
            captured.push_back(owner.inputs[i]);
    }
    const size_t fromEnd = function.parameters.end() - std::ranges::find(function.parameters, &parameter);
    if (fromEnd <= captured.size())
        return lastPart(sourceOf(captured[captured.size() - fromEnd]).name());
    return function.parameters.size() == captured.size() + 1 ? "element" : "";
}

std::string unboundedName(Value value)
{
    const Node &node = *value.node;
    if (const std::optional<LoopVariable> variable = asLoopVariable(node))
        return loopVariableName(*variable);
    std::string name = node.isParameter() && node.parent ? argumentName(node) : "";
    if (name.empty())
        name = lastPart(value.name());
    if (node.regions.empty() || !saysNothing(name))
        return name;
    return lastPart(node.name) + (node.outputCount() > 1 ? ":" + std::to_string(value.index) : "");
}

enum Precedence { Or, And, Not, Comparison, Sum, Product, Prefix, Atom };

struct Operator {
    std::string_view op;
    std::string_view symbol;
    Precedence precedence;
};

/// TensorFlow's names, then those that only ONNX has.
constexpr Operator operators[] = {
    {"LogicalOr", "or", Or},
    {"LogicalAnd", "and", And},
    {"Less", "<", Comparison},
    {"LessEqual", "<=", Comparison},
    {"Greater", ">", Comparison},
    {"GreaterEqual", ">=", Comparison},
    {"Equal", "==", Comparison},
    {"NotEqual", "!=", Comparison},
    {"Add", "+", Sum},
    {"AddV2", "+", Sum},
    {"Sub", "-", Sum},
    {"Mul", "*", Product},
    {"RealDiv", "/", Product},
    {"Div", "/", Product},
    {"FloorDiv", "//", Product},
    {"FloorMod", "%", Product},
    {"Mod", "%", Product},
    {"LogicalNot", "not ", Prefix},
    {"Neg", "-", Prefix},
    {"Or", "or", Or},
    {"And", "and", And},
    {"LessOrEqual", "<=", Comparison},
    {"GreaterOrEqual", ">=", Comparison},
    {"Not", "not ", Prefix},
};

struct Spelling {
    std::string text;
    Precedence precedence = Atom;

    std::string within(int outer) const { return precedence < outer ? "(" + text + ")" : text; }
};

const Tensor *oneElement(Value value)
{
    const Tensor *constant = value ? constantOf(*sourceOf(value).node) : nullptr;
    return constant && constant->size() == 1 ? constant : nullptr;
}

Spelling spellTo(Value value, int depth);

/// "x[0]" for the usual ways to pick one element.
std::optional<Spelling> spellIndexing(const Node &node, int depth)
{
    const bool slices = node.op.isTensorFlow("StridedSlice") && node.attributeOr<int64_t>("shrink_axis_mask", 0) == 1;
    const bool gathers = node.op.isOnnx("Gather") && node.attributeOr<int64_t>("axis", 0) == 0;
    if (!(slices || gathers) || node.inputs.size() < 2 || !oneElement(node.inputs[1]))
        return std::nullopt;
    return Spelling{spellTo(node.inputs[0], depth).within(Atom) + "[" + elementText(*oneElement(node.inputs[1]), 0)
                    + "]"};
}

Spelling spellCall(const Node &node, int depth)
{
    std::string name = printable(node.op.name());
    if (name.starts_with("Reduce"))
        name.erase(0, 6);
    if (std::ranges::count_if(name, [](unsigned char c) { return std::isupper(c); }) == 1)
        name[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(name[0])));
    // The axes of a reduction to a scalar say nothing.
    const bool reducesAll = node.outputs[0].shape.rank() == 0
                            && (name == "sum" || name == "mean" || name == "max" || name == "min" || name == "all"
                                || name == "any" || name == "prod")
                            && (node.op.isTensorFlow() || node.op.name().starts_with("Reduce"));
    std::string arguments;
    for (size_t i = 0; i < (reducesAll ? 1 : node.inputs.size()); ++i)
        arguments += (i > 0 ? ", " : "") + spellTo(node.inputs[i], name == "shape" ? 0 : depth).text;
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
    if (const std::optional<Spelling> indexing = spellIndexing(node, depth - 1))
        return *indexing;

    const auto *found = std::ranges::find(operators, node.op.name(), &Operator::op);
    if (found == std::end(operators) || node.inputs.size() != (found->precedence == Prefix ? 1U : 2U))
        return node.inputs.size() <= 3 ? spellCall(node, depth - 1) : Spelling{shortName(value)};
    const std::string symbol(found->symbol);
    const Spelling left = spellTo(node.inputs[0], depth - 1);
    if (found->precedence == Prefix)
        return {symbol + left.within(Atom), symbol == "-" ? Prefix : Not};
    const int tighter = found->precedence + 1;
    return {left.within(found->precedence == Comparison ? tighter : found->precedence) + " " + symbol + " "
                + spellTo(node.inputs[1], depth - 1).within(tighter),
            found->precedence};
}

} // namespace

Value sourceOf(Value value)
{
    for (int step = 0; step < longestChain; ++step) {
        const Node &node = *value.node;
        const Role role = roleOf(node);
        const bool passesFirst = role == Role::Switch || role == Role::Enter || role == Role::LoopCond;
        const size_t input = passesFirst ? 0 : value.index;
        if ((role != Role::Identity && !passesFirst) || input >= node.inputs.size() || !node.inputs[input])
            break;
        value = node.inputs[input];
    }
    return value;
}

std::string shortName(Value value)
{
    return nameTail(unboundedName(sourceOf(value)), longestName);
}

std::string spell(Value value, size_t mostCharacters)
{
    for (int depth = deepestExpression; depth > 0; --depth) {
        std::string text = spellTo(value, depth).text;
        if (characterCount(text) <= mostCharacters)
            return text;
    }
    return shortName(value);
}

std::string spellPredicate(const Node &node, size_t mostCharacters)
{
    const Role role = roleOf(node);
    if (isConditional(role) && !node.inputs.empty())
        return spell(node.inputs[0], mostCharacters);
    if (role == Role::While && !node.regions.empty() && !node.regions[0]->results.empty())
        return spell(node.regions[0]->results[0], mostCharacters);
    return {};
}

} // namespace switchyard::diagram
