#include "core/dialects/tensorflow/file/assets.h"

#include "core/dialects/tensorflow/ops/pure_ops.h"
#include "core/support/text.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

namespace switchyard {
namespace {

using Lines = std::vector<std::string>;

/// What an index may stand for, besides a column.
constexpr int64_t lineNumber = -1;
constexpr int64_t wholeLine = -2;

/// TensorFlow drops every carriage return, not only one at the end of a line.
Lines linesOf(std::string_view text, int64_t wanted)
{
    Lines lines;
    while (!text.empty() && std::ssize(lines) != wanted) {
        const size_t end = std::min(text.find('\n'), text.size());
        std::erase(lines.emplace_back(text.substr(0, end)), '\r');
        if (lines.back().empty() && end < text.size())
            throw Error(fmt::format("Line {} is empty.", lines.size()));
        if (lines.back().empty())
            lines.pop_back();
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    if (lines.empty() || std::ssize(lines) < wanted)
        throw Error(fmt::format("It has {}, but the table needs {}.", counted(std::ssize(lines), "line"),
                                std::max<int64_t>(wanted, 1)));
    return lines;
}

Lines fieldsOf(const Lines &lines, int64_t index, const std::string &delimiter)
{
    if (index == wholeLine)
        return lines;
    if (index < 0 || delimiter.size() != 1)
        throw Error("The table names no column of it, or has no delimiter of one byte.");
    Lines fields;
    for (const std::string &line : lines) {
        Lines columns = absl::StrSplit(line, delimiter[0]);
        if (index >= std::ssize(columns))
            throw Error(fmt::format("Line {} has no column {}, counting from 0.", fields.size() + 1, index));
        fields.push_back(std::move(columns[index]));
    }
    return fields;
}

/// TensorFlow adds the offset to line numbers and to int32 fields, and to nothing else.
Tensor columnOf(const Lines &lines, const Node &initializer, int64_t index, DType dtype)
{
    const auto offset = static_cast<uint64_t>(initializer.attribute<int64_t>("offset"));
    if (index == lineNumber) {
        Tensor numbers = Tensor::zeros(DType::Int64, {std::ssize(lines)});
        for (uint64_t next = offset; int64_t &number : numbers.mutableValues<int64_t>())
            number = static_cast<int64_t>(next++);
        return numbers;
    }
    const Lines fields = fieldsOf(lines, index, initializer.attribute<std::string>("delimiter"));
    if (dtype == DType::String)
        return Tensor::of({std::ssize(fields)}, fields);
    Tensor numbers = tensorflow_ops::parseNumbers(fields, dtype, [dtype](size_t line, const std::string &shown) {
        return Error(fmt::format("In line {}, '{}' is no {}.", line + 1, shown, dtypeName(dtype)));
    });
    if (!numbers)
        throw Error(fmt::format("A text file cannot give {} values.", dtypeName(dtype)));
    for (int32_t &number : dtype == DType::Int32 ? numbers.mutableValues<int32_t>() : std::span<int32_t>())
        number = static_cast<int32_t>(offset + static_cast<uint64_t>(number));
    return numbers;
}

} // namespace

std::pair<Tensor, Tensor> parseVocabulary(std::string_view text, const Node &initializer, const Node &table)
{
    const Lines lines = linesOf(text, initializer.attribute<int64_t>("vocab_size"));
    return {
        columnOf(lines, initializer, initializer.attribute<int64_t>("key_index"), table.attribute<DType>("key_dtype")),
        columnOf(lines, initializer, initializer.attribute<int64_t>("value_index"),
                 table.attribute<DType>("value_dtype"))};
}

} // namespace switchyard
