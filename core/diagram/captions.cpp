#include "core/diagram/captions.h"

#include "core/analysis/spelling.h"
#include "core/analysis/value_names.h"
#include "core/diagram/text_metrics.h"
#include "core/dialects/call_scopes.h"
#include "core/ops/control_flow.h"
#include "core/ops/faults.h"
#include "core/ops/signatures.h"
#include "core/ops/sizes/value_sizes.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/tensor/tensor_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <ranges>

namespace switchyard::diagram {
namespace {

constexpr size_t maxRows = 5;
constexpr size_t maxTitleLength = 30;
constexpr size_t maxScopeLength = 36;
constexpr size_t maxValueLength = 22;
constexpr size_t maxExpressionLength = 44;
constexpr size_t maxLineLength = 32;
constexpr size_t maxPlainDimension = 8;
constexpr size_t maxBoxesSampled = 2000;
constexpr int maxEmbeddingNodes = 100;

std::string typeOf(Value value)
{
    const ValueType &type = value.type();
    return type.shape.hasRank() ? typeTextOf(value) : dtypeName(type.dtype);
}

/// The value of a small constant, the name of a variable, else the type.
std::string constantText(const Node &constant)
{
    if (roleOf(constant) == Role::Variable)
        return nameTail(constant.name, maxValueLength);
    const Tensor *tensor = constantOf(*storedBehind(constant));
    if (!tensor)
        return constant.outputs.empty() ? "?" : typeOf(constant.output());
    const std::string text = printable(summarize(*tensor, 4));
    const bool tooLong = characterCount(text) > maxValueLength && tensor->rank() > 0;
    return shortened(tooLong ? typeOf(constant.output()) : text, maxValueLength + 6);
}

/// "[batch,seq,-1]" where the sizes have names, else the arithmetic, if that is short.
std::string sizeText(Value value)
{
    std::string text;
    for (const auto &element : sizesOf(value).elements) {
        const std::string part = element.text(Symbol::Kind::NamedDimension);
        text += (text.empty() ? "" : ",") + (part.empty() ? "?" : part);
    }
    if (text.empty() || text.find('?') != std::string::npos) {
        if (std::string spelled = spell(value, maxValueLength + 4); spelled != shortName(value))
            return spelled;
    }
    if (text.empty())
        return "from shapes";
    return shortened(printable(value.type().shape.rank() == 0 ? text : "[" + text + "]"), maxValueLength + 6);
}

bool isZeros(const Node &node)
{
    constexpr int64_t maxLookedAt = 1 << 16;
    const Tensor *tensor = constantOf(node);
    return tensor && tensor->size() > 1 && tensor->size() <= maxLookedAt && elementSize(tensor->dtype()) > 0
           && tensor->bytes().find_first_not_of('\0') == std::string_view::npos;
}

std::string headingOf(const Node &node)
{
    return shortened(printable(node.regions.empty() || roleOf(node) == Role::Plain ? node.op.name() : titleOf(node)),
                     maxTitleLength);
}

void addConstantRows(const Hierarchy &tree, const Node &node, Face &face)
{
    std::vector<int> inputs;
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
        if (isDrawnAsRow(tree, node.inputs[i], node))
            inputs.push_back(i);
    }
    const size_t shown = inputs.size() > maxRows ? maxRows - 1 : inputs.size();
    for (size_t row = 0; row < shown; ++row) {
        const Node &constant = *node.inputs[inputs[row]].node;
        std::string label = shortened(printable(inputLabel(node, inputs[row])), 18);
        if (label == std::to_string(inputs[row]))
            label.insert(0, "#");
        const Value value = node.inputs[inputs[row]];
        const bool isSize = !storedBehind(constant) && !unpacksWeight(constant);
        const std::string text = rowText(value);
        face.rows.push_back({.text = node.inputs.size() == 1 ? text : label + " = " + text,
                             .constant = &constant,
                             .output = value.index,
                             .isSize = isSize});
    }
    if (shown < inputs.size())
        face.rows.push_back({counted(std::ssize(inputs) - static_cast<int64_t>(shown), "more constant")});
}

Face inputFace(const Graph &graph, const Hierarchy &tree, const Node &node)
{
    // There may be thousands of inputs, and they mostly lie in the order of their ids.
    const auto isEarlier = [&node](const GraphInput &other) { return other.node->id < node.id; };
    auto input = std::partition_point(graph.inputs.begin(), graph.inputs.end(), isEarlier);
    if (input == graph.inputs.end() || input->node != &node)
        input = std::ranges::find(graph.inputs, &node, &GraphInput::node);
    Face face = pillFace(input == graph.inputs.end() ? node.name : input->name);
    if (input != graph.inputs.end() && input->pinned)
        face.rows.push_back({"= " + shortened(printable(summarize(input->pinned, 4)), maxValueLength)});
    else if (!node.inputs.empty() && isDrawnAsRow(tree, node.inputs[0], node))
        face.rows.push_back({"or " + constantText(*node.inputs[0].node), node.inputs[0].node});
    else if (const std::string inside = shortName(node.output());
             !face.title.ends_with(inside) && !inside.starts_with("…"))
        face.rows.push_back({"as " + inside});
    return face;
}

Face parameterFace(const Hierarchy &tree, const Node &parameter)
{
    Face face = pillFace(shortName(parameter.output()));
    const Region &region = *parameter.parent;
    const size_t index = parameterIndex(parameter);
    if (region.kind != RegionKind::Body || index >= region.owner->inputs.size())
        return face;
    face.color = Color::Loop;
    const Value first = region.owner->inputs[index];
    const bool isCount = &parameter == loopForm(*region.owner).iterationParameter;
    // PyTorch exports a while loop with the largest count there is.
    if (isCount && isDrawnAsRow(tree, first, *region.owner) && constantText(*first.node) == std::to_string(INT64_MAX))
        face.rows.push_back({"no limit", first.node});
    else if (isDrawnAsRow(tree, first, *region.owner))
        face.rows.push_back(
            {(isCount ? "below " : "from ") + (isZeros(*first.node) ? "zeros" : constantText(*first.node)),
             first.node});
    else if (isCount && first)
        face.rows.push_back({"below " + shortName(first)});
    return face;
}

Face nodeFace(const Graph &graph, const Hierarchy &tree, const Node &node, const std::string &module)
{
    const Op &op = opOf(node);
    if (op.role == Role::Input)
        return inputFace(graph, tree, node);
    if (node.isParameter())
        return parameterFace(tree, node);
    Face face{.color = isDataflowControl(op.role) ? Color::Control : colorOf(op.category), .title = headingOf(node)};
    if (op.role == Role::Plain && !module.empty() && !isNamedAfterOp(module, node))
        face.subtitle = nameTail(module, maxTitleLength - 6);
    const std::string_view leaf = std::string_view(node.name).substr(node.name.rfind('/') + 1);
    if (op.role == Role::Constant)
        face.rows.push_back({constantText(node)});
    else if (op.role == Role::Variable || isStandIn(node))
        face.rows.push_back({nameTail(node.name, maxValueLength)});
    else if ((op.role == Role::Identity || op.role == Role::NoOp) && !leaf.starts_with(face.title) && !leaf.empty())
        face.rows.push_back(
            {nameTail(leaf == "read" ? node.name.substr(0, node.name.rfind('/')) : leaf, maxValueLength)});
    else if (op.meaning == Meaning::Cast && node.outputCount() == 1)
        face.rows.push_back({"to " + dtypeName(node.outputs[0].dtype)});
    addConstantRows(tree, node, face);
    if (const auto *fused = std::get_if<std::string>(node.attributes.find("activation")))
        face.rows.push_back({"then " + shortened(printable(*fused), maxValueLength)});
    return face;
}

/// Says how much a closed box hides, less the box itself, what control flow, and what repeat if that is much of it.
void addContents(const Graph &graph, const Hierarchy &tree, const Box &box, Face &face)
{
    const Role own = box.kind == BoxKind::Owner ? roleOf(*graph.find(box.node)) : Role::Plain;
    face.rows.push_back({counted(box.nodes - (box.kind == BoxKind::Owner), "node")});
    if (!box.variations.empty())
        face.rows.push_back({variationText(box)});
    if (box.largestRepeat != noBox && box.kind != BoxKind::Repeat && box.kind != BoxKind::Unused) {
        if (const Box &repeat = tree.boxes[box.largestRepeat]; repeat.nodes * 3 >= box.nodes)
            face.chips.push_back({nameTail(groupName(repeat), maxValueLength), Color::Group});
    }
    const bool isLoop = box.kind == BoxKind::Owner ? iterates(*graph.find(box.node)) : box.kind == BoxKind::Frame;
    if (const int loops = box.loops - isLoop; loops > 0)
        face.chips.push_back({counted(loops, "loop"), Color::Loop});
    if (const int conds = box.conds - isConditional(own); conds > 0)
        face.chips.push_back({counted(conds, "cond")});
    if (box.switches > 0)
        face.chips.push_back({std::to_string(box.switches) + " Switch"});
}

/// The predicate, on a second line from its `and` or `or` if it is long.
void addPredicateRows(const Node &node, Face &face)
{
    const auto addRow = [&](std::string text) { face.rows.push_back({.text = std::move(text), .isExpression = true}); };
    for (size_t most = 2 * maxLineLength; most >= maxLineLength; most -= 8) {
        const std::string text = spellPredicate(node, most);
        const size_t cut = std::min(text.find(" and "), text.find(" or "));
        if (text.size() > maxLineLength - 10 && cut <= maxLineLength && text.size() - cut <= maxLineLength + 1) {
            addRow(text.substr(0, cut));
            addRow(text.substr(cut + 1));
            return;
        }
    }
    if (std::string text = spellPredicate(node, maxLineLength); !text.empty())
        addRow(std::move(text));
}

Face ownerFace(const Node &node, bool open)
{
    const Role role = roleOf(node);
    Face face{.style = FaceStyle::Panel, .color = colorOf(opOf(node).category), .title = headingOf(node)};
    const bool namesFunction = role == Role::Call && !node.regions[0]->sourceName.empty();
    std::string_view name = namesFunction ? node.regions[0]->sourceName : node.name;
    if (name.starts_with("__inference_"))
        name.remove_prefix(12);
    if (name != node.op.name())
        face.subtitle = nameTail(withoutCallScopes(name), maxTitleLength - 6);
    if (isConditional(role)) {
        face.color = Color::Control;
        face.expression = spellPredicate(node, maxExpressionLength);
    } else if (std::ranges::any_of(node.regions, [](const Region *region) { return isInline(*region); })) {
        face.style = FaceStyle::Outlined;
        face.color = (role == Role::Loop) ? Color::Loop : Color::Group;
        face.hasNote = role == Role::Loop;
    } else if (iterates(node)) {
        face.color = Color::Loop;
    } else if (node.regions.size() == 1 && node.regions[0]->results.size() == 1
               && node.regions[0]->results[0].type().dtype == DType::Bool) {
        face.expression = spell(node.regions[0]->results[0]);
    }
    if (!open)
        addPredicateRows(node, face);
    return face;
}

Face regionFace(const Region &region, const Box &box, bool open)
{
    Face face{.style = FaceStyle::Outlined,
              .color = box.color,
              .title = nameTail(region.label(), maxTitleLength),
              .hasNote = true};
    if (!open && region.kind == RegionKind::Condition) {
        face.style = FaceStyle::Condition;
        addPredicateRows(*region.owner, face);
    }
    return face;
}

Face scopeFace(const Box &box, bool open)
{
    Face face{.style = FaceStyle::Outlined, .color = box.color, .title = nameTail(box.title, maxScopeLength)};
    if (box.kind == BoxKind::Frame) {
        face.title = "frame";
        face.subtitle = nameTail(box.title, maxTitleLength - 6);
        face.hasNote = true;
    } else if (box.kind == BoxKind::Side) {
        face.style = FaceStyle::Tinted;
        face.hasNote = true;
    } else if (box.kind == BoxKind::Unused) {
        face.subtitle = "by any output";
    } else {
        face.subtitle = shortened(printable(box.className), maxTitleLength - 4);
        if (open && !box.variations.empty())
            face.subtitle += (face.subtitle.empty() ? "" : ", ") + variationText(box);
        face.isDashed = box.kind == BoxKind::Repeat || box.kind == BoxKind::Slice || box.kind == BoxKind::Bundle;
        if (box.copies > 0)
            face.count = "× " + std::to_string(box.copies);
    }
    return face;
}

/// A closed group takes the boldest colour of its ops.
int prominenceOf(Color color)
{
    if (color == Color::Activation || color == Color::Random || color == Color::Other)
        return 3;
    return color == Color::Network ? 4 : color == Color::Shape ? 1 : 2;
}

/// An op that applies a matrix counts as a layer, whatever its family.
Color colorInGroup(const Node &node)
{
    const auto isMatrix = [](Value input) { return isWeight(input) && input.type().shape.rank() > 1; };
    const Color color = colorOf(opOf(node).category);
    return color == Color::Math && node.inputs.size() > 2 && isMatrix(node.inputs[1]) ? Color::Network : color;
}

/// The group itself, or the first block of a repeat, which stands for all.
const Box &exampleOf(const Hierarchy &tree, const Box &group)
{
    const Box *block = &group;
    while (block->kind == BoxKind::Repeat && !tree.boxes[block->children[0]].children.empty())
        block = &tree.boxes[block->children[0]];
    return *block;
}

/// How much an op says about the group that it is in.
int prominenceOf(const Node &node)
{
    const Op &op = opOf(node);
    if (op.role != Role::Plain)
        return 0;
    switch (op.meaning) {
    case Meaning::MatMul:
        return prominenceOf(Color::Network);
    case Meaning::AddBias:
        return prominenceOf(Color::Math);
    case Meaning::ReadVariable:
        return prominenceOf(Color::Shape);
    default:
        return prominenceOf(colorInGroup(node));
    }
}

/// Names the ops that stand out in a closed group, and gives it the colour of the first.
void addProminentOps(const Graph &graph, const Hierarchy &tree, const Box &group, Face &face)
{
    struct Tally {
        const Node *example;
        int count;
    };
    std::vector<Tally> tallies;
    int projections = 0;
    int products = 0;
    bool looksUp = false;
    std::vector<int> inside = exampleOf(tree, group).children;
    for (size_t next = 0; next < std::min(inside.size(), maxBoxesSampled); ++next) {
        const Box &box = tree.boxes[inside[next]];
        inside.insert(inside.end(), box.children.begin(), box.children.end());
        const Node *node = graph.find(box.node);
        if (box.kind != BoxKind::Node || prominenceOf(*node) == 0)
            continue;
        if (meaningOf(*node) == Meaning::MatMul)
            ++(std::ranges::any_of(node->inputs, isWeight) ? projections : products);
        looksUp |= meaningOf(*node) == Meaning::Gather && !node->inputs.empty() && isWeight(node->inputs[0])
                   && isFloat(node->inputs[0].type().dtype);
        const auto found = std::ranges::find(tallies, node->op, [](const Tally &tally) { return tally.example->op; });
        if (found == tallies.end())
            tallies.push_back({node, 1});
        else
            ++found->count;
    }
    std::ranges::stable_sort(tallies, std::greater(),
                             [](const Tally &tally) { return std::pair(prominenceOf(*tally.example), tally.count); });
    std::string text;
    for (const Tally &tally : tallies | std::views::take(4)) {
        const std::string longer = text + (text.empty() ? "" : ", ") + headingOf(*tally.example);
        if (text.empty() || longer.size() <= maxValueLength + 2)
            text = longer;
    }
    if (text.empty())
        return;
    face.rows.push_back({text});
    // An embedding and an attention should not look like the many boxes of plain layers.
    const std::string name = absl::AsciiStrToLower(group.title);
    const bool attends = products == 2 || (products == 1 && projections > 2)
                         || (projections + products > 0 && (name.ends_with("attn") || name.ends_with("attention")));
    face.color = looksUp && projections + products == 0 && group.nodes < maxEmbeddingNodes ? Color::Index
                 : attends && group.kind != BoxKind::Slice && !group.hasControlFlow()
                     ? Color::Activation
                     : colorInGroup(*tallies[0].example);
}

/// The main parts of a layer or of a repeat's blocks, such as "self_attn, mlp"; "" if there are no such parts.
std::string partNames(const Hierarchy &tree, const Box &group)
{
    if (group.kind != BoxKind::Repeat && tree.boxes[group.parent].kind != BoxKind::Repeat)
        return {};
    std::vector<int> parts = filtered(exampleOf(tree, group).children, [&](int child) {
        return tree.boxes[child].kind == BoxKind::Block || tree.boxes[child].kind == BoxKind::Group;
    });
    // A norm has no parts of its own.
    const auto isNamed = [&](int box) { return !tree.boxes[box].title.empty(); };
    if (parts.size() > 2) {
        std::erase_if(parts, [&](int part) {
            return tree.boxes[part].kind == BoxKind::Group && std::ranges::none_of(tree.boxes[part].children, isNamed);
        });
    }
    std::string text;
    for (const int part : parts)
        text += (text.empty() ? "" : ", ") + printable(tree.boxes[part].title);
    return parts.size() < 2 ? std::string() : shortened(text, maxScopeLength);
}

/// The name of the model's output that a node's output is, if a person chose that; else "".
std::string outputNameOf(const Graph &graph, const Node &node, int output)
{
    const Values &results = graph.root().results;
    const size_t index = output < node.outputCount() ? std::ranges::find(results, node.output(output)) - results.begin()
                                                     : results.size();
    const std::string name = index < graph.outputNames.size() ? graph.outputNames[index] : "";
    return name.find_first_of("/:") != std::string::npos || isGenericName(name) ? "" : name;
}

/// Where the whole would be cut off, the longest expressions give way, so that the rank and the numbers still show.
std::string shortShapeText(Value value)
{
    std::vector<std::string> dims = dimensionTexts(value);
    std::string text = shapeTextOf(value);
    while (characterCount(text) > maxTitleLength) {
        std::string &longest = *std::ranges::max_element(dims, {}, &std::string::size);
        if (longest.size() <= maxPlainDimension)
            break;
        longest = "…";
        text = "["
               + absl::StrJoin(transformed(dims, [](const std::string &dim) { return dim.empty() ? "?" : dim; }), ",")
               + "]";
    }
    return text;
}

bool isBranchSwitch(const Node &node)
{
    return roleOf(node) == Role::Switch && node.inputs.size() == 2 && node.inputs[1]
           && roleOf(*node.inputs[1].node) != Role::LoopCond;
}

} // namespace

