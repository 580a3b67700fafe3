#include "core/ops/arithmetic_rules.h"

#include <absl/strings/str_split.h>

#include <map>
#include <numeric>

namespace switchyard::arithmetic {

double dimOf(Shapes shapes, size_t index, int axis)
{
    const int rank = index < shapes.size() ? static_cast<int>(shapes[index].size()) : 0;
    return axis < -rank || axis >= rank ? cannotTell : static_cast<double>(shapes[index][(axis + rank) % rank]);
}

double elementsOf(Shapes shapes, size_t index, size_t firstAxis, size_t skipped)
{
    // A value of unknown rank comes as one open axis, which must not be cut away.
    const bool isCut = firstAxis + skipped > 0;
    if (index >= shapes.size() || (isCut && shapes[index].size() <= firstAxis + skipped))
        return cannotTell;
    return std::accumulate(shapes[index].begin() + firstAxis, shapes[index].end() - skipped, 1.0, std::multiplies());
}

double windowOf(const Node &node, std::string_view attribute)
{
    const auto &sizes = node.attribute<Ints>(attribute);
    return std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies());
}

double ofRecurrence(Shapes inputs, size_t sequence, std::initializer_list<size_t> weights)
{
    double factors = 0;
    for (const size_t index : weights)
        factors += elementsOf(inputs, index);
    return 2 * dimOf(inputs, sequence, 0) * dimOf(inputs, sequence, 1) * factors;
}

double none(const Node &, Shapes, Shapes)
{
    return 0;
}

double unknown(const Node &, Shapes, Shapes)
{
    return cannotTell;
}

double onePerInputElement(const Node &, Shapes inputs, Shapes)
{
    return elementsOf(inputs, 0);
}

double ofEinsum(const Node &node, Shapes inputs, Shapes outputs)
{
    std::string equation = node.attribute<std::string>("equation");
    std::erase(equation, ' ');
    const size_t arrow = equation.find("->");
    const std::string operands = equation.substr(0, arrow);
    const std::vector<std::string> terms = absl::StrSplit(operands, ',');
    // The cost of three factors depends on the order in which they are multiplied.
    if (terms.size() != inputs.size() || terms.size() > 2)
        return cannotTell;
    std::map<char, double> summed;
    for (size_t index = 0; index < terms.size(); ++index) {
        const std::string &term = terms[index];
        for (size_t place = 0; place < term.size(); ++place) {
            const char letter = term[place];
            const bool isKept = arrow == std::string::npos ? std::ranges::count(operands, letter) == 1
                                                           : equation.find(letter, arrow) != std::string::npos;
            if (letter == '.' || isKept)
                continue;
            const int axis = static_cast<int>(place) - static_cast<int>(term.find('.') < place ? term.size() : 0);
            if (const double dim = dimOf(inputs, index, axis); dim != 1)
                summed[letter] = dim;
        }
    }
    double products = elementsOf(outputs, 0);
    for (const auto &[letter, dim] : summed)
        products *= dim;
    return products * (static_cast<double>(terms.size()) - (summed.empty() ? 1 : 0));
}

} // namespace switchyard::arithmetic
