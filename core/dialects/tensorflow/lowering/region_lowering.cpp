#include "core/analysis/deciding_inputs.h"
#include "core/analysis/effects.h"
#include "core/analysis/infer_types.h"
#include "core/analysis/liveness.h"
#include "core/analysis/trip_count.h"
#include "core/analysis/value_analysis.h"
#include "core/dialects/onnx/onnx_dialect.h"
#include "core/dialects/onnx/ops/element_type.h"
#include "core/dialects/tensorflow/lowering/computed_defaults.h"
#include "core/dialects/tensorflow/lowering/expansion_rule.h"
#include "core/dialects/tensorflow/lowering/input_ranks.h"
#include "core/dialects/tensorflow/lowering/list_plan.h"
#include "core/dialects/tensorflow/lowering/lower_to_onnx.h"
#include "core/dialects/tensorflow/lowering/recurrence_rule.h"
#include "core/dialects/tensorflow/lowering/rules.h"
#include "core/dialects/tensorflow/ops/cudnn_ops.h"
#include "core/dialects/tensorflow/passes/variable_values.h"
#include "core/dialects/tensorflow/recurrent/recurrence_op.h"
#include "core/dialects/tensorflow/tensorflow_dialect.h"
#include "core/graph/helper_origins.h"
#include "core/ops/advice.h"
#include "core/ops/node_factory.h"
#include "core/ops/op_domains.h"
#include "core/ops/signatures.h"
#include "core/passes/flatten/host_loop.h"
#include "core/passes/simplify/simplify.h"
#include "core/support/context.h"
#include "core/support/ranges.h"
#include "core/support/text.h"

#include <fmt/format.h>

