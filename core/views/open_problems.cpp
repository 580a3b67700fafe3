#include "core/views/open_problems.h"

#include "core/pipeline/fitted_stage.h"
#include "core/views/node_details.h"

namespace switchyard {
namespace {

bool isMendedByFitting(const Problem &problem, const Conversion &conversion)
{
    const bool isOfControlFlow =
        problem.isMended || problem.kind == Problem::Kind::BranchShapes || problem.kind == Problem::Kind::LoopShape;
    const Node *node = isOfControlFlow ? findNodeNamed(conversion.after(), problem.diagnostic.node) : nullptr;
    if (!node)
        return false;
    const std::vector<Refusal> &refusals = conversion.reportOf(Stage::Fitted).refusals;
    return problem.isMended ? std::ranges::count(refusals, node->id, &Refusal::node) == 0
                            : !conversion.graph(Stage::Fitted).find(node->id);
}

} // namespace

std::shared_ptr<const Conversion> withFitting(std::shared_ptr<const Conversion> conversion)
{
    if (!asksForFitting(conversion->options.fit))
        return conversion;
    Conversion fitted = *conversion;
    try {
        fitted = *withStage(*conversion, Stage::Fitted);
        std::ranges::copy(fitted.reportOf(Stage::Fitted).warnings, std::back_inserter(fitted.warnings));
    } catch (const Error &error) {
        fitted.warnings.push_back(error.diagnostic());
    }
    return std::make_shared<const Conversion>(std::move(fitted));
}

std::vector<Problem> findOpenProblems(const Conversion &conversion)
{
    std::vector<Problem> problems = findProblems(conversion);
    std::erase_if(problems, [&conversion](const Problem &problem) {
        return std::ranges::count(conversion.warnings, problem.diagnostic.cause, &Diagnostic::cause) > 0
               || (conversion.stages.contains(Stage::Fitted) && isMendedByFitting(problem, conversion));
    });
    for (const Refusal &refusal : conversion.reportOf(Stage::Fitted).refusals) {
        const auto isAbout = [&refusal](const Problem &problem) {
            return problem.isMended && problem.diagnostic.node == refusal.nodeName;
        };
        // Lowering has other ways to remove a loop, which do not help a model that keeps its format.
        if (const auto found = std::ranges::find_if(problems, isAbout);
            found != problems.end() && !refusal.remedy.empty())
            found->diagnostic.remedy += " For another format: " + refusal.remedy;
    }
    return problems;
}

} // namespace switchyard
