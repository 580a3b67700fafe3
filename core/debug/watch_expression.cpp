#include "core/debug/watch_expression.h"

#include "core/debug/array_rows.h"
#include "core/debug/present_values.h"
#include "core/debug/typed_names.h"
#include "core/exec/frame_plan.h"
#include "core/support/parse_number.h"
#include "core/support/ranges.h"
#include "core/support/text.h"
#include "core/tensor/cast.h"
#include "core/tensor/fail.h"
#include "core/tensor/rearrange.h"
#include "core/tensor/reduce.h"

#include <charconv>

namespace switchyard {
namespace {

using math::Binary;
using math::Reduction;
using math::Unary;

Tensor real(const Tensor &tensor)
{
    return math::cast(tensor, DType::Float64);
}

Tensor truth(const Tensor &tensor)
{
    return math::cast(tensor, DType::Bool);
}

Tensor reduceAll(Reduction reduction, const Tensor &tensor)
{
    return math::reduce(reduction, tensor, math::axisRange(0, tensor.rank()), false);
}

template <Unary op>
Tensor ofEach(const Tensor *x)
{
    return math::apply(op, real(*x));
}

template <Reduction reduction>
Tensor ofWhole(const Tensor *x)
{
    return reduceAll(reduction, real(*x));
}

constexpr std::pair<std::string_view, Tensor (*)(const Tensor *)> functions[] = {
    {"abs", ofEach<Unary::Abs>},
    {"sqrt", ofEach<Unary::Sqrt>},
    {"exp", ofEach<Unary::Exp>},
    {"log", ofEach<Unary::Log>},
    {"isnan", ofEach<Unary::IsNan>},
    {"isinf", ofEach<Unary::IsInf>},
    {"min", ofWhole<Reduction::Min>},
    {"max", ofWhole<Reduction::Max>},
    {"sum", ofWhole<Reduction::Sum>},
    {"mean", ofWhole<Reduction::Mean>},
    {"norm",
     [](const Tensor *x) { return math::apply(Unary::Sqrt, reduceAll(Reduction::Sum, ofEach<Unary::Square>(x))); }},
    {"any", [](const Tensor *x) { return reduceAll(Reduction::Max, truth(*x)); }},
    {"all", [](const Tensor *x) { return reduceAll(Reduction::Min, truth(*x)); }},
    {"size", [](const Tensor *x) { return Tensor::scalar(x->size()); }}};

enum Precedence { Either, Both, Negation, Comparison, Sum, Product, Prefix };

struct Operator {
    std::string_view symbol;
    Precedence precedence;
    Binary op;
};

/// A symbol comes before any that it begins with.
constexpr Operator operators[] = {{"or", Either, Binary::Or},
                                  {"||", Either, Binary::Or},
                                  {"and", Both, Binary::And},
                                  {"&&", Both, Binary::And},
                                  {"==", Comparison, Binary::Equal},
                                  {"!=", Comparison, Binary::NotEqual},
                                  {"<=", Comparison, Binary::LessEqual},
                                  {">=", Comparison, Binary::GreaterEqual},
                                  {"<", Comparison, Binary::Less},
                                  {">", Comparison, Binary::Greater},
                                  {"+", Sum, Binary::Add},
                                  {"-", Sum, Binary::Subtract},
                                  {"*", Product, Binary::Multiply},
                                  {"/", Product, Binary::Divide},
                                  {"%", Product, Binary::FloorMod}};

Tensor applyOperator(const Operator &used, const Tensor &a, const Tensor &b)
{
    if (used.precedence <= Both)
        return math::apply(used.op, truth(a), truth(b));
    // A float32 that is shown as 0.1 should equal 0.1.
    const bool isNarrow = used.precedence == Comparison && (a.dtype() == DType::Float32 || b.dtype() == DType::Float32);
    const DType dtype = isNarrow ? DType::Float32 : DType::Float64;
    return math::apply(used.op, math::cast(a, dtype), math::cast(b, dtype));
}

Tensor subscript(const Tensor *operands)
{
    const int64_t index = math::cast(operands[1], DType::Int64).toInt();
    const int64_t length = operands[0].dim(0);
    if (index < -length || index >= length)
        math::fail("Index {} is outside an axis of size {}.", index, length);
    return math::rowOf(operands[0], index < 0 ? index + length : index);
}

bool isNameCharacter(char character)
{
    return std::isalnum(static_cast<unsigned char>(character))
           || std::string_view("_./:#'").find(character) != std::string_view::npos;
}

bool isCarriedNow(const Machine &machine, Value value)
{
    return machine.event().isOfLoop()
           && std::ranges::find(machine.loopVariables(), value) != machine.loopVariables().end();
}

/// Of namesakes, the one that the run is nearest to.
Value nearest(const Machine &machine, const Values &candidates)
{
    return *std::ranges::max_element(candidates, {}, [&machine](Value value) {
        return isCarriedNow(machine, value) ? INT64_MAX : machine.passOf(*value.node);
    });
}

} // namespace

class Expression::Parser {
public:
    Parser(std::string_view text, const ControlMap &map, std::vector<Term> &terms)
        : m_text(text), m_rest(text), m_map(map), m_terms(terms)
    {
        if (const Graph *before = map.ancestry().before.get(); before && before != &map.graph())
            m_file.emplace(*before);
    }

