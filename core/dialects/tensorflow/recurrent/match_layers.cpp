// With x for the inputs, and f, g and k for activations, ONNX's cells are these. Each gate is f of an affine map.
//
//     RNN     h' = f(x W + h R + b)
//     GRU     h' = z h + (1 - z) g(x W + (r h) R + b)      or      ... g(x W + r (h R + b2) + b)
//     LSTM    c' = forget c + input g(x W + h R + b)       h' = output k(c')
//
// A gate is found by dividing a state's next form by each atom in turn, and seeing whether the rest fits.

#include "core/dialects/tensorflow/recurrent/match_layers.h"

#include "core/tensor/elementwise.h"
#include "core/tensor/rearrange.h"

#include <set>

namespace switchyard::recurrent {
namespace {

/// An activation and what it is applied to.
struct Applied {
    Activation activation;
    Form argument;
};

/// An affine map. A matrix that is absent is zero.
struct Weights {
    std::map<int, Tensor> ofSources;
    Tensor ofState;
    Row bias;
};

/// A form as `gate * state + (1 - gate) * fresh`.
struct Blend {
    Applied gate;
    Form fresh;
};

/// 1 - f(x), which for these two is f(-x).
std::optional<Applied> complementOf(const Applied &gate)
{
    if (gate.activation.name != "Sigmoid" && gate.activation.name != "HardSigmoid")
        return std::nullopt;
    return Applied{gate.activation, gate.argument * -1};
}

/// Takes a multiple of `part` out of a form, and gives the multiplier.
Row takeMultiple(Form &form, const Form &part)
{
    const auto &[factors, unit] = *part.terms.begin();
    Row multiplier = form.coefficientOf(factors);
    for (size_t column = 0; column < unit.size(); ++column)
        multiplier[column] = unit[column] == 0 ? 0 : multiplier[column] / unit[column];
    form = form - part * Form::constant(multiplier);
    return multiplier;
}

Tensor joinedRows(const std::vector<Row> &rows)
{
    Row all;
    for (const Row &row : rows)
        all.insert(all.end(), row.begin(), row.end());
    return tensorOf(all).reshaped({1, std::ssize(all)});
}

/// Each of its tries gives nothing if the forms do not fit.
class LayerMatcher {
public:
    LayerMatcher(const Atoms &atoms, const std::vector<Form> &sources, const StateChange &hidden)
        : m_atoms(atoms), m_sources(sources), m_hidden(hidden), m_units(hidden.now.width)
    {
    }

    std::optional<Layer> tryRnn() const
    {
        const Applied next = asApplied(m_hidden.next);
        return assemble({.op = "RNN", .activations = {next.activation}}, {weightsOf(next.argument)});
    }

    std::optional<Layer> tryGru() const
    {
        for (const Blend &blend : blendsOf(m_hidden)) {
            const Applied fresh = asApplied(blend.fresh);
            const Cell cell = {.op = "GRU", .activations = {blend.gate.activation, fresh.activation}};
            for (const int atom : fresh.argument.atoms()) {
                if (auto layer = tryResetGate(cell, blend.gate.argument, fresh.argument, atom))
                    return layer;
            }
        }
        return std::nullopt;
    }

    std::optional<Layer> tryLstm(const StateChange &memory) const
    {
        if (memory.now.width != m_units)
            return std::nullopt;
        for (const int atom : gatesIn(m_hidden.next)) {
            const auto [shown, rest] = divide(m_hidden.next, atom);
            const Applied squashed = shown == memory.next ? Applied{identity(), shown} : asApplied(shown);
            if (!rest.terms.empty() || squashed.argument != memory.next)
                continue;
            for (const MemoryUpdate &update : updatesOf(memory)) {
                if (auto layer = assembleLstm(memory, update, appliedAt(atom), squashed.activation))
                    return layer;
            }
        }
        return std::nullopt;
    }

private:
    /// A form as `forget * state + input * fresh`.
    struct MemoryUpdate {
        Applied forget;
        Applied input;
        Form fresh;
    };

    static Activation identity() { return {"Affine", {1, 0}}; }

    Applied appliedAt(int atom) const { return {m_atoms[atom].activation, m_atoms[atom].source}; }