namespace switchyard::lowering {
namespace {

/// The remedy for a node that the graph must do without, until all of them are known and one cut can be named.
const Remedy cutItOff = Remedy("Cut it off with {}", Setting::Inputs) + Remedy(" or {}.", Setting::Outputs);

Error whyNoRule(const Graph &graph, const Node &node)
{
    const std::string &name = node.op.name();
    const auto mentions = [&name](std::string_view word) { return name.find(word) != std::string::npos; };
    const Node &variable = readsVariable(node) ? *node.inputs[0].node : node;
    if (roleOf(variable) == Role::Variable && !variable.findAttribute(savedValueAttribute))
        return Error("the variable has no saved value", "Put the checkpoint beside the model, or freeze the model.");
    if (roleOf(node) == Role::Variable || readsVariable(node))
        return Error("ONNX has no variables");
    if (mentions("Assign") || name.starts_with("Resource")) {
        const Remedy advice = adviceToRuleOut(graph, node);
        if (canRestateWrite(node))
            return Error("ONNX has no variables",
                         advice.empty() ? adviceToExposeState() : advice + " " + adviceToExposeState());
        return Error("ONNX has no variables", advice.empty() ? "A GraphDef can hold them: write a .pb file." : advice);
    }
    if (tensorflow_ops::isCudnnRnn(node))
        return Error("its weights or sizes are not constant, or it has a form that ONNX's layers lack", cutItOff);
    if (mentions("HashTable") || mentions("LookupTable"))
        return Error("ONNX can only look keys up in a static table whose entries are saved with the model", cutItOff);
    if (name.starts_with("RaggedTensor") && mentions("Variant"))
        return Error("ONNX has no variants, and only those of a map_fn whose function gives dense rows can go",
                     cutItOff);
    if (mentions("Dataset") || mentions("Iterator"))
        return Error("ONNX has no datasets", cutItOff);
    if (name.starts_with("Stack") || name.starts_with("TensorArrayGrad"))
        return Error("it holds state for the gradient of a loop",
                     Remedy("Leave the gradient out with {}.", Setting::Outputs));
    return Error(isKnown(node) ? "there is no rule for it" : "the op is unknown", cutItOff);
}

void requireOnnxDType(DType dtype)
{
    if (!isHandle(dtype) && onnxElementType(dtype) == 0)
        throw Error(fmt::format("ONNX runtimes do not compute with {} values", dtypeName(dtype)));
}

std::string findComplexObstacle(const Graph &graph)
{
    for (const Value &result : graph.root().results) {
        if (isComplex(result.type().dtype))
            return "an output is complex, and ONNX runtimes have no such dtype";
    }
    for (const Node *node : nodesWithin(graph.root())) {
        if (touchesComplex(*node) && !isControlFlow(roleOf(*node)) && !hasComplexRule(node->op))
            return fmt::format("there is no rule for a complex {}", node->op.name());
    }
    return {};
}

bool isWritableInOnnx(const Attribute &attribute)
{
    const auto isOnnxDType = [](DType dtype) { return onnxElementType(dtype) != 0; };
    if (const auto *dtype = std::get_if<DType>(&attribute))
        return isOnnxDType(*dtype);
    if (const auto *dtypes = std::get_if<std::vector<DType>>(&attribute))
        return !dtypes->empty() && std::ranges::all_of(*dtypes, isOnnxDType);
    return !std::holds_alternative<OpaqueAttribute>(attribute) && !std::holds_alternative<std::vector<Shape>>(attribute)
           && !isEmptyList(attribute);
}

/// limit - first, in int64. Where that would overflow it is the largest int64 or 0, which make as many trips.
Term distanceUpTo(Term first, Term limit)
{
    const Term distance = asInt64(limit) - asInt64(first);
    if (first.dtype() != DType::Int64 || first.isSameAs(first.integer(0)))
        return distance;
    return where(first < limit, where(distance < 0, first.integer(INT64_MAX), distance), 0);
}

/// Gives a new node or parameter the name of the one that it stands for.
void takeName(Term term, const Node &source)
{
    term.value().node->name = source.name;
    if (source.isParameter()) {
        term.value().node->outputNames = source.outputNames;
        term.value().node->origins = source.origins;
        term.value().node->attributes = source.attributes;
    }
}

/// Of the nodes that were made for an If, a Case or a loop, the one that gives its outputs stands for all of it.
Terms withOriginsOf(const Node &source, Terms outputs)
{
    if (Node *made = outputs.empty() ? nullptr : outputs[0].value().node;
        made && made->origins == helperOrigins(source))
        made->origins = source.origins;
    return outputs;
}

class RegionLowering {
public:
    RegionLowering(Graph &graph, PassReport &report)
        : m_report(report), m_graph(graph), m_uses(m_graph), m_lists(m_graph, m_uses),
          m_complexObstacle(findComplexObstacle(m_graph)), m_defaults(m_graph, m_uses),
          m_builder(m_graph, report.warnings, emitForRuntimes), m_isRefused(m_graph.idLimit())
    {
    }

    void run()
    {
        Region source = std::exchange(m_graph.root(), {});
        m_graph.dialect = &onnxDialect();
        m_graph.opset = loweredOpset;
        m_graph.fileDetails = nullptr;
        for (const Term &result : lowerRegion(source))
            m_graph.root().results.push_back(result.value());
        std::erase_if(m_graph.inputs, [this](GraphInput &input) {
            input.node = m_inputs[input.node->id];
            return !input.node;
        });
        markRemoved(source);
    }

    Builder &builder() { return m_builder; }

private:
    Term lowered(Value value) const { return value ? m_surroundings.lowered(value) : Term(); }

    Terms lowered(std::span<const Value> values) const
    {
        return transformed(values, [this](Value value) { return lowered(value); });
    }

    Terms lowerRegion(const Region &region, const Terms &arguments = {})
    {
        for (size_t i = 0; i < arguments.size(); ++i)
            m_surroundings.terms[keyOf(region.parameters[i]->output())] = arguments[i];
        for (const Node *node : region.nodes) {
            if (!m_defaults.servesOnlyADefault(*node))
                lowerNode(*node);
        }
        return lowered(region.results);
    }

