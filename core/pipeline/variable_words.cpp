// A framework flattens a loop's state and forgets its names, so they are guessed from the computation. The next value
// of a variable is first followed back to its *maker*, past whatever only rearranges or masks it:
//
//     c' = select(done, c, reshape(f * c + i * tanh(g)))
//                                  ^^^^^^^^^^^^^^^^^^^ the maker, which has the form of an LSTM's cell
//
// The word comes from the maker's form, or else from a name that someone chose nearby, or else from a scope.

#include "core/pipeline/variable_words.h"

#include "core/analysis/value_names.h"
#include "core/dialects/call_scopes.h"
#include "core/dialects/result_kinds.h"
#include "core/graph/walk.h"
#include "core/ops/control_flow.h"
#include "core/ops/dialect.h"
#include "core/ops/idioms.h"
#include "core/support/ranges.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <array>
#include <ranges>
#include <set>

namespace switchyard {
namespace {

constexpr int maxChainLength = 32;
constexpr size_t maxWordLength = 19;
constexpr size_t maxNodesSearched = 64;

std::string firstOf(std::initializer_list<std::string> words)
{
    const auto *found = std::ranges::find_if_not(words, &std::string::empty);
    return found == words.end() ? "" : *found;
}

/// "next_BeamProbs_2" as "beam_probs"; "" if it is what a framework calls its own machinery, or is no short word.
std::string asWord(std::string_view name)
{
    std::string word;
    for (size_t i = 0; i < name.size(); ++i) {
        if (i > 0 && absl::ascii_isupper(name[i]) && absl::ascii_islower(name[i - 1]))
            word += '_';
        word += absl::ascii_tolower(name[i]);
    }
    word.erase(word.find_last_not_of("0123456789_.:") + 1);
    std::string_view rest = word;
    for (const std::string_view prefix : {"next_", "new_", "initial_", "init_", "final_"})
        rest.remove_prefix(rest.starts_with(prefix) ? prefix.size() : 0);
    for (const std::string_view suffix : {"_layer", "_wrapper"})
        rest.remove_suffix(rest.ends_with(suffix) ? suffix.size() : 0);
    constexpr std::string_view machinery[] = {"while",  "cond",    "body",      "loop",    "if",     "map",
                                              "scan",   "step",    "zero",      "zeros",   "ones",   "like",
                                              "array",  "list",    "helper",    "dropout", "read",   "lookup",
                                              "assert", "truediv", "tensordot", "stack",   "output", "call"};
    const std::vector<std::string> parts = absl::StrSplit(std::string(rest), '_');
    const auto isPlain = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
    const bool isTelling = !isGenericName(std::string(rest)) && rest.size() <= maxWordLength
                           && absl::ascii_isalpha(rest.front()) && std::ranges::all_of(rest, isPlain)
                           && std::ranges::find_first_of(parts, machinery) == parts.end();
    return isTelling ? std::string(rest) : "";
}

/// The value's own name, if a person chose it.
std::string chosenWord(Value value)
{
    const std::string name = lastPartOf(value.name().substr(0, value.name().rfind("_output_")));
    const std::string word = asWord(name);
    // Frameworks name a node after its op, or after the function that makes it: "Sum", "concat", "Maximum_1".
    const bool isUsual = value.node->isParameter() || isNamedAfterOp(name, *value.node) || absl::ascii_isupper(name[0])
                         || absl::StrContains(absl::AsciiStrToLower(value.node->op.name()), word);
    return isUsual ? "" : word;
}

/// What the file calls a parameter, less the number that TorchScript gives each assignment: "cache.17".
std::string ownWord(const Node &parameter)
{
    const std::string name = lastPartOf(parameter.output().name());
    const auto isMadeUp = [&name](const char *part) { return absl::StrContains(name, part); };
    if (isGenericName(name) || std::ranges::any_of(std::array{"::", "_output_", "_subgraph"}, isMadeUp))
        return {};
    const size_t dot = name.find_last_not_of("0123456789");
    return dot > 0 && dot + 1 < name.size() && name[dot] == '.' ? name.substr(0, dot) : name;
}

bool is(Value value, Meaning meaning)
{
    return meaningOf(*value.node) == meaning;
}

Values operandsOf(Value value)
{
    return transformed(filtered(value.node->inputs, [](Value input) { return bool(input); }), sourceOf);
}

/// Whether a test holds of the value, or of one of the few that it is most nearly computed from.
template <class Test>
bool comesFrom(Value value, int depth, Test passes)
{
    Values level = {sourceOf(value)};
    for (int step = 0; step <= depth && !std::ranges::any_of(level, passes); ++step) {
        Values next;
        for (const Value &reached : step < depth ? level : Values())
            std::ranges::copy(operandsOf(reached), std::back_inserter(next));
        next.resize(std::min(next.size(), maxNodesSearched));
        level = std::move(next);
    }
    return !level.empty();
}

auto isKind(ResultKind kind)
{
    return [kind](Value value) { return resultKindOf(value) == kind; };
}

/// An LSTM's `f * c + i * tanh(g)` gives "c". Its `o * tanh(c)`, and a GRU's `u * h + (1 - u) * tanh(g)`, give "h".
std::string cellWord(Value maker)
{
    const auto isGatedSum = [](Value sum) {
        return is(sum, Meaning::Add)
               && std::ranges::all_of(operandsOf(sum), [](Value term) { return is(term, Meaning::Multiply); })
               && comesFrom(sum, 2, isKind(ResultKind::Squashed));
    };
    if (isGatedSum(maker))
        return comesFrom(maker, 2, [](Value factor) { return is(factor, Meaning::Subtract); }) ? "h" : "c";
    const auto isSquashedCell = [&](Value factor) {
        return resultKindOf(factor) == ResultKind::Squashed && comesFrom(factor, 1, isGatedSum);
    };
    return is(maker, Meaning::Multiply) && comesFrom(maker, 1, isSquashedCell) ? "h" : "";
}

class Describer {
public:
    Describer(const Graph &graph, const Node &loop) : m_graph(graph), m_loop(loop), m_form(loopForm(loop))
    {
        for (const Node *node : m_form.body->nodes) {
            if (node->outputCount() > 0 && isEmbedding(node->output()))
                m_tokens.insert(keyOf(sourceOf(node->inputs[1])));
        }
        for (int index = 0; index < m_form.carriedCount; ++index) {
            const ValueType &type = m_form.parameter(index).type();
            m_hasMask = m_hasMask || (type.dtype == DType::Bool && type.shape.rank() != 0);
        }
    }

