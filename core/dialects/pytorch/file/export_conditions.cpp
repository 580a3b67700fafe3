#include "core/dialects/pytorch/file/export_conditions.h"

#include "core/dialects/pytorch/file/guards.h"
#include "core/dialects/pytorch/file/schema.h"
#include "core/support/parse_number.h"
#include "core/support/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <set>

namespace switchyard::pytorch {
namespace {

class ConditionReader {
public:
    ConditionReader(const Json &program, ModelFile &model) : m_program(program), m_model(model) {}

    std::vector<InputCondition> read()
    {
        for (const Json &spec : itemsOf(m_program.at("graph_module").at("signature").at("input_specs"))) {
            if (spec.contains("user_input"))
                readSizesOf(itemOf(spec.at("user_input").at("arg")));
            else if (spec.contains("constant_input"))
                m_arguments.push_back(spec.at("constant_input").at("name").get<std::string>());
        }
        std::vector<std::string> unread;
        for (const std::string &code : m_program.value("guards_code", std::vector<std::string>())) {
            if (const auto guard = parseGuard(code, [this](const auto &path) { return argumentAt(path); }))
                add(*guard);
            else
                unread.push_back(code);
        }
        if (!unread.empty())
            m_model.warnings.push_back(
                {.cause = fmt::format("Switchyard cannot read {} that export added: {}. A run that PyTorch would stop "
                                      "may give a wrong answer.",
                                      counted(std::ssize(unread), "guard"), quotedList(unread, 3)),
                 .remedy = "See to that yourself, or export the model with fixed sizes."});
        return std::move(m_conditions);
    }

private:
    void add(InputCondition condition)
    {
        if (!condition.sizes.empty() && m_texts.insert(condition.text).second)
            m_conditions.push_back(std::move(condition));
    }

    void readSizesOf(const Item &input)
    {
        m_arguments.push_back(input.name);
        const Json &graph = m_program.at("graph_module").at("graph");
        if (input.name.empty())
            return;
        if (input.numberDType == DType::Unknown) {
            for (int axis = 0; const Json &size : itemsOf(graph.at("tensor_values").at(input.name).at("sizes")))
                readSize({input.name, axis++}, size);
        } else if (graph.contains("sym_int_values") && graph.at("sym_int_values").contains(input.name)) {
            readSize({input.name, std::nullopt}, graph.at("sym_int_values").at(input.name));
        }
    }

    void readSize(const InputSize &size, const Json &declared)
    {
        if (!declared.contains("as_expr"))
            return;
        const auto [twin, isNew] = m_byExpression.try_emplace(declared.at("as_expr").at("expr_str").dump(), size);
        const std::optional<LinearSize> form = linearSizeOf(declared);
        if (!isNew)
            return add({twin->second.text() + " == " + size.text(),
                        {twin->second, size},
                        [](const Dims &numbers) { return numbers[0] == numbers[1]; },
                        form && size.axis && twin->second.axis});
        if (form) {
            readRange(size, form->text());
            relateToItsSymbol(size, *form);
        }
    }

    void readRange(const InputSize &size, const std::string &name)
    {
        const Json &ranges = m_program.at("range_constraints");
        if (!ranges.contains(name))
            return;
        const auto bound = [&](const char *key, int64_t open) {
            const Json &number = ranges.at(name).at(key);
            return number.is_number_integer() ? std::max<int64_t>(number.get<int64_t>(), 0) : open;
        };
        const DimensionRange range = {bound("min_val", 0), bound("max_val", INT64_MAX)};
        if (size.axis && range.lowest <= range.highest)
            m_model.graph.declaredRanges[name] = range;
        // Export takes every open size to be at least 2, but PyTorch runs on 0 and 1 all the same.
        if (range.lowest > 2)
            add({fmt::format("{} >= {}", size.text(), range.lowest), {size}, [range](const Dims &numbers) {
                     return numbers[0] >= range.lowest;
                 }});
        if (range.highest < INT64_MAX)
            add({fmt::format("{} <= {}", size.text(), range.highest), {size}, [range](const Dims &numbers) {
                     return numbers[0] <= range.highest;
                 }});
    }

    /// The first size that has a symbol decides its value, which must be whole, and the others must agree.
    void relateToItsSymbol(const InputSize &size, const LinearSize &form)
    {
        const auto [entry, isFirst] = m_bySymbol.try_emplace(form.symbol, size, form);
        const auto &[firstSize, first] = entry->second;
        if (isFirst && form.factor > 1)
            add({fmt::format("{} % {} == {}", size.text(), form.factor,
                             (form.offset % form.factor + form.factor) % form.factor),
                 {size},
                 [form](const Dims &numbers) { return form.solve(numbers[0]).has_value(); }});
        if (isFirst)
            return;
        std::string symbol = LinearSize{firstSize.text(), 1, -first.offset}.text();
        symbol = first.offset == 0 ? symbol : "(" + symbol + ")";
        symbol = first.factor == 1 ? symbol : fmt::format("({} // {})", symbol, first.factor);
        add({size.text() + " == " + LinearSize{symbol, form.factor, form.offset}.text(),
             {size, firstSize},
             [form, other = first](const Dims &numbers) { return form.solve(numbers[0]) == other.solve(numbers[1]); }});
    }

    /// Export names an input by its path, in lower case and with underscores. A strict one numbers them in its guards.
    std::optional<std::string> argumentAt(const std::vector<std::string> &path) const
    {
        if (const auto index = parseNumber<size_t>(path.back()); path.size() == 2 && path[0] == "flat_args" && index)
            return *index < m_arguments.size() ? std::optional(m_arguments[*index]) : std::nullopt;
        std::string name = absl::StrJoin(path, "_");
        for (char &letter : name)
            letter = absl::ascii_isalnum(letter) ? absl::ascii_tolower(letter) : '_';
        return std::ranges::count(m_arguments, name) > 0 ? std::optional(name) : std::nullopt;
    }

    const Json &m_program;
    ModelFile &m_model;
    /// In their flattened order, with those that were fixed on export.
    std::vector<std::string> m_arguments;
    std::map<std::string, InputSize> m_byExpression;
    std::map<std::string, std::pair<InputSize, LinearSize>> m_bySymbol;
    std::vector<InputCondition> m_conditions;
    std::set<std::string> m_texts;
};

} // namespace

std::vector<InputCondition> readExportConditions(const Json &program, ModelFile &model)
{
    return ConditionReader(program, model).read();
}

bool warnOfUnstatedConditions(Graph &graph, PassContext &context)
{
    const auto isOpen = [&graph](const InputSize &size) {
        return std::ranges::count(graph.inputs, size.input, &GraphInput::name) > 0 && !knownSize(graph, {}, size);
    };
    constexpr size_t maxText = 80;
    std::vector<std::string> texts;
    for (const InputCondition &condition : inputConditionsOf(graph)) {
        if (std::ranges::any_of(condition.sizes, isOpen)
            && !(condition.followsFromNames && std::ranges::all_of(condition.sizes, isOpen)))
            texts.push_back(condition.text.size() > maxText ? condition.text.substr(0, maxText) + "..."
                                                            : condition.text);
    }
    if (!texts.empty())
        context.report.warnings.push_back(
            {.cause = fmt::format("The model was exported on {} that ONNX cannot state: {}. On other sizes it may give "
                                  "a wrong answer, where PyTorch stops.",
                                  texts.size() == 1 ? "a condition" : "conditions", quotedList(texts, 8)),
             .remedy = Remedy("Check the sizes before each run, or pin them with {}.", Setting::Dimension)});
    return false;
}

} // namespace switchyard::pytorch
