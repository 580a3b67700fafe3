#pragma once

/// Marks what libswitchyard exports.
#define SWITCHYARD_API __attribute__((visibility("default")))

namespace switchyard::api {

/// The library's own way into the handles.
struct Bridge;

} // namespace switchyard::api