    void lowerNode(const Node &node)
    {
        throwIfStopped();
        const Node *outer = m_builder.setSource(&node);
        const size_t firstNewId = m_graph.idLimit();
        Terms outputs;
        try {
            outputs = outputsOf(node);
        } catch (const Error &error) {
            outputs = keep(node, error.diagnostic());
        }
        for (int index = 0; index < std::min<int>(node.outputCount(), outputs.size()); ++index) {
            const Term output = m_surroundings.terms[keyOf(node.output(index))] = outputs[index];
            if (!output || m_lists.elementAtHand(node))
                continue;
            if (const ListFamily *family = m_lists.familyOf(node.output(index)))
                m_builder.refine(output, family->loweredType().shape);
            else if (!isHandle(node.outputs[index].dtype))
                m_builder.refine(output, loweredType(node.outputs[index]).shape);
            const Node &made = *output.value().node;
            if (made.id >= firstNewId && (index == 0 || !made.regions.empty()))
                takeName(output, node);
        }
        m_builder.setSource(outer);
    }

    Terms outputsOf(const Node &node)
    {
        switch (roleOf(node)) {
        case Role::Input:
            return {lowerInput(node)};
        case Role::If:
            return withOriginsOf(node,
                                 m_builder.branch(
                                     truthOf(lowered(node.inputs[0])), [&] { return lowerRegion(*node.regions[0]); },
                                     [&] { return lowerRegion(*node.regions[1]); }));
        case Role::Case: {
            const Term index = asScalar(lowered(node.inputs[0]));
            const size_t count = node.regions.size();
            Terms outputs = lowerCase(node, where(index < 0, static_cast<double>(count), index), 0, count);
            record(node, outputs, "Case to " + counted(static_cast<int64_t>(count) - 1, "If"),
                   "ONNX has no Case, so each If halves the range of the index.");
            return outputs;
        }
        case Role::Loop:
            if (!loopForm(node).condition)
                return lowerScan(loopForm(node));
            return mayCopyCondition(node) ? lowerWhile(node) : lowerWhileWithTestInside(node);
        default:
            if (const Value element = m_lists.elementAtHand(node))
                return {lowered(element)};
            if (node.op == recurrent::recurrenceOp())
                return lowerRecurrence(Call(node, m_surroundings));
            return applyRule(node);
        }
    }

    Terms applyRule(const Node &node)
    {
        if (touchesComplex(node) && !m_complexObstacle.empty())
            throw Error(m_complexObstacle,
                        Remedy("Choose real tensors with {}", Setting::Inputs) + Remedy(" and {}.", Setting::Outputs));
        if (touchesComplex(node))
            return lowerComplex(Call(node, m_surroundings));
        if (opOf(node).expand)
            return lowerExpansion(Call(node, m_surroundings));
        if (!isTensorFlowOp(node) || !Rules::instance().has(node.op.name()))
            throw whyNoRule(m_graph, node);
        const ListFamily *family = m_lists.familyOf(node);
        if (family && family->form == ListFamily::Form::Kept)
            throw Error(family->obstacle, Remedy("Choose tensors, and not lists, with {}", Setting::Inputs)
                                              + Remedy(" and {}.", Setting::Outputs));
        for (const Value &input : node.inputs) {
            requireOnnxDType(input.type().dtype);
            if (isHandle(input.type().dtype) && !family && !passesOn(node))
                throw Error("it takes a list or another handle");
        }
        for (const ValueType &output : node.outputs)
            requireOnnxDType(output.dtype);
        Terms outputs = Rules::instance().apply(Call(node, m_surroundings));
        outputs.resize(node.outputCount());
        for (int index = 0; index < node.outputCount(); ++index) {
            if (!outputs[index] && !m_uses.of(node.output(index)).empty())
                throw Error(fmt::format("its output '{}' is used", outputLabel(node, index)));
        }
        return outputs;
    }