    void parse()
    {
        // A name that stands alone needs no quotes, whatever signs it has.
        if (Values candidates = valuesWhollyNamed(m_text); !candidates.empty())
            return m_terms.push_back({.candidates = std::move(candidates)});
        parseFrom(Either);
        if (skipSpace(); !m_rest.empty())
            fail("an operator");
    }

private:
    [[noreturn]] void fail(std::string_view wanted) const
    {
        throw Error(fmt::format("In '{}', {} was expected {}.", shortened(m_text, 60), wanted,
                                m_rest.empty() ? "at the end" : "before '" + shortened(m_rest, 12) + "'"),
                    "Write it like i == 7 or max(abs(state.h)) > 100.");
    }

    void skipSpace() { m_rest.remove_prefix(std::min(m_rest.find_first_not_of(" \t"), m_rest.size())); }

    bool take(std::string_view symbol)
    {
        skipSpace();
        const bool isWord = std::isalpha(symbol.front());
        if (!m_rest.starts_with(symbol)
            || (isWord && m_rest.size() > symbol.size() && isNameCharacter(m_rest[symbol.size()])))
            return false;
        m_rest.remove_prefix(symbol.size());
        return true;
    }

    void expect(std::string_view symbol)
    {
        if (!take(symbol))
            fail("'" + std::string(symbol) + "'");
    }

    void addCall(int operandCount, std::function<Tensor(const Tensor *)> apply)
    {
        m_terms.push_back({.operandCount = operandCount, .apply = std::move(apply)});
    }

    /// An operand, and all the operators after it that bind at least as tightly as `lowest`.
    void parseFrom(int lowest)
    {
        constexpr int deepest = 100;
        if (++m_depth > deepest)
            throw Error("The expression is nested too deeply.");
        parseOperand();
        const auto takes = [&](const Operator &candidate) {
            return candidate.precedence >= lowest && take(candidate.symbol);
        };
        for (const Operator *used; (used = std::ranges::find_if(operators, takes)) != std::end(operators);) {
            parseFrom(used->precedence + 1);
            addCall(2, [used](const Tensor *operands) { return applyOperator(*used, operands[0], operands[1]); });
        }
        --m_depth;
    }

    void parseOperand()
    {
        if (take("not") || take("!")) {
            parseFrom(Negation);
            return addCall(1, [](const Tensor *x) { return math::apply(Unary::Not, truth(*x)); });
        }
        if (take("-")) {
            parseFrom(Prefix);
            return addCall(1, ofEach<Unary::Negate>);
        }
        if (take("(")) {
            parseFrom(Either);
            expect(")");
        } else if (!takeCall() && !takeConstant()) {
            parseName();
        }
        while (take("[")) {
            do {
                parseFrom(Either);
                addCall(2, subscript);
            } while (take(","));
            expect("]");
        }
    }

    bool takeCall()
    {
        for (const auto &[name, function] : functions) {
            const std::string_view start = m_rest;
            if (take(name) && take("(")) {
                parseFrom(Either);
                expect(")");
                addCall(1, function);
                return true;
            }
            m_rest = start;
        }
        return false;
    }

    bool takeConstant()
    {
        const bool isTrue = take("true") || take("True");
        if (isTrue || take("false") || take("False"))
            return m_terms.push_back({.constant = Tensor::scalar(isTrue)}), true;
        double number = 0;
        const auto [end, error] = std::from_chars(m_rest.begin(), m_rest.end(), number);
        if (error != std::errc()
            || (end != m_rest.end() && (std::isalpha(static_cast<unsigned char>(*end)) || *end == '_')))
            return false;
        m_rest.remove_prefix(end - m_rest.begin());
        m_terms.push_back({.constant = Tensor::scalar(number)});
        return true;
    }

    Values valuesInFile(std::string_view name) const { return m_file ? m_file->findValues(name) : Values(); }

    bool isWholeName(std::string_view name) const
    {
        return !valuesCalled(m_map, name).empty() || !valuesInFile(name).empty();
    }

    /// Whether the text is whole names or numbers, with slashes between them.
    bool isQuotient(std::string_view text) const
    {
        for (size_t slash = text.rfind('/'); slash != std::string_view::npos && slash > 0;
             slash = text.rfind('/', slash - 1)) {
            if (!isWholeName(text.substr(0, slash)))
                continue;
            const std::string_view divisor = text.substr(slash + 1);
            return parseNumber<double>(std::string(divisor)) || isWholeName(divisor) || isQuotient(divisor);
        }
        return false;
    }

