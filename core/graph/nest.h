#pragma once

#include "core/support/error.h"
#include "core/support/include/switchyard/nest.h"

namespace switchyard {

// Nests are part of the installed interface, so misusing one throws api::Error.
using api::flatten;
using api::leafPaths;
using api::Nest;
using api::Prototype;
using api::unflattenLike;

/// Where two structures first differ, and what each has there.
struct NestMismatch {
    std::string path;
    std::string first;
    std::string second;
};

template <class A, class B>
std::optional<NestMismatch> findMismatch(const Nest<A> &first, const Nest<B> &second, const std::string &path = {})
{
    if (static_cast<int>(first.kind()) != static_cast<int>(second.kind()) || first.keys() != second.keys()
        || first.children().size() != second.children().size())
        return NestMismatch{path, first.describe(), second.describe()};
    for (size_t i = 0; i < first.children().size(); ++i) {
        if (auto mismatch = findMismatch(first.children()[i], second.children()[i], first.childPath(path, i)))
            return mismatch;
    }
    return std::nullopt;
}

} // namespace switchyard
