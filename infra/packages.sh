#!/bin/sh
# Makes sure of the programs that `stack` or `test` needs: installs them as root, and otherwise says how to.
set -eu

missing=""
need() {
    package=$1
    shift
    for program; do
        if command -v "$program" >/dev/null; then return; fi
    done
    missing="$missing $package"
}

need default-jre-headless java
need maven mvn
need postgresql initdb /usr/lib/postgresql/*/bin/initdb
if [ "$1" = test ]; then
    need prometheus-alertmanager prometheus-alertmanager alertmanager
    need kcat kcat
    need prometheus promtool
    need chromium chromium
    need openssh-server sshd /usr/sbin/sshd
    if ! docker compose version >/dev/null 2>&1; then
        # Debian 12 has only the first generation of Compose.
        if ! command -v docker-compose >/dev/null &&
            [ ! -x .cache/compose/bin/docker-compose ] && command -v micromamba >/dev/null; then
            micromamba create --quiet --yes --prefix "$PWD/.cache/compose" --channel conda-forge docker-compose >&2 || true
        fi
        need docker-compose docker-compose .cache/compose/bin/docker-compose
    fi
fi
[ -n "$missing" ] || exit 0

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "Some programs are missing, and tests that need them are skipped. To install them:" >&2
    echo "    sudo apt-get install --no-install-recommends$missing" >&2
    exit 0
fi

# The tests start their own servers. Debian's would listen from now on, and again at every boot.
if [ ! -e /usr/sbin/policy-rc.d ]; then
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    trap 'exit 1' INT TERM
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
fi
apt-get update -qq >&2
# shellcheck disable=SC2086
DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $missing >&2
for package in $missing; do
    case $package in
    postgresql | prometheus | prometheus-alertmanager) service=$package ;;
    openssh-server) service=ssh ;;
    *) continue ;;
    esac
    if command -v systemctl >/dev/null; then systemctl disable --quiet "$service" >&2 || true; fi
done
