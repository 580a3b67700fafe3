#!/bin/sh
# Starts the command line that lies in the Python package. A script in Python would take longer than most commands do.

self=$0
[ -L "$self" ] && self=$(readlink -f -- "$self")
case $self in
*/*) prefix=${self%/*}/.. ;;
*) prefix=.. ;;
esac
# Several Pythons may share a prefix, each with another release. With pip's --target, the prefix holds the packages.
for packages in "$prefix"/lib*/python3*/*-packages "$prefix"; do
    [ -d "$packages/switchyard-@SKBUILD_PROJECT_VERSION@.dist-info" ] && exec "$packages/switchyard/bin/switchyard" "$@"
done
echo "switchyard: The Python package is not under $prefix. Run 'python3 -m switchyard' instead." >&2
exit 1