Face faceOf(const Graph &graph, const Hierarchy &tree, const Box &box, bool open)
{
    if (box.kind == BoxKind::Root)
        return {.style = FaceStyle::Bare};
    const Node &node = *graph.find(box.node);
    if (box.kind == BoxKind::Node)
        return nodeFace(graph, tree, node, box.title);
    Face face = box.kind == BoxKind::Owner    ? ownerFace(node, open)
                : box.kind == BoxKind::Region ? regionFace(*node.regions[box.regionIndex], box, open)
                                              : scopeFace(box, open);
    face.hasNote &= open;
    if (open || face.style == FaceStyle::Condition)
        return face;
    face.style = FaceStyle::Stack;
    if (box.kind == BoxKind::Inputs) {
        face.color = Color::Other;
        const auto isAlike = [&](int input) {
            return typeOf(graph.find(tree.boxes[input].node)->output()) == typeOf(node.output());
        };
        face.rows.push_back({std::ranges::all_of(box.children, isAlike) ? typeOf(node.output()) : "types vary"});
        return face;
    }
    if (box.isGroup() && box.kind != BoxKind::Bank && box.kind != BoxKind::Unused) {
        addProminentOps(graph, tree, box, face);
        if (std::string parts = partNames(tree, box); !parts.empty()) {
            face.rows = {{std::move(parts)}};
            face.color = face.color == Color::Activation ? Color::Network : face.color;
        }
    }
    addContents(graph, tree, box, face);
    if (box.kind == BoxKind::Bank) {
        face.color = isDataflowControl(roleOf(node)) ? Color::Control : colorOf(opOf(node).category);
        face.chips.clear();
    }
    return face;
}

