# shellcheck shell=bash

# Installs those of these Debian packages that are missing.
need() {
    if ! dpkg --status "$@" > /dev/null 2>&1; then
        apt-get update --quiet
        DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends "$@"
    fi
}

# Runs the checks of one area, under a heading that shows where the time goes.
area() {
    echo "== $*, after $SECONDS s"
    "$@"
}
