# shellcheck shell=bash
# Sourced by the project's scripts: moves to the project's folder, and installs and builds.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# packages_for JOB...: their rows of tests/packages.txt.
packages_for() {
    local job packages
    while read -r job packages; do
        if [[ " $* " == *" $job "* ]]; then echo "$packages"; fi
    done <tests/packages.txt
}

# install_packages JOB...: installs those that are missing; where it cannot, it names them.
install_packages() {
    local package missing=() as_root=()
    if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
        echo "This is not Debian. Install the equivalents of: $(packages_for "$@" | xargs)" >&2
        return
    fi
    for package in $(packages_for "$@"); do
        if [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} == 0)); then return; fi
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
            exit 1
        fi
        as_root=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

processors() {
    getconf _NPROCESSORS_ONLN
}

# build FOLDER TARGET [CMAKE_FLAG...]: quiet unless it fails.
build() {
    local folder=$1 target=$2
    shift 2
    echo "Building in $folder/" >&2
    mkdir -p "$folder"
    if ! { cmake -S . -B "$folder" "$@" &&
        cmake --build "$folder" --target "$target" --parallel "$(processors)"; } >"$folder/build.log" 2>&1; then
        tail -n 40 "$folder/build.log" >&2
        exit 1
    fi
}
