#pragma once

// The whole of the library's interface.

#include "builder.h"
#include "conversion.h"
#include "error.h"
#include "model.h"
#include "nest.h"
#include "smart.h"
#include "tensor.h"
