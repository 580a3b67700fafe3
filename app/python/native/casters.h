#pragma once

#include <nanobind/nanobind.h>
#include <switchyard/tensor.h>

#include <string>

/// In place of nanobind/stl/string.h, which fails on a name or a string of a model that is not UTF-8. Here such a byte
/// becomes a surrogate and comes back, as with file names. Bytes are taken too.
template <>
struct nanobind::detail::type_caster<std::string> {
    NB_TYPE_CASTER(std::string, const_name("str"))

    bool from_python(handle source, uint8_t /*flags*/, cleanup_list * /*cleanup*/) noexcept
    {
        const object encoded = isinstance<bytes>(source)
                                   ? borrow(source)
                                   : steal(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
        if (!encoded.is_valid()) {
            PyErr_Clear();
            return false;
        }
        value.assign(PyBytes_AsString(encoded.ptr()), PyBytes_Size(encoded.ptr()));
        return true;
    }

    static handle from_cpp(const std::string &text, rv_policy /*policy*/, cleanup_list * /*cleanup*/) noexcept
    {
        return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
    }
};

/// A dtype is its name, since a model may hold one that the enum has no member for.
template <>
struct nanobind::detail::type_caster<switchyard::api::DType> {
    NB_TYPE_CASTER(switchyard::api::DType, const_name("str"))

    bool from_python(handle source, uint8_t flags, cleanup_list *cleanup) noexcept
    {
        type_caster<std::string> name;
        if (!name.from_python(source, flags, cleanup))
            return false;
        const std::optional<Value> found = switchyard::api::dtypeFromName(name.value);
        value = found.value_or(Value::Unknown);
        return found.has_value();
    }

    static handle from_cpp(Value dtype, rv_policy policy, cleanup_list *cleanup) noexcept
    {
        return type_caster<std::string>::from_cpp(switchyard::api::dtypeName(dtype), policy, cleanup);
    }
};
