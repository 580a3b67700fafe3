#pragma once

#include "core/ops/infer_call.h"
#include "core/ops/kernel_call.h"
#include "core/ops/op.h"

#include <deque>
#include <map>

namespace switchyard {

using OpNames = std::initializer_list<std::string_view>;

/// Every op that we define. Each dialect fills it once, and it never changes afterwards.
class OpRegistry {
public:
    static const OpRegistry &instance();
    /// With at least the first `count` of allDialects(). It grows, so only registry.cpp may read it, under its lock.
    static const OpRegistry &ofFirstDialects(size_t count);

    void add(Op op);

    /// Sets one field of ops that the present dialect has added, in all their versions.
    template <class Field>
    void describe(OpNames names, Field Op::*field, const std::type_identity_t<Field> &value)
    {
        for (const std::string_view name : names) {
            for (Op *op : named(name))
                op->*field = value;
        }
    }

    const std::deque<Op> &all() const { return m_ops; }
    /// The newest definition that is not newer than the id; null if there is none.
    const Op *find(OpId id) const;

private:
    std::vector<Op *> named(std::string_view name) const;

    std::deque<Op> m_ops;
    std::multimap<std::string_view, Op *> m_byName;
    const Dialect *m_dialect = nullptr;
};

} // namespace switchyard