std::string rowText(Value value)
{
    if (unpacksWeight(*value.node))
        return typeOf(value.node->inputs[0]) + " → " + dtypeName(value.type().dtype);
    return storedBehind(*value.node) ? constantText(*value.node) : sizeText(value);
}

Face pillFace(std::string_view title)
{
    if (title.ends_with(":0"))
        title.remove_suffix(2);
    std::string text = nameTail(title, maxTitleLength);
    // A dotted name is better cut at a dot than in the middle of a word.
    if (const size_t dot = text.find('.');
        text.starts_with("…") && !text.starts_with("…/") && dot < text.size() * 2 / 3)
        text = "…" + text.substr(dot + 1);
    return {.style = FaceStyle::Pill, .title = std::move(text)};
}

Face captureFace(Value value)
{
    return pillFace(storedBehind(*value.node) ? constantText(*value.node) : shortName(value));
}

std::string resultTitle(const Graph &graph, const Region &region, size_t index)
{
    if (!region.owner)
        return index < graph.outputNames.size() ? graph.outputNames[index] : region.results[index].name();
    if (region.kind == RegionKind::Condition)
        return "continue?";
    if (region.kind != RegionKind::Body || !isLoop(*region.owner)) {
        if (region.results.size() == 1)
            return "result";
        const std::string name =
            isConditional(roleOf(*region.owner)) ? outputNameOf(graph, *region.owner, static_cast<int>(index)) : "";
        return name.empty() ? "result " + std::to_string(index) : name;
    }
    const LoopForm form = loopForm(*region.owner);
    const int carried = static_cast<int>(index) - form.firstResult;
    if (carried < 0)
        return "continue?";
    if (carried < form.carriedCount && form.firstParameter + carried < std::ssize(region.parameters))
        return "next " + shortName(region.parameters[form.firstParameter + carried]->output());
    const std::string name = outputNameOf(graph, *region.owner, carried);
    return "stack " + (name.empty() ? shortName(region.results[index]) : name);
}