    Terms keep(const Node &node, const Diagnostic &why)
    {
        if (!m_isRefused[node.id]) {
            m_isRefused[node.id] = true;
            // A cause from elsewhere is a whole sentence.
            std::string cause =
                why.cause.ends_with('.') ? "of this: " + why.cause.substr(0, why.cause.size() - 1) : why.cause;
            Remedy remedy = why.remedy;
            if (remedy == giveShapes && takesRanklessElement(node))
                remedy += " If they are known, give the TensorArray that it reads an element_shape, and export again.";
            m_report.refusals.push_back({node.id, node.name, node.op.name(), std::move(cause), std::move(remedy)});
        }
        // Without its regions, control flow must not be taken for what it was.
        Node &copy = m_graph.copyNode(node);
        if (!node.regions.empty() || roleOf(node) == Role::Input) {
            copy.op = tensorFlowOp(node.op.name() + "Stub");
            copy.signature = nullptr;
        }
        for (Value &input : copy.inputs)
            input = lowered(input).value();
        for (const auto &[name, attribute] : node.attributes) {
            if (name.starts_with('_') || !isWritableInOnnx(attribute))
                copy.attributes.erase(name);
        }
        // A signature counts and types the outputs by attributes that may have gone.
        const auto isLost = [&](const AttributeSignature &known) {
            return known.required && !copy.attributes.find(known.name);
        };
        if (copy.signature && std::ranges::any_of(copy.signature->attributes, isLost))
            copy.signature = nullptr;
        return m_builder.adopt(copy);
    }

    /// ONNX's defaults are constants. An input with any other is of an optional type, and an If chooses:
    ///
    ///     x --> OptionalHasElement --> If { OptionalGetElement(x) } else { the default }
    Term lowerInput(const Node &node)
    {
        if (node.inputs.empty() && node.parent->owner)
            throw Error("it lies inside a function");
        if (node.inputs.empty())
            return addInput(node, {});
        if (const Shape &own = node.inputs[0].type().shape;
            !node.parent->owner && !meetShapes(own, node.outputs[0].shape)) {
            m_builder.warn(
                fmt::format("'{}' has the shape {} and its default has {}, which ONNX does not allow, so it must "
                            "be fed.",
                            node.name, toString(node.outputs[0].shape), toString(own)),
                Remedy("To keep the default, give a {} that it fits.", Setting::Shape));
            return addInput(node, {});
        }
        if (m_defaults.isOptional(node)) {
            const Term given = addInput(node, m_builder.emit({"Optional"})[0]);
            const auto computeDefault = [&] {
                for (const Node *source : m_defaults.nodesOnlyFor(node))
                    lowerNode(*source);
                return Terms{lowered(node.inputs[0])};
            };
            const auto takeGiven = [&] { return Terms{op("OptionalGetElement", {given})}; };
            return m_builder.branch(op("OptionalHasElement", {given}), takeGiven, computeDefault)[0];
        }
        // A large constant of one value was lowered to an Expand, which cannot be a default.
        if (const Tensor *constant = constantOf(*node.inputs[0].node); constant && !node.parent->owner)
            return addInput(node, m_builder.constant(*constant));
        m_builder.warn(fmt::format("The default of '{}' is computed, and it is {}, so it cannot be fed in ONNX.",
                                   node.name, node.parent->owner ? "inside a function" : "an output of the same name"),
                       Remedy("Name it in {} to make it an input that must be fed.", Setting::Inputs));
        return op("Identity", {lowered(node.inputs[0])});
    }

    Term addInput(const Node &node, Term fallback)
    {
        Node &input = m_graph.makeNode({ownDomain, "Input"}, node.name);
        input.origins = node.origins;
        input.outputs = node.outputs;
        if (node.attributeOr(keptInputAttribute, false))
            input.attributes.set(keptInputAttribute, true);
        if (fallback)
            input.inputs = {fallback.value()};
        m_inputs[node.id] = &input;
        return m_builder.adopt(input)[0];
    }

