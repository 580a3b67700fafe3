#include "core/dialects/pytorch/file/guards.h"

#include "core/support/parse_number.h"
#include "core/support/ranges.h"

#include <re2/re2.h>

#include <cmath>

namespace switchyard::pytorch {
namespace {

// Every value is a double, which holds any size exactly. Truths are 0 and 1.

struct GuardOperator {
    std::string_view token;
    int precedence;
    double (*apply)(double, double);
};

constexpr int precedenceOfNot = 3;
constexpr int precedenceOfPower = 7;

/// A token comes before any other that it begins with.
constexpr GuardOperator guardOperators[] = {
    {"or ", 1, [](double a, double b) { return a != 0 ? a : b; }},
    {"and ", 2, [](double a, double b) { return a != 0 ? b : a; }},
    {"==", 4, [](double a, double b) -> double { return a == b; }},
    {"!=", 4, [](double a, double b) -> double { return a != b; }},
    {"<=", 4, [](double a, double b) -> double { return a <= b; }},
    {">=", 4, [](double a, double b) -> double { return a >= b; }},
    {"<", 4, [](double a, double b) -> double { return a < b; }},
    {">", 4, [](double a, double b) -> double { return a > b; }},
    {"+", 5, [](double a, double b) { return a + b; }},
    {"-", 5, [](double a, double b) { return a - b; }},
    {"**", precedenceOfPower, [](double a, double b) { return std::pow(a, b); }},
    {"*", 6, [](double a, double b) { return a * b; }},
    {"//", 6, [](double a, double b) { return std::floor(a / b); }},
    {"/", 6, [](double a, double b) { return a / b; }},
    {"%", 6, [](double a, double b) { return a - b * std::floor(a / b); }}};

constexpr std::pair<std::string_view, double (*)(double)> guardFunctions[] = {
    {"(", [](double x) { return x; }},
    {"torch.sym_float(", [](double x) { return x; }},
    {"torch._sym_sqrt(", [](double x) { return std::sqrt(x); }},
    {"math.log2(", [](double x) { return std::log2(x); }},
    {"math.floor(", [](double x) { return std::floor(x); }},
    {"math.ceil(", [](double x) { return std::ceil(x); }},
    {"math.trunc(", [](double x) { return std::trunc(x); }},
    {"round(", [](double x) { return std::nearbyint(x); }},
    {"abs(", [](double x) { return std::abs(x); }}};

/// Turns a guard into the steps of a stack machine, so that evaluating it never recurses.
class GuardParser {
public:
    GuardParser(std::string_view code, const InputFinder &findInput) : m_rest(code), m_findInput(findInput) {}

    std::optional<InputCondition> parse()
    {
        if (!readExpression(0, 0) || !m_rest.empty())
            return std::nullopt;
        m_condition.holds = [steps = std::move(m_steps)](const Dims &sizes) {
            Stack stack;
            for (const Step &step : steps)
                step(stack, sizes);
            return stack.back() != 0;
        };
        return std::move(m_condition);
    }

private:
    using Stack = std::vector<double>;
    using Step = std::function<void(Stack &, const Dims &sizes)>;

    void advance(size_t count)
    {
        count = std::min(m_rest.find_first_not_of(' ', count), m_rest.size());
        m_condition.text += m_rest.substr(0, count);
        m_rest.remove_prefix(count);
    }

    bool take(std::string_view token)
    {
        const bool isNext = m_rest.starts_with(token);
        if (isNext)
            advance(token.size());
        return isNext;
    }

    /// Like RE2::Consume(), and adds nothing to the text.
    template <class... Parts>
    bool skip(const RE2 &pattern, Parts *...parts)
    {
        re2::StringPiece rest(m_rest.data(), m_rest.size());
        const bool matches = RE2::Consume(&rest, pattern, parts...);
        m_rest = {rest.data(), rest.size()};
        return matches;
    }

    bool apply(double (*function)(double))
    {
        m_steps.emplace_back([function](Stack &stack, const Dims &) { stack.back() = function(stack.back()); });
        return true;
    }