    Applied asApplied(const Form &form) const
    {
        const Atom *atom = m_atoms.find(form);
        return atom && atom->kind == Atom::Kind::Activated ? Applied{atom->activation, atom->source}
                                                           : Applied{identity(), form};
    }

    Factors gatesIn(const Form &form) const
    {
        Factors gates = form.atoms();
        std::erase_if(gates, [this](int atom) { return m_atoms[atom].kind != Atom::Kind::Activated; });
        return gates;
    }

    std::vector<Blend> blendsOf(const StateChange &state) const
    {
        std::vector<Blend> blends;
        for (const int atom : gatesIn(state.next)) {
            const auto [quotient, whenShut] = divide(state.next, atom);
            const Form whenOpen = whenShut + quotient;
            if (whenOpen == state.now)
                blends.push_back({appliedAt(atom), whenShut});
            else if (const auto gate = complementOf(appliedAt(atom)); gate && whenShut == state.now)
                blends.push_back({*gate, whenOpen});
        }
        return blends;
    }

    std::vector<MemoryUpdate> updatesOf(const StateChange &memory) const
    {
        std::vector<MemoryUpdate> updates;
        for (const int forget : gatesIn(memory.next)) {
            const auto [kept, added] = divide(memory.next, forget);
            for (const int input : kept == memory.now ? gatesIn(added) : Factors()) {
                if (const auto [fresh, rest] = divide(added, input); rest.terms.empty())
                    updates.push_back({appliedAt(forget), appliedAt(input), fresh});
            }
        }
        // Some cells couple the two gates.
        for (const Blend &blend : blendsOf(memory)) {
            if (const auto input = complementOf(blend.gate))
                updates.push_back({blend.gate, *input, blend.fresh});
        }
        return updates;
    }

    std::optional<Weights> weightsOf(const Form &form) const { return weightsOf(form, m_hidden.now); }

    /// Nothing unless the form is an affine map of the sources and of `state`.
    std::optional<Weights> weightsOf(const Form &form, const Form &state) const
    {
        Weights weights = {.bias = form.coefficientOf({})};
        for (const auto &[factors, scale] : form.terms) {
            if (factors.empty())
                continue;
            const Atom &atom = m_atoms[factors[0]];
            if (factors.size() > 1 || atom.kind != Atom::Kind::Projected)
                return std::nullopt;
            const auto source = std::ranges::find(m_sources, atom.source);
            if (source == m_sources.end() && atom.source != state)
                return std::nullopt;
            Tensor &sum = source == m_sources.end() ? weights.ofState
                                                    : weights.ofSources[static_cast<int>(source - m_sources.begin())];
            const Tensor matrix = math::apply(math::Binary::Multiply, atom.matrix, tensorOf(scale));
            sum = sum ? math::apply(math::Binary::Add, sum, matrix) : matrix;
        }
        return weights;
    }

    /// The atom is either the reset gate itself, or the product of a matrix with the gated state.
    std::optional<Layer> tryResetGate(Cell cell, const Form &update, const Form &fresh, int atom) const
    {
        cell.resetsAfter = m_atoms[atom].kind == Atom::Kind::Activated;
        const Form &source = m_atoms[atom].source;
        const Applied reset =
            cell.resetsAfter ? appliedAt(atom) : asApplied(divide(source, m_hidden.now.atoms()[0]).quotient);
        if (reset.activation != cell.activations[0])
            return std::nullopt;
        if (!cell.resetsAfter) {
            if (!divide(source, m_hidden.now.atoms()[0]).remainder.terms.empty())
                return std::nullopt;
            return assemble(std::move(cell), {weightsOf(update), weightsOf(reset.argument), weightsOf(fresh, source)});
        }
        const auto [gated, rest] = divide(fresh, atom);
        const std::optional<Weights> inner = weightsOf(gated);
        std::optional<Weights> outer = weightsOf(rest);
        if (!inner || !outer || !inner->ofSources.empty() || outer->ofState)
            return std::nullopt;
        outer->ofState = inner->ofState;
        return assemble(std::move(cell), {weightsOf(update), weightsOf(reset.argument), outer}, inner->bias);
    }

