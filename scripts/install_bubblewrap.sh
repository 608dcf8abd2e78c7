#!/bin/sh
# Install bubblewrap, Debian's or else conda-forge's, unless a recent one is on the PATH.
# If neither way works, the check that follows in `make setup` says what to do.
recent() { bwrap --help 2>/dev/null | grep -q -- --disable-userns; }

recent && exit 0
[ "$(uname)" = Linux ] || exit 0

if command -v apt-get >/dev/null; then
    [ "$(id -u)" = 0 ] && as_root= || as_root="sudo -n"
    if $as_root true 2>/dev/null; then
        echo "Installing bubblewrap with apt-get."
        $as_root apt-get update -qq
        $as_root apt-get install -y -qq bubblewrap >/dev/null
        recent && exit 0
    fi
fi

for conda in micromamba mamba conda; do
    if command -v "$conda" >/dev/null; then
        echo "Installing bubblewrap from conda-forge into .venv."
        "$conda" create --quiet --yes --prefix "$PWD/.venv/bubblewrap" \
            --override-channels --channel conda-forge bubblewrap >/dev/null &&
            ln -sf ../bubblewrap/bin/bwrap .venv/bin/bwrap && exit 0
    fi
done
exit 0
