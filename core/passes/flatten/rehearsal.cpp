#include "core/passes/flatten/rehearsal.h"

#include "core/graph/walk.h"
#include "core/ops/kernel_call.h"
#include "core/support/ranges.h"
#include "core/tensor/cast.h"
#include "core/tensor/rearrange.h"

#include <fmt/format.h>

#include <set>

namespace switchyard {
namespace {

Size madeUpDimension(Value value, size_t axis)
{
    return Size(Symbol{.name = fmt::format("axis {} of {}", axis, keyOf(value)), .range = {.lowest = 0}});
}

/// The first choice is 0 for an index or a count, and 1 for a scale.
Tensor fillerOf(DType dtype, int choice)
{
    const bool isZero = dtype == DType::String || (choice == 0) != isFloat(dtype);
    return isZero ? Tensor::zeros(dtype, {}) : math::scalarOf(dtype, 1);
}

} // namespace

Size whenIdle(const Size &size, const IdleSizes &idle)
{
    if (idle.empty() || size.number())
        return size;
    return size.substituted([&idle](const Symbol &symbol) {
        const auto found = idle.find(symbol.name);
        return found == idle.end() ? Size(symbol) : Size(found->second);
    });
}

Rehearsal::Rehearsal(const Emitter &emit, const Node &node, std::vector<Freedom> freedoms, const IdleSizes &idle)
    : m_emit(emit), m_node(node), m_freedoms(std::move(freedoms)), m_idle(idle), m_source(0, OpId::parameter()),
      m_copy(node.id, node.op)
{
    m_copy.signature = node.signature;
    m_copy.attributes = node.attributes;
    m_copy.outputNames = node.outputNames;
    for (const Value &input : node.inputs) {
        m_copy.inputs.push_back(input ? m_source.output(m_source.outputCount()) : Value());
        m_source.outputs.push_back(input ? input.type() : ValueType());
    }
}

bool Rehearsal::hasOpenRank() const
{
    for (size_t index = 0; index < m_freedoms.size(); ++index) {
        if (m_freedoms[index] != Freedom::None && !m_node.inputs[index].type().shape.hasRank())
            return true;
    }
    return false;
}

/// Unknown ranks become `rank` for input 0, and `otherRank` for the others.
void Rehearsal::shapeForms(int rank, int otherRank)
{
    m_forms.assign(m_freedoms.size(), {});
    for (size_t index = 0; index < m_forms.size(); ++index) {
        if (m_freedoms[index] == Freedom::None)
            continue;
        const Value input = m_node.inputs[index];
        ValueSizes sizes = sizesOf(input);
        sizes.dims.resize(input.type().shape.hasRank() ? sizes.dims.size() : index == 0 ? rank : otherRank);
        for (size_t axis = 0; axis < sizes.dims.size(); ++axis)
            sizes.dims[axis] = sizes.dims[axis].isKnown() ? sizes.dims[axis] : madeUpDimension(input, axis);
        m_forms[index].dims = std::move(sizes.dims);
        if (m_freedoms[index] == Freedom::Sizes && std::ranges::all_of(sizes.elements, &Size::isKnown))
            m_forms[index].elements = std::move(sizes.elements);
    }
}

/// Each once.
Sizes Rehearsal::openSizes() const
{
    Sizes open;
    std::set<std::string> seen;
    for (const Form &form : m_forms) {
        for (const Sizes *sizes : {&form.dims, &form.elements})
            std::ranges::copy_if(*sizes, std::back_inserter(open), [&seen](const Size &size) {
                return !size.number() && seen.insert(size.key()).second;
            });
    }
    return open;
}

/// Nothing if no run has such sizes.
std::optional<StandIns> Rehearsal::inputsFor(const NumberOf &numberOf, int filler) const
{
    bool isPossible = true;
    const auto numbersIn = [&](const Sizes &sizes, int64_t lowest) {
        Dims numbers;
        for (const Size &size : sizes) {
            const std::optional<int64_t> number = size.number() ? size.number() : numberOf(size);
            isPossible = isPossible && number >= lowest;
            numbers.push_back(number.value_or(0));
        }
        return numbers;
    };
    StandIns made;
    for (size_t index = 0; index < m_forms.size(); ++index) {
        StandIns::Input &input = made.inputs.emplace_back();
        if (m_freedoms[index] == Freedom::None)
            continue;
        const DType dtype = m_node.inputs[index].type().dtype;
        input.dims = numbersIn(m_forms[index].dims, 0);
        const Dims elements = numbersIn(m_forms[index].elements, INT32_MIN);
        input.elements = elements.empty() ? fillerOf(dtype, filler) : Tensor::ofInts(dtype, input.dims, elements);
    }
    return isPossible ? std::optional(std::move(made)) : std::nullopt;
}

bool Rehearsal::passesRule(StandIns &made)
{
    std::vector<KnownValue> values(made.inputs.size());
    SmallVector<const KnownValue *, 4> given;
    for (size_t index = 0; index < values.size(); ++index) {
        if (m_freedoms[index] != Freedom::None)
            m_source.outputs[index].shape = made.inputs[index].dims;
        if (const Tensor *known = m_node.inputs[index] ? m_emit.knownValue(m_node.inputs[index]) : nullptr)
            values[index].elements = *known;
        else if (!m_forms[index].elements.empty())
            values[index].elements = made.inputs[index].elements;
        given.push_back(values[index].elements ? &values[index] : nullptr);
    }
    m_copy.outputs.clear();
    for (const ValueType &type : m_node.outputs)
        m_copy.outputs.push_back({.dtype = type.dtype});
    std::vector<KnownValue> unused(m_copy.outputs.size());
    try {
        InferCall call(m_copy, given, unused);
        if (opOf(m_node).infer)
            opOf(m_node).infer(call);
    } catch (const Error &) {
        return false;
    }
    for (const ValueType &type : m_copy.outputs)
        made.outputs.push_back(type.shape);
    return true;
}

/// A kernel checks more than a type rule does. One that needs a run, or would take long, is not asked.
bool Rehearsal::passesKernel(const StandIns &made)
{
    constexpr double mostElements = 1 << 20;
    if (!opOf(m_node).evaluate || isStateful(m_node))
        return true;
    Tensors inputs(made.inputs.size());
    SmallVector<const Tensor *, 4> given;
    Tensors outputs(m_node.outputCount());
    try {
        for (size_t index = 0; index < inputs.size(); ++index) {
            const StandIns::Input &input = made.inputs[index];
            if (input.elements && static_cast<double>(elementCount(input.dims)) > mostElements)
                return true;
            if (input.elements)
                inputs[index] = math::broadcastTo(input.elements, input.dims);
            else if (const Tensor *known = m_node.inputs[index] ? m_emit.knownValue(m_node.inputs[index]) : nullptr)
                inputs[index] = *known;
            given.push_back(inputs[index] ? &inputs[index] : nullptr);
        }
        KernelCall call(m_copy, given, outputs, nullptr);
        opOf(m_node).evaluate(call);
    } catch (const Error &) {
        return false;
    }
    return true;
}

bool Rehearsal::takesOddSizes()
{
    for (int rank = 0; rank <= (hasOpenRank() ? 2 : 0); ++rank) {
        shapeForms(rank, rank);
        std::map<std::string, int64_t> places;
        for (const Size &size : openSizes()) {
            const Size rest = whenIdle(size, m_idle);
            for (const Symbol *symbol : rest.symbols())
                places.emplace(symbol->name, places.size());
        }
        const auto passes = [&](const std::function<int64_t(int64_t place)> &numberAt) {
            const auto valueOf = [&](const Symbol &symbol) { return Size(numberAt(places.at(symbol.name))); };
            std::optional<StandIns> made =
                inputsFor([&](const Size &size) { return whenIdle(size, m_idle).substituted(valueOf).number(); }, 0);
            return !made || passesRule(*made);
        };
        const auto large = [](int64_t place) { return 1009 + 12 * place; };
        if (!passes(large)
            || (!places.empty() && !(passes([](int64_t) { return 0; }) && passes([](int64_t) { return 1; }))))
            return false;
        constexpr int64_t mostEmptied = 4;
        for (int64_t empty = 0; places.size() > 1 && empty < std::min(std::ssize(places), mostEmptied); ++empty) {
            if (!passes([&](int64_t place) { return place == empty ? 0 : large(place); }))
                return false;
        }
    }
    return true;
}

/// An open size often must match a fixed one, or hold a window, a count or a shape that the node spells out.
Dims Rehearsal::likelyNumbers() const
{
    static constexpr int64_t largest = 1 << 20;
    std::set<int64_t> numbers = {1, 2, 3, 4, 8, 16, 64};
    const auto add = [&numbers](std::span<const int64_t> some) {
        int64_t sum = 0;
        int64_t product = 1;
        for (const int64_t number : some) {
            const int64_t size = std::abs(std::clamp(number, -largest, largest));
            numbers.insert({size, size + 1});
            sum += size;
            product = std::min(product * std::max<int64_t>(size, 1), largest);
        }
        numbers.insert({sum, sum + 1, product});
    };
    for (const Value &input : m_node.inputs) {
        if (!input)
            continue;
        add(input.type().shape.dims());
        for (const Sizes &sizes : {sizesOf(input).dims, sizesOf(input).elements}) {
            const Sizes idle = transformed(sizes, [this](const Size &size) { return whenIdle(size, m_idle); });
            add(transformed(idle, [](const Size &size) { return size.number().value_or(0); }));
        }
    }
    for (const auto &[name, attribute] : m_node.attributes) {
        if (const auto *several = std::get_if<Ints>(&attribute))
            add({several->data(), several->size()});
        else if (const auto *one = std::get_if<int64_t>(&attribute))
            add({one, 1});
        else if (const auto *shape = std::get_if<Shape>(&attribute))
            add(shape->dims());
    }
    return {numbers.upper_bound(0), numbers.lower_bound(largest)};
}

/// Gives all open sizes one number, smallest first, and then each in turn another.
std::optional<StandIns> Rehearsal::search(bool keepsIdle, int64_t least)
{
    // These bound the time of a search that finds nothing.
    int rulesLeft = hasOpenRank() ? 100 : 1000;
    int kernelsLeft = 100;
    const auto idleNumberOf = [&](const Size &size) {
        return keepsIdle ? whenIdle(size, m_idle).number() : std::nullopt;
    };
    const Sizes free = filtered(openSizes(), [&](const Size &size) { return !idleNumberOf(size); });
    const auto attempt = [&](int64_t usual, const Size &odd, int64_t other) -> std::optional<StandIns> {
        const auto numberOf = [&](const Size &size) {
            return idleNumberOf(size).value_or(size == odd ? other : usual);
        };
        const auto isTooSmall = [&](const Size &dim) { return !dim.number() && numberOf(dim) < least; };
        if (std::ranges::any_of(m_forms, [&](const Form &form) { return std::ranges::any_of(form.dims, isTooSmall); }))
            return std::nullopt;
        for (const int filler : {0, 1}) {
            std::optional<StandIns> made =
                --rulesLeft > 0 && kernelsLeft > 0 ? inputsFor(numberOf, filler) : std::nullopt;
            if (!made || !passesRule(*made))
                return std::nullopt;
            // Runtimes differ most on what is empty.
            for (int index = 0; index < m_node.outputCount(); ++index) {
                if (std::ranges::count(made->outputs[index].dims(), 0)
                    > std::ranges::count(m_node.outputs[index].shape.dims(), 0))
                    return std::nullopt;
            }
            if (passesKernel(*made))
                return made;
            --kernelsLeft;
        }
        return std::nullopt;
    };
    if (free.empty())
        return attempt(1, {}, 0);
    Dims others = likelyNumbers();
    const Dims usuals = others;
    others.push_back(0);
    for (const int64_t usual : usuals) {
        if (auto made = attempt(usual, {}, 0))
            return made;
        for (const Size &odd : free.size() > 1 || usual == usuals.back() ? free : Sizes()) {
            for (const int64_t other : others) {
                if (auto made = other == usual ? std::nullopt : attempt(usual, odd, other))
                    return made;
            }
        }
    }
    return std::nullopt;
}

std::optional<StandIns> Rehearsal::findStandIns(int64_t least)
{
    // Kernels tend to take a scalar for data, and a vector of one for a scalar, where runtimes do not.
    constexpr std::pair<int, int> ranks[] = {{1, 0}, {1, 1}, {2, 0}, {2, 1}, {2, 2}, {3, 0}, {3, 1},
                                             {3, 3}, {4, 0}, {4, 1}, {4, 4}, {5, 5}, {0, 0}, {0, 1}};
    for (const auto &[rank, otherRank] : std::span(ranks).first(hasOpenRank() ? std::size(ranks) : 1)) {
        shapeForms(rank, otherRank);
        const auto isIdle = [this](const Size &size) { return whenIdle(size, m_idle).number().has_value(); };
        for (const bool keepsIdle : {true, false}) {
            if (keepsIdle && std::ranges::none_of(openSizes(), isIdle))
                continue;
            if (auto made = search(keepsIdle, least))
                return made;
        }
    }
    return std::nullopt;
}

} // namespace switchyard