    Terms lowerCase(const Node &node, Term index, size_t first, size_t end)
    {
        if (end - first == 1)
            return lowerRegion(*node.regions[first]);
        const size_t middle = (first + end) / 2;
        return m_builder.branch(
            index < static_cast<double>(middle), [&] { return lowerCase(node, index, first, middle); },
            [&] { return lowerCase(node, index, middle, end); });
    }

    ValueType loweredType(const ValueType &type) const
    {
        return m_complexObstacle.empty() ? withoutComplex(type) : type;
    }

    ValueType carriedType(const Node &loop, int index) const
    {
        const ListFamily *family = m_lists.familyOf(loop.output(index));
        if (family && family->form != ListFamily::Form::Kept)
            return family->loweredType();
        return isHandle(loop.outputs[index].dtype) ? lowered(loop.inputs[index]).value().type()
                                                   : loweredType(loop.outputs[index]);
    }

    ValueType elementType(const ScannedList &list) const
    {
        const ListFamily &family = *m_lists.familyOf(list.output);
        return {family.dtype, family.elementShape};
    }

    /// The element before the first, which no run that succeeds in TensorFlow reads.
    Term standInForElement(const ScannedList &list)
    {
        const ValueType type = elementType(list);
        const Term zero = m_builder.constant(Tensor::zeros(type.dtype, {}));
        return expand(zero, {abs(zero.ints(type.shape.dims()))});
    }

    Terms lowerWhile(const Node &loop)
    {
        const Region &condition = *loop.regions[0];
        const Region &body = *loop.regions[1];
        const LoopTests tests = findLoopTests(loop);
        const auto test = [&](const Terms &variables) {
            lowerRegion(condition, variables);
            Term all;
            for (const Term &other : lowered(tests.others))
                all = all ? all & truthOf(other) : truthOf(other);
            return all;
        };
        const Terms first = lowered(loop.inputs);
        const Term enters = test(first);
        Term count;
        bool countFitsInt32 = true;
        for (const auto &[counter, limit, inclusive] : tests.bounds) {
            const Term trips = distanceUpTo(first[counter], lowered(limit)) + (inclusive ? 1 : 0);
            const bool fitsInt32 =
                first[counter].dtype() == DType::Int32 && isIterationNumber(loop, counter) && !inclusive;
            countFitsInt32 = countFitsInt32 && fitsInt32;
            count = !count ? trips : countFitsInt32 ? minimum(count, trips) : lesser(count, trips);
        }

        std::vector<int> carried;
        std::vector<int> scanned;
        Terms carriedFirst;
        std::vector<ValueType> types;
        for (int index = 0; index < loop.outputCount(); ++index) {
            const ScannedList *list = m_lists.scannedList(loop.output(index));
            if (list)
                scanned.push_back(index);
            if (list && list->readsOfPrevious.empty())
                continue;
            carried.push_back(index);
            carriedFirst.push_back(list && !list->opening ? standInForElement(*list) : first[index]);
            types.push_back(list ? elementType(*list) : carriedType(loop, index));
        }
        const auto makeTrip = [&](Term iteration, const Terms &parameters) {
            Terms variables = first;
            for (size_t i = 0; const int index : carried) {
                takeName(variables[index] = parameters[i++], *body.parameters[index]);
                // ONNX Runtime changes its iteration number in place, so only a copy of it may be handed on.
                if (isIterationNumber(loop, index) && first[index].dtype() == DType::Int32)
                    variables[index] = narrowed(iteration, DType::Int32);
            }
            const Terms next = lowerRegion(body, variables);
            const auto nextOf = [&next](int index) { return next[index]; };
            return Trip{transformed(carried, nextOf), transformed(scanned, nextOf), enters ? test(next) : Term()};
        };
        const Terms results = m_builder.loop(count, enters, carriedFirst, makeTrip, std::move(types));

        Terms outputs(loop.outputCount());
        auto result = results.begin();
        for (const int index : carried)
            outputs[index] = *result++;
        for (const int index : scanned) {
            const Term rows = *result++;
            m_builder.refine(rows, m_lists.familyOf(loop.output(index))->loweredType().shape);
            const ScannedList &list = *m_lists.scannedList(loop.output(index));
            // With no trips, a scan output has 0 for each dimension that is open.
            const Term all =
                !list.opening
                    ? rows
                    : concat({unsqueeze(first[index], {0}), reshape(rows, {dimOf(rows, 0), shapeOf(first[index])})}, 0);
            outputs[index] = bufferStartingWith(Call(*list.maker, m_surroundings), all,
                                                enters || list.opening ? dimOf(all, 0) : count);
        }
        record(
            loop, results,
            fmt::format("While to a {}Loop, {}", enters ? "" : "counted ", counted(std::ssize(scanned), "scan output")),
            enters ? "A Loop is told whether to go on, so the condition is tested before it and at the end of its body."
                   : "Its condition only compares counters with limits, so the number of trips is known at its start.");
        return outputs;
    }