    std::optional<Layer> assembleLstm(const StateChange &memory, MemoryUpdate update, Applied output,
                                      const Activation &squash) const
    {
        if (update.forget.activation != output.activation || update.input.activation != output.activation)
            return std::nullopt;
        const Applied fresh = asApplied(update.fresh);
        Cell cell = {.op = "LSTM", .activations = {output.activation, fresh.activation, squash}};
        const Tensor peepholes =
            joinedRows({takeMultiple(update.input.argument, memory.now), takeMultiple(output.argument, memory.next),
                        takeMultiple(update.forget.argument, memory.now)});
        if (std::ranges::count(peepholes.values<float>(), 0.0F) < peepholes.size())
            cell.peepholes = peepholes;
        return assemble(std::move(cell), {weightsOf(update.input.argument), weightsOf(output.argument),
                                          weightsOf(update.forget.argument), weightsOf(fresh.argument)});
    }

    /// The gates are in ONNX's order. `gatedBias` is the last gate's second bias.
    std::optional<Layer> assemble(Cell cell, const std::vector<std::optional<Weights>> &gates,
                                  const Row &gatedBias = {}) const
    {
        std::set<int> sources;
        for (const std::optional<Weights> &gate : gates) {
            if (!gate)
                return std::nullopt;
            for (const auto &[source, matrix] : gate->ofSources)
                sources.insert(source);
        }
        if (sources.empty())
            return std::nullopt;
        const auto orZeros = [this](const Tensor &matrix, int64_t rows) {
            return matrix ? matrix : Tensor::zeros(DType::Float32, {rows, m_units});
        };
        Tensors weights;
        Tensors recurrence;
        std::vector<Row> biases;
        for (const std::optional<Weights> &gate : gates) {
            Weights own = gate.value_or(Weights());
            Tensors parts;
            for (const int source : sources)
                parts.push_back(orZeros(own.ofSources[source], m_sources[source].width));
            weights.push_back(math::moveAxis(math::concat(parts, 0), 0, 1));
            recurrence.push_back(math::moveAxis(orZeros(own.ofState, m_units), 0, 1));
            biases.push_back(own.bias);
        }
        biases.resize(2 * gates.size(), Row(m_units, 0.0));
        if (!gatedBias.empty())
            biases.back() = gatedBias;
        const int64_t rows = std::ssize(gates) * m_units;
        cell.weights = math::concat(weights, 0).reshaped({1, rows, weights[0].dim(1)});
        cell.recurrence = math::concat(recurrence, 0).reshaped({1, rows, m_units});
        cell.biases = joinedRows(biases);
        return Layer{std::move(cell), {sources.begin(), sources.end()}};
    }

    const Atoms &m_atoms;
    const std::vector<Form> &m_sources;
    const StateChange &m_hidden;
    int64_t m_units;
};

/// A layer whose states are all among `open`.
Layer matchLayer(const Atoms &atoms, const std::vector<Form> &sources, const std::vector<StateChange> &states,
                 const std::set<int> &open)
{
    const auto withStates = [](Layer layer, std::vector<int> own) {
        layer.states = std::move(own);
        return layer;
    };
    for (const int hidden : open) {
        const LayerMatcher matcher(atoms, sources, states[hidden]);
        if (const auto layer = matcher.tryRnn())
            return withStates(*layer, {hidden});
        if (const auto layer = matcher.tryGru())
            return withStates(*layer, {hidden});
        for (const int memory : open) {
            if (const auto layer = memory == hidden ? std::nullopt : matcher.tryLstm(states[memory]))
                return withStates(*layer, {hidden, memory});
        }
    }
    throw NoMatch();
}

} // namespace

std::vector<Layer> matchLayers(const Atoms &atoms, std::vector<Form> inputs, const std::vector<StateChange> &states)
{
    std::set<int> open;
    for (int state = 0; state < std::ssize(states); ++state)
        open.insert(state);
    std::vector<Layer> layers;
    do {
        const Layer &layer = layers.emplace_back(matchLayer(atoms, inputs, states, open));
        inputs.push_back(states[layer.states[0]].next);
        for (const int state : layer.states)
            open.erase(state);
    } while (!open.empty());
    return layers;
}

} // namespace switchyard::recurrent