    [[noreturn]] static void failAsMissing(std::string_view name)
    {
        throw Error(fmt::format("There is no loop variable or tensor '{}' in this stage.", shortened(name, 80)),
                    "If conversion removed it, use the stage 'before'.");
    }

    /// A name that the file has must not be read as anything else, so it fails if its values have gone.
    Values presentValues(const Values &inFile, std::string_view name) const
    {
        Values heirs = heirsOf(m_map, inFile);
        if (heirs.empty() && !inFile.empty())
            failAsMissing(name);
        return heirs;
    }

    Values valuesWhollyNamed(std::string_view name) const
    {
        Values found = valuesCalled(m_map, name);
        const Values inFile = valuesInFile(name);
        if (found.empty())
            return presentValues(inFile, name);
        // A function's own tensor must not pass for its namesake at the top level.
        const auto top = std::ranges::find_if(inFile, [](Value value) { return !value.node->parent->owner; });
        if (inFile.size() > 1 && top != inFile.end()) {
            const auto standsForTop = [&top](Value value) {
                return std::ranges::count(value.node->origins, top->node->id) > 0;
            };
            if (std::ranges::none_of(found, standsForTop))
                found.push_back(presentValues({*top}, name).front());
        }
        return found;
    }

    /// Whole names win over an ending, also where they make a division.
    Values valuesMeant(std::string_view name, bool isQuoted) const
    {
        if (Values found = valuesWhollyNamed(name); !found.empty() || (!isQuoted && isQuotient(name)))
            return found;
        const Values found = valuesEndingIn(m_map, name);
        return found.empty() && m_file ? presentValues(valuesEndingIn(*m_file, name), name) : found;
    }

    void parseName()
    {
        const bool isQuoted = take("\"");
        const auto end = isQuoted ? std::ranges::find(m_rest, '"') : std::ranges::find_if_not(m_rest, isNameCharacter);
        const std::string_view whole(m_rest.begin(), end);
        if (whole.empty())
            fail("a name or a number");
        std::string_view name = whole;
        Values candidates = valuesMeant(name, isQuoted);
        // A slash may be part of a name, or a division.
        while (candidates.empty() && !isQuoted && name.find('/') != std::string_view::npos) {
            name = name.substr(0, name.rfind('/'));
            candidates = valuesMeant(name, false);
        }
        if (candidates.empty())
            failAsMissing(whole);
        m_rest.remove_prefix(name.size());
        if (isQuoted)
            expect("\"");
        m_terms.push_back({.candidates = std::move(candidates)});
    }

    std::string_view m_text;
    std::string_view m_rest;
    const ControlMap &m_map;
    /// The stage `before`, if the map's is a later one.
    std::optional<ControlMap> m_file;
    std::vector<Term> &m_terms;
    int m_depth = 0;
};

Expression::Expression(std::string_view text, const ControlMap &map)
{
    Parser(text, map, m_terms).parse();
}

Values Expression::namedValues() const
{
    Values values;
    for (const Term &term : m_terms)
        values.insert(values.end(), term.candidates.begin(), term.candidates.end());
    for (size_t i = 0, count = values.size(); i < count; ++i) {
        if (const Value array = arrayBehind(values[i]))
            values.push_back(array);
    }
    return values;
}

Value Expression::valueMeantAt(const Machine &machine) const
{
    return nearest(machine, m_terms.front().candidates);
}

bool Expression::isDueAt(const Machine &machine) const
{
    const Event &event = machine.event();
    const bool hasOutputs = event.kind == Event::Kind::Evaluated || event.kind == Event::Kind::LoopEnd;
    const auto isNew = [&](Value value) {
        if (value.node == event.node)
            return hasOutputs && !isLoopMerge(*value.node);
        const bool isArgument = event.kind == Event::Kind::Call && value.node->isParameter();
        return isArgument ? value.node->parent->owner == event.node : isCarriedNow(machine, value);
    };
    return std::ranges::any_of(m_terms, [&](const Term &term) { return std::ranges::any_of(term.candidates, isNew); });
}

Tensor Expression::evaluate(const Machine &machine) const
{
    SmallVector<Tensor, 4> stack;
    for (const Term &term : m_terms) {
        if (term.apply) {
            Tensor result = term.apply(stack.end() - term.operandCount);
            stack.resize(stack.size() - term.operandCount);
            stack.push_back(std::move(result));
        } else if (term.constant) {
            stack.push_back(term.constant);
        } else {
            const Value value = nearest(machine, term.candidates);
            if (!isPresent(machine, *value.node) || !machine.value(value))
                return {};
            // A list that is watched as a whole stays one, since its rows may differ in shape.
            const Tensor shown = shownValue(machine, value);
            if (!stack.emplace_back(m_terms.size() > 1 ? stackedRows(shown) : shown))
                return {};
        }
    }
    return stack.back();
}

bool Expression::holdsAt(const Machine &machine) const
{
    const Tensor value = evaluate(machine);
    return value && std::ranges::count(truth(value).values<bool>(), true) > 0;
}

} // namespace switchyard