    Terms lowerWhileWithTestInside(const Node &loop)
    {
        std::vector<ValueType> types;
        for (int index = 0; index < loop.outputCount(); ++index)
            types.push_back(carriedType(loop, index));
        const auto makeTrip = [&](Term, const Terms &variables) -> Trip {
            for (size_t i = 0; i < variables.size(); ++i)
                takeName(variables[i], *loop.regions[1]->parameters[i]);
            const Term goesOn = truthOf(lowerRegion(*loop.regions[0], variables)[0]);
            const auto runBody = [&] { return lowerRegion(*loop.regions[1], variables); };
            return {.next = m_builder.branch(goesOn, runBody, [&] { return variables; }), .goesOn = goesOn};
        };
        Terms outputs = m_builder.loop({}, m_builder.constant(Tensor::scalar(true)), lowered(loop.inputs), makeTrip,
                                       std::move(types));
        record(loop, outputs, "While to a Loop around an If",
               "Its condition draws random numbers or holds a loop, so it is tested in one place only.");
        return outputs;
    }

    /// A loop with no condition, which takes a slice of each scanned input in each trip, and stacks rows.
    Terms lowerScan(const LoopForm &form)
    {
        const Node &loop = *form.loop;
        if (form.scannedCount == 0 || form.tripLimit || form.firstCondition || form.firstParameter != 0)
            throw Error("there is no rule for a loop of this form");
        const Terms inputs = lowered(std::span(loop.inputs).subspan(form.firstInput));
        const Term count = dimOf(inputs[form.carriedCount], form.axisOfScanned(0).axis);
        const auto makeTrip = [&](Term iteration, Terms arguments) {
            for (int index = 0; index < form.carriedCount; ++index)
                takeName(arguments[index], *form.body->parameters[index]);
            for (int index = 0; index < form.scannedCount; ++index) {
                const auto [axis, isReversed] = form.axisOfScanned(index);
                arguments.push_back(
                    gather(inputs[form.carriedCount + index], isReversed ? count - 1 - iteration : iteration, axis));
            }
            const Terms results = lowerRegion(*form.body, arguments);
            const auto next = results.begin() + form.firstResult;
            return Trip{{next, next + form.carriedCount}, {next + form.carriedCount, results.end()}};
        };
        std::vector<ValueType> types;
        for (int index = 0; index < form.carriedCount; ++index)
            types.push_back(carriedType(loop, index));
        Terms outputs =
            m_builder.loop(count, {}, {inputs.begin(), inputs.begin() + form.carriedCount}, makeTrip, std::move(types));
        record(loop, outputs, fmt::format("{} to a counted Loop", titleOf(loop)),
               "It makes one trip for each slice of its inputs.");
        for (int index = 0; index < loop.outputCount() - form.carriedCount; ++index) {
            const auto [axis, isReversed] = form.axisOfStacked(index);
            Term &rows = outputs[form.carriedCount + index];
            rows = isReversed ? gather(rows, count - 1 - iota(count)) : rows;
            rows = axis == 0 ? rows : moveAxis(rows, 0, static_cast<int>(axis));
        }
        return outputs;
    }