    std::string describe(int index, const std::string &stable) const
    {
        const Value variable = m_form.parameter(index);
        const Value first = sourceOf(m_form.first(index));
        const Value next = sourceOf(m_form.next(index));
        // A stable name tells namesakes apart with "#2", which pruning may change.
        const std::string usual = stable.substr(0, stable.find('#'));
        if (variable.name() != variable.node->name)
            return variable.name();
        if (m_form.condition && !shownNamesOf(first).empty())
            return shownNamesOf(first).front() + (next == variable ? "" : "'");
        if (const std::string own = ownWord(*variable.node); !own.empty())
            return m_form.condition ? usual : own;
        // An input with a default may be only a stored first state.
        if (roleOf(*first.node) == Role::Input && (m_form.condition || first.node->inputs.empty()))
            return m_form.condition ? usual : lastPartOf(first.name());
        if (holdsRows(first) || holdsRows(next))
            return rowsWord(index);
        if (isCounter(variable, next)) {
            const bool isNumbered = stable.starts_with('v') && absl::ascii_isdigit(stable.back());
            // A constant that several nodes share has the name of any one of them.
            const bool tells = usual.ends_with("counter") || !asWord(usual).empty();
            return m_form.condition && usual == stable && !isNumbered && tells ? usual
                                                                               : firstOf({chosenWord(first), "step"});
        }
        const DType dtype = variable.type().dtype;
        if (dtype == DType::Bool)
            return firstOf({chosenWord(first), flagWord(variable, makerOf(next)), chosenAlong(next), "flag"});
        return firstOf({first.node->inputs.empty() || next == variable ? chosenWord(first) : "", formWord(next),
                        chosenAlong(next), chosenWord(first), m_tokens.contains(keyOf(variable)) ? "ids" : "",
                        resultWord(index), updateWord(variable, makerOf(next)), scopeWord(makerOf(next)),
                        scopeWord(first), isFloat(dtype) ? "state" : "value"});
    }

private:
    bool isInside(Value value) const
    {
        const Region *region = value.node->parent;
        for (int step = 0; region && region->owner != &m_loop && step < maxChainLength; ++step)
            region = region->enclosing();
        return region && region->owner == &m_loop;
    }

