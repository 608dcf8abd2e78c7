#!/bin/sh
# Create .venv, with Python 3.11 if there is one, since the lock file was resolved for it.
[ -x .venv/bin/pip ] && exit 0
for python in ${PYTHON:-python3.11 python3 python3.12 python3.13}; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        echo "Installing into .venv. This takes a few minutes, once."
        "$python" -m venv --clear .venv && exit 0
        echo "error: $python cannot make a venv. On Debian or Ubuntu: sudo apt-get install python3-venv" >&2
        exit 2
    fi
done
echo "error: winnow needs Python 3.11 or newer. Install it, or name it: make setup PYTHON=/path/to/python" >&2
exit 2
