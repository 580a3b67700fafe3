#pragma once

// The whole of the library's interface.

#include "builder.h"
#include "compare.h"
#include "conversion.h"
#include "debugger.h"
#include "graph.h"
#include "model.h"
#include "smart.h"
#include "tensor.h"
#include <switchyard/error.h>
#include <switchyard/nest.h>