    /// Whether each iteration computes it anew.
    bool isFresh(Value value) const
    {
        return isInside(value) && !value.node->isParameter() && !value.node->inputs.empty();
    }

    bool isEmbedding(Value value) const
    {
        return resultKindOf(value) == ResultKind::LookedUp && isFloat(value.type().dtype)
               && !isInside(sourceOf(value.node->inputs[0]));
    }

    std::optional<ListAccess> accessOf(Value value) const
    {
        return m_graph.dialect->idioms().listAccessOf(*value.node);
    }

    bool holdsRows(Value value) const
    {
        const std::optional<ListAccess> access = accessOf(value);
        return value.type().dtype == DType::Variant || (access && value.index < access->listOutputs);
    }

    static bool isCounter(Value variable, Value next)
    {
        const Values operands = operandsOf(next);
        return isInteger(variable.type().dtype) && variable.type().shape.rank() <= 0 && is(next, Meaning::Add)
               && operands.size() == 2 && operands[0] == variable && constantOf(*operands[1].node);
    }

    /// The value that this one rearranges, masks or chooses; null if it is a maker.
    Value contentOf(Value value) const
    {
        const Node &node = *value.node;
        const Op &op = opOf(node);
        Values choices;
        if (isConditional(op.role) || op.role == Role::Call)
            choices =
                transformed(node.regions, [&](const Region *region) { return sourceOf(region->results[value.index]); });
        else if (op.role == Role::Merge || op.meaning == Meaning::Select)
            choices = operandsOf(value);
        else if (!node.inputs.empty() && node.inputs[0] && !isEmbedding(value) && op.meaning != Meaning::Concat
                 && (op.copiesFrom || op.meaning == Meaning::Cast || absl::StrContains(node.name, "dropout")))
            return isInside(sourceOf(node.inputs[0])) ? sourceOf(node.inputs[0]) : Value();
        if (op.meaning == Meaning::Select && !choices.empty())
            choices.erase(choices.begin());
        // A step that is skipped keeps the old value or gives zeros, and that is usually the first choice.
        const auto fresh =
            std::find_if(choices.rbegin(), choices.rend(), [this](Value choice) { return isFresh(choice); });
        return fresh == choices.rend() ? Value() : *fresh;
    }

    /// From the value to its maker.
    Values chainOf(Value value) const
    {
        Values chain = {sourceOf(value)};
        while (const Value content = chain.size() < maxChainLength ? contentOf(chain.back()) : Value())
            chain.push_back(content);
        return chain;
    }

    Value makerOf(Value value) const { return chainOf(value).back(); }

    std::string chosenAlong(Value value) const
    {
        for (const Value &link : chainOf(value)) {
            if (std::string word = chosenWord(link); !word.empty())
                return word;
        }
        return {};
    }

    std::string formWord(Value value) const
    {
        const Value maker = makerOf(value);
        switch (resultKindOf(maker)) {
        case ResultKind::CellState:
            return "c";
        case ResultKind::HiddenState:
            return "h";
        case ResultKind::BestScores:
            return "scores";
        case ResultKind::BestPlaces:
        case ResultKind::ChosenIds:
            return "ids";
        case ResultKind::Probabilities:
            return absl::StrContains(absl::AsciiStrToLower(maker.node->name), "attention") ? "alignments" : "probs";
        case ResultKind::EncodedIds:
            return "embedding";
        case ResultKind::LogProbabilities:
            return "log_probs";
        default:
            break;
        }
        if (isEmbedding(maker))
            return "embedding";
        // A beam search ranks all pairs of a beam and a token, and then takes each place apart.
        if (isInteger(value.type().dtype) && comesFrom(maker, 3, isKind(ResultKind::BestPlaces))) {
            if (is(maker, Meaning::Modulo))
                return "ids";
            if (is(maker, Meaning::FloorDivide) || is(maker, Meaning::Divide))
                return "parents";
        }
        if (is(maker, Meaning::Add) && comesFrom(maker, 3, isKind(ResultKind::LogProbabilities)))
            return "log_probs";
        const std::optional<ListAccess> access = accessOf(maker);
        return access && access->kind == ListAccess::Kind::Read ? "input" : cellWord(maker);
    }