std::string edgeLabel(Value value)
{
    const Node &node = *value.node;
    const Role role = roleOf(node);
    if (isBranchSwitch(node))
        return value.index == 1 ? "T" : "F";
    if (role == Role::SwitchN)
        return std::to_string(value.index);
    const ValueType &type = value.type();
    std::string label;
    if ((role == Role::Input || isConditional(role)) && type.dtype != DType::Unknown)
        label = typeOf(value);
    else if (type.shape.rank() > 0 && role != Role::Constant && !isHandle(type.dtype))
        label = shortShapeText(value);
    if (isConditional(role) && node.outputCount() > 1)
        label = std::to_string(value.index) + (label.empty() ? "" : ": " + label);
    return shortened(label, maxTitleLength);
}

Color edgeColor(Value value)
{
    if (isBranchSwitch(*value.node))
        return value.index == 1 ? Color::Then : Color::Else;
    return roleOf(*value.node) == Role::NextIteration ? Color::Loop : Color::Edge;
}

std::string tooltipOf(const Graph &graph, const Box &box)
{
    if (box.kind != BoxKind::Node && box.kind != BoxKind::Owner && box.kind != BoxKind::Region)
        return printable(groupName(box)) + "\n" + (box.className.empty() ? "" : printable(box.className) + ", ")
               + counted(box.nodes, "node");
    const Node &node = *graph.find(box.node);
    const std::string what = box.kind == BoxKind::Region ? node.regions[box.regionIndex]->label() : node.op.name();
    return printable(node.name) + "\n" + printable(what);
}

std::string tooltipOf(Value value)
{
    return printable(value.name()) + "\n" + typeOf(value);
}

} // namespace switchyard::diagram
