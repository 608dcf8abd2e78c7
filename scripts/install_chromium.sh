#!/bin/sh
# The report's tests open it in Chromium. They skip without one, which CI must not.
command -v chromium >/dev/null || command -v chromium-browser >/dev/null && exit 0
[ "$(id -u)" = 0 ] || sudo="sudo -n"
export DEBIAN_FRONTEND=noninteractive
$sudo apt-get update -qq && $sudo apt-get install -y -qq --no-install-recommends chromium >/dev/null && exit 0
echo "error: Chromium could not be installed. Install it, so that \`chromium\` is on the PATH." >&2
exit 2
