#pragma once

#include "core/ops/values/footprint.h"

#include <map>

namespace switchyard {

/// The content of a variable, an array, a stack, a table or an iterator.
class Resource {
public:
    virtual ~Resource() = default;
    /// Must be cheap, since it is called at the first write after each snapshot.
    virtual std::shared_ptr<Resource> clone() const = 0;
    virtual void measure(Footprint &footprint) const = 0;
    /// For people: a variable's value, or a TensorList of the slots. No tensor if there is nothing to show.
    virtual Tensor content() const { return {}; }
};

template <class Derived>
class CopyableResource : public Resource {
public:
    std::shared_ptr<Resource> clone() const final
    {
        return std::make_shared<Derived>(static_cast<const Derived &>(*this));
    }
};

/// What a Resource tensor holds. It means the same resource in every snapshot of one run.
struct ResourceHandle final : Handle {
    int64_t id = 0;
    /// Such as "variable 'w'".
    std::string description;
    /// A TensorFlow 1 variable, which most ops take to mean its value.
    bool isRef = false;

    std::string summary() const override { return description; }
};

/// All the resources of a run. A copy shares each one until either side writes to it.
class Resources {
public:
    /// Returns its handle. It lasts while a handle to it does.
    Tensor add(std::shared_ptr<Resource> resource, std::string description, bool isRef = false);

    /// For resources that several nodes reach by one key, and that last for the whole run.
    const Tensor *findShared(const std::string &key) const;
    const Tensor &share(const std::string &key, Tensor handle);

    /// Both throw Error unless the handle is that of a T, which has a `kindName`.
    template <class T>
    const T &read(const Tensor &handle) const
    {
        if (const T *resource = dynamic_cast<const T *>(find(handle)))
            return *resource;
        failKind(handle, T::kindName);
    }

    template <class T>
    T &write(const Tensor &handle)
    {
        read<T>(handle);
        return static_cast<T &>(unshared(handle));
    }

    /// Null if the tensor is no handle of this run.
    const Resource *find(const Tensor &handle) const;

    void measure(Footprint &footprint) const;

private:
    struct Entry {
        std::shared_ptr<Resource> resource;
        std::weak_ptr<const Handle> handle;
    };

    Resource &unshared(const Tensor &handle);
    [[noreturn]] static void failKind(const Tensor &handle, const char *kindName);

    std::map<int64_t, Entry> m_entries;
    std::map<std::string, Tensor> m_shared;
    int64_t m_nextId = 0;
    size_t m_countAfterSweep = 0;
};

} // namespace switchyard