    void record(const Node &node, const Terms &outputs, std::string summary, std::string reason)
    {
        withOriginsOf(node, outputs);
        if (!outputs.empty() && isHostLoop(node))
            outputs[0].value().node->attributes.set(hostLoopAttribute, true);
        if (!outputs.empty())
            m_report.add({.kind = RewriteKind::Lowered,
                          .subject = node.name,
                          .summary = std::move(summary),
                          .reason = std::move(reason),
                          .removed = {node.id},
                          .added = {outputs[0].value().node->id}});
    }

    PassReport &m_report;
    Graph &m_graph;
    const Uses m_uses;
    const ListPlan m_lists;
    /// Why complex values cannot become pairs of real ones, or "".
    const std::string m_complexObstacle;
    const ComputedDefaults m_defaults;
    Builder m_builder;
    Surroundings m_surroundings{m_builder, m_uses, m_lists};
    /// By the id of a TensorFlow input, the ONNX input that is fed in its place.
    std::unordered_map<NodeId, Node *> m_inputs;
    std::vector<bool> m_isRefused;
};

/// An If or a Loop needs an output, even if it is only there for the effects of an op that was kept.
void giveOutput(Graph &graph, Node &owner)
{
    for (Region *region : owner.regions) {
        region->append(makeConstant(graph, owner.name + "/done", Tensor::scalar(true)));
        region->nodes.back()->origins = owner.origins;
        region->results.push_back(region->nodes.back()->output());
    }
    owner.outputs = {{.dtype = DType::Bool}};
}

/// Removes what the rules left unused, and their marks.
void tidy(Graph &graph, bool fold)
{
    PassContext unreported = {.fold = fold};
    simplify(graph, unreported);
    for (Node *node : nodesWithin(graph.root())) {
        node->attributes.erase(fitsMark);
        node->attributes.erase(layoutMark);
        if (!node->regions.empty() && node->outputs.empty())
            giveOutput(graph, *node);
    }
    // The written file names its open dimensions.
    analyzeValues(graph, Evaluation::ForShapes,
                  openDimensionNames(graph).empty() ? std::nullopt : std::optional(SizeOptions()));
}

void nameCut(const Graph &graph, std::vector<Refusal> &refusals)
{
    std::vector<const Node *> unwanted;
    for (const Refusal &refusal : refusals) {
        if (refusal.remedy == cutItOff && graph.find(refusal.node))
            unwanted.push_back(graph.find(refusal.node));
    }
    Remedy advice = unwanted.empty() ? cutItOff : adviceToCutAfter(unwanted);
    const auto hasOwnAdvice = [](const Node *node) { return !adviceOnDomain(node->op).empty(); };
    if (const auto advised = std::ranges::find_if(unwanted, hasOwnAdvice); advised != unwanted.end())
        advice = adviceOnDomain((*advised)->op) + advice;
    for (Refusal &refusal : refusals)
        refusal.remedy = refusal.remedy == cutItOff ? advice : refusal.remedy;
}

} // namespace

void lowerRegions(Graph &graph, const Graph &original, PassContext &context)
{
    RegionLowering lowering(graph, context.report);
    lowering.run();
    nameCut(original, context.report.refusals);
    // If that was asked for already, the refusal of the variable itself says what else it takes.
    for (Refusal &refusal : context.report.refusals) {
        if (context.fit.stateAsIo && std::ranges::count(refusal.remedy.hints(), Hint(Setting::StateAsIo)) > 0)
            refusal.remedy = {};
    }
    const auto outputShapes = transformed(graph.root().results, [](Value output) { return output.type().shape; });
    tidy(graph, context.fold);
    lowering.builder().restoreRefinedShapes();
    for (size_t i = 0; const Value &output : graph.root().results) {
        Shape &shape = output.node->outputs[output.index].shape;
        shape = meetShapes(shape, outputShapes[i++]).value_or(shape);
    }
}

} // namespace switchyard::lowering
