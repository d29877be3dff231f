# shellcheck shell=bash
# Debian and Ubuntu packages, for the scripts that source this file.

# shellcheck disable=SC2034 # used by those scripts
build_packages=(gcc g++ libc6-dev make cmake pkg-config libzmq3-dev libmsgpack-dev libsodium-dev libxxhash-dev
    libisal-dev libzstd-dev libutf8proc-dev libjansson-dev libsimdjson-dev libssl-dev libarchive-dev libsnappy-dev
    liblz4-dev libcurl4-openssl-dev libexpat1-dev)
# shellcheck disable=SC2034
deb_packages=(dpkg-dev file) # with which CPack works out the dependencies of the .deb

# Installs those of the named packages that are missing. With none missing it needs no privilege.
install_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. Assuming the equivalents of: $*" >&2
        return
    fi
    for package; do
        dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
            grep -x installed >/dev/null || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID)); then
        if ! command -v sudo >/dev/null; then
            echo "Packages are missing, and there is no sudo. As root, run:" >&2
            echo "  apt-get update && apt-get install --no-install-recommends ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    # One unreachable source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq >&2 || echo "Some package lists could not be updated." >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2
}
