#pragma once

#include "core/support/error.h"

namespace switchyard {

/// An Error that is no fault of the model or of its inputs: the real runtime could do this, and we cannot.
class Inability : public Error {
public:
    using Error::Error;
};

} // namespace switchyard
