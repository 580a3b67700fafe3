#pragma once

#include "core/graph/op_id.h"
#include "core/support/remedy.h"

// The folder dialects/ defines these, since only it knows the domains.

namespace switchyard {

/// "Conv" for a format's standard op, and "com.microsoft.nchwc.Conv" for any other.
std::string qualifiedName(OpId op);

/// How to get a model without the ops of this one's domain, as a sentence and a space. Empty if we know no way.
Remedy adviceOnDomain(OpId op);

} // namespace switchyard
