#include <switchyard/smart.h>

#include "core/api/bridge.h"
#include "core/dialects/tensorflow/builder/assertions.h"
#include "core/tensor/tensor_text.h"

#include <fmt/format.h>

namespace switchyard::api {
namespace {

void requireAtMostOne(GraphBuilder &builder, const std::vector<CaseArm> &arms, const std::string &name)
{
    int32_t alwaysTrue = 0;
    Values open;
    for (const CaseArm &arm : arms) {
        if (const std::optional<bool> known = smartConstantValue(builder, arm.predicate))
            alwaysTrue += *known;
        else
            open.push_back(std::get<Value>(arm.predicate));
    }
    if (alwaysTrue > 1)
        throw toPublicError(
            {.node = name,
             .cause = fmt::format("It is exclusive, but {} of its predicates are always true.", alwaysTrue),
             .remedy = "Correct them, or leave `exclusive` off so that the first wins."});
    if (alwaysTrue + std::ssize(open) > 1)
        core::addAssert(builder, core::areAtMostTrue(builder, open, 1 - alwaysTrue, DType::Int32),
                        "More than one predicate of an exclusive case is true.", name);
}

ValueNest buildChain(GraphBuilder &builder, std::span<const CaseArm> arms, const Branch &otherwise,
                     const std::string &name)
{
    if (arms.empty())
        return otherwise();
    const Value &predicate = std::get<Value>(arms[0].predicate);
    if (arms.size() == 1 && !otherwise) {
        core::addAssert(builder, predicate, "No predicate of a case with no default is true.", name);
        return arms[0].branch();
    }
    return builder.cond(
        predicate, arms[0].branch, [&] { return buildChain(builder, arms.subspan(1), otherwise, name); }, {}, name);
}

} // namespace

std::optional<bool> smartConstantValue(const GraphBuilder &builder, const Predicate &predicate)
{
    constexpr const char *remedy = "Give true, false, 0, 1 or a scalar boolean tensor.";
    if (const bool *truth = std::get_if<bool>(&predicate))
        return *truth;
    if (const int *number = std::get_if<int>(&predicate)) {
        if (*number != 0 && *number != 1)
            throw toPublicError({.cause = fmt::format("{} is not a predicate.", *number), .remedy = remedy});
        return *number == 1;
    }
    const Value &value = std::get<Value>(predicate);
    const std::optional<Tensor> constant = builder.constantValue(value);
    if (value.dtype() != DType::Bool || !value.shape().dims.empty())
        throw toPublicError({.node = value.name(),
                             .cause = fmt::format("It is {}, which is not a predicate.",
                                                  core::typeText(toCore(value.dtype()), toCore(value.shape()))),
                             .remedy = remedy});
    return constant ? std::optional(constant->values<bool>()[0]) : std::nullopt;
}

ValueNest smartCond(GraphBuilder &builder, const Predicate &predicate, const Branch &ifTrue, const Branch &ifFalse,
                    const std::string &name)
{
    requireFunctions(ifTrue, ifFalse);
    if (const std::optional<bool> known = smartConstantValue(builder, predicate))
        return *known ? ifTrue() : ifFalse();
    return builder.cond(std::get<Value>(predicate), ifTrue, ifFalse, {}, name);
}

ValueNest smartCase(GraphBuilder &builder, const std::vector<CaseArm> &arms, const CaseOptions &options)
{
    std::vector<CaseArm> open;
    const Branch *certain = nullptr;
    for (const CaseArm &arm : arms) {
        requireFunctions(arm.branch);
        const std::optional<bool> known = smartConstantValue(builder, arm.predicate);
        if (!certain && !known)
            open.push_back(arm);
        else if (!certain && *known)
            certain = &arm.branch;
    }
    const Branch &otherwise = certain ? *certain : options.otherwise;
    if (open.empty() && !otherwise)
        throw toPublicError(
            {.node = options.name, .cause = "None of its predicates can be true.", .remedy = "Give it a default."});
    if (options.exclusive)
        requireAtMostOne(builder, arms, options.name);
    return buildChain(builder, open, otherwise, options.name);
}

} // namespace switchyard::api