    void apply(double (*function)(double, double))
    {
        m_steps.emplace_back([function](Stack &stack, const Dims &) {
            const double right = takeLast(stack);
            stack.back() = function(stack.back(), right);
        });
    }

    /// Reads as far as the operators bind more tightly than `precedence`.
    bool readExpression(int precedence, int depth)
    {
        if (constexpr int maxDepth = 100; depth > maxDepth || !readOperand(depth + 1))
            return false;
        for (int previous = 0;;) {
            const auto *next = std::ranges::find_if(
                guardOperators, [this](const GuardOperator &known) { return m_rest.starts_with(known.token); });
            if (next == std::end(guardOperators) || next->precedence <= precedence)
                return true;
            // Python reads a < b < c as two comparisons, and a ** b ** c from the right. PyTorch writes neither.
            if (std::exchange(previous, next->precedence) == next->precedence
                && (previous == precedenceOfNot + 1 || previous == precedenceOfPower))
                return false;
            if (!take(next->token) || !readExpression(next->precedence, depth + 1))
                return false;
            apply(next->apply);
        }
    }

    bool readOperand(int depth)
    {
        if (take("not "))
            return readExpression(precedenceOfNot, depth) && apply([](double x) -> double { return x == 0; });
        if (take("-"))
            return readExpression(precedenceOfPower - 1, depth) && apply([](double x) { return -x; });
        for (const auto &[opening, function] : guardFunctions) {
            if (take(opening))
                return readExpression(0, depth) && take(")") && apply(function);
        }
        if (take("max("))
            return readArguments([](double a, double b) { return std::max(a, b); }, depth);
        if (take("min("))
            return readArguments([](double a, double b) { return std::min(a, b); }, depth);
        return m_rest.starts_with("L[") ? readSize() : readNumber();
    }

    bool readArguments(double (*combine)(double, double), int depth)
    {
        bool isSound = readExpression(0, depth);
        for (; isSound && take(","); apply(combine))
            isSound = readExpression(0, depth);
        return isSound && take(")");
    }

    bool readNumber()
    {
        static const RE2 pattern(R"((\d+\.?\d*(?:e[-+]?\d+)? *))");
        std::string digits;
        const std::optional<double> number =
            skip(pattern, &digits) ? parseNumber<double>(digits.substr(0, digits.find(' '))) : std::nullopt;
        m_condition.text += digits;
        m_steps.emplace_back([value = number.value_or(0)](Stack &stack, const Dims &) { stack.push_back(value); });
        return number.has_value();
    }

    bool readSize()
    {
        static const RE2 axisPattern(R"(\.size\(\)\[(\d{1,2})\])");
        static const RE2 keyPattern(R"(\['([^'\\]*)'\]|\[(\d+)\]|\.(\w+))");
        m_rest.remove_prefix(1);
        std::vector<std::string> path;
        int axis = -1;
        for (std::array<std::string, 3> key;
             !skip(axisPattern, &axis) && skip(keyPattern, key.data(), &key[1], &key[2]);)
            path.push_back(key[0] + key[1] + key[2]);
        const std::optional<std::string> input = path.empty() ? std::nullopt : m_findInput(path);
        if (!input)
            return false;
        const InputSize size = {*input, axis < 0 ? std::nullopt : std::optional(axis)};
        std::vector<InputSize> &sizes = m_condition.sizes;
        const size_t index = std::ranges::find(sizes, size) - sizes.begin();
        if (index == sizes.size())
            sizes.push_back(size);
        m_steps.emplace_back(
            [index](Stack &stack, const Dims &numbers) { stack.push_back(static_cast<double>(numbers[index])); });
        m_condition.text += size.text();
        advance(0);
        return true;
    }

    std::string_view m_rest;
    const InputFinder &m_findInput;
    InputCondition m_condition;
    std::vector<Step> m_steps;
};

} // namespace

std::optional<InputCondition> parseGuard(std::string_view code, const InputFinder &findInput)
{
    return GuardParser(code, findInput).parse();
}

} // namespace switchyard::pytorch