    /// By how the next value follows from this one.
    std::string updateWord(Value variable, Value maker) const
    {
        const ValueType &type = variable.type();
        if (isInteger(type.dtype) && type.shape.rank() != 0 && m_hasMask && is(maker, Meaning::Add))
            return "lengths";
        if (std::ranges::count(operandsOf(maker), variable) == 0)
            return {};
        constexpr std::pair<Meaning, const char *> words[] = {{Meaning::Add, "total"},
                                                              {Meaning::Multiply, "product"},
                                                              {Meaning::Maximum, "highest"},
                                                              {Meaning::Minimum, "lowest"},
                                                              {Meaning::Concat, "history"}};
        for (const auto &[meaning, word] : words) {
            if (is(maker, meaning))
                return word;
        }
        return {};
    }

    std::string flagWord(Value variable, Value maker) const
    {
        if (is(maker, Meaning::Or) || isTested(variable, true))
            return "finished";
        return isTested(variable, false) ? "running" : "";
    }

    /// Whether the loop's condition reads the variable, or its negation.
    bool isTested(Value variable, bool isNegated) const
    {
        const Region *condition = m_form.condition;
        const Value test = condition ? condition->results[0] : m_form.nextCondition;
        const Value own = condition ? condition->parameters[parameterIndex(*variable.node)]->output() : variable;
        const auto readsIt = [own](Value value) {
            return comesFrom(value, 2, [own](Value read) { return read == own; });
        };
        return test && comesFrom(test, 3, [&](Value part) {
                   return (!isNegated || is(part, Meaning::Not)) && readsIt(part);
               });
    }

    /// The innermost scope that says something, and that the loop itself does not lie in.
    std::string scopeWord(Value value) const
    {
        const std::vector<std::string> around = absl::StrSplit(m_loop.name, '/');
        const std::vector<std::string> scopes = absl::StrSplit(withoutCallScopes(value.node->name), '/');
        for (const std::string &scope : scopes | std::views::reverse | std::views::drop(1)) {
            if (const std::string word = asWord(scope); !word.empty() && std::ranges::count(around, scope) == 0)
                return word.ends_with("cell") ? "h" : word;
        }
        return {};
    }

    /// After the loop's result, or the model's output that is made of it alone.
    std::string resultWord(int index) const
    {
        const Value result = m_loop.output(index);
        for (size_t output = 0; output < std::min(m_graph.outputNames.size(), maxNodesSearched); ++output) {
            const Value given = sourceOf(m_graph.root().results[output]);
            const std::optional<ListAccess> access = accessOf(given);
            const std::string &name = m_graph.outputNames[output];
            if (given == result || (access && access->list && sourceOf(access->list) == result))
                return isNamedAfterOp(lastPartOf(name), *given.node) ? "" : asWord(lastPartOf(name));
        }
        return {};
    }

    /// A list is named after what each iteration puts in it.
    std::string rowsWord(int index) const
    {
        const std::optional<ListAccess> write = accessOf(makerOf(m_form.next(index)));
        const Value item = write && !write->items.empty() ? write->items.front() : Value();
        const std::string word =
            item ? firstOf({formWord(item), chosenAlong(item), resultWord(index), scopeWord(makerOf(item))})
                 : resultWord(index);
        return word.empty() ? "rows" : word + "_rows";
    }

    const Graph &m_graph;
    const Node &m_loop;
    const LoopForm m_form;
    /// The values that pick rows of an embedding.
    std::set<uint64_t> m_tokens;
    /// Whether the loop carries a flag for each sequence of a batch.
    bool m_hasMask = false;
};

} // namespace

std::vector<std::string> wordsForVariables(const Graph &graph, const Node &loop, const std::vector<std::string> &stable)
{
    const Describer describer(graph, loop);
    std::vector<std::string> words;
    for (int index = 0; index < std::ssize(stable); ++index)
        words.push_back(firstOf({describer.describe(index, stable[index]), "value"}));
    return words;
}

std::string wordForStep(const Node &parameter)
{
    const LoopForm form = loopForm(*parameter.parent->owner);
    if (&parameter == form.iterationParameter)
        return firstOf({ownWord(parameter), "i"});
    const int index = parameterIndex(parameter) - form.firstParameter;
    if (index < form.carriedCount || index >= form.carriedCount + form.scannedCount)
        return {};
    const Value whole = sourceOf(form.first(index));
    const std::string name = roleOf(*whole.node) == Role::Input ? lastPartOf(whole.name()) : chosenWord(whole);
    return firstOf({ownWord(parameter), name.empty() ? "input" : name + "_t"});
}

} // namespace switchyard
