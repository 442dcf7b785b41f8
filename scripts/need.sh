#!/bin/bash
# Gets what `make build`, `make test` or `make dist` needs and this machine lacks: on Debian and Ubuntu by installing
# it, elsewhere by saying what to install. Where all is there it does nothing.
set -euo pipefail

goal=$1
tools=$PWD/.tools
PATH=$tools/bin:$PATH

fail() { echo "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null; }
have_ffmpeg() { pkg-config --exists 'libavcodec >= 59.37' libavformat libavutil libswscale 2>/dev/null; } # 5.1

# From 1.21 on, any Go fetches the toolchain that GOTOOLCHAIN names.
have_go() { [[ $(cd / && GOTOOLCHAIN=local GOEXPERIMENT='' go version 2>/dev/null) =~ go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 21)); }

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif have sudo; then
		sudo "$@"
	else
		fail "There is no sudo here. Run this as root, then try again: $*"
	fi
}

# get_toolchain has a Go that is too old to switch toolchains download the pinned one, which is a module like any other.
get_toolchain() {
	local module dir
	module=golang.org/toolchain@v0.0.1-$GOTOOLCHAIN.$(GOEXPERIMENT='' go env GOOS)-$(GOEXPERIMENT='' go env GOARCH)
	echo "Fetching $GOTOOLCHAIN into .tools/go"
	dir=$(cd / && GOEXPERIMENT='' go mod download -json "$module" | sed -n 's/^\t"Dir": "\(.*\)",$/\1/p') ||
		fail "Could not fetch $GOTOOLCHAIN: install Go 1.21 or newer."
	rm -rf "$tools/go"
	mkdir -p "$tools/bin"
	cp -R "$dir" "$tools/go"
	# A module holds neither modes nor other modules' go.mod files.
	chmod -R u+w "$tools/go"
	chmod -R +x "$tools/go/bin" "$tools/go/pkg/tool"
	find "$tools/go" -name _go.mod -execdir cp _go.mod go.mod \;
	ln -sf ../go/bin/go "$tools/bin/go"
}

names=() packages=()
lack() { names+=("$1"); packages+=("${@:2}"); }

have "${CC:-cc}" || lack "a C compiler" gcc libc6-dev
have pkg-config || lack pkg-config pkg-config
have_ffmpeg || lack "FFmpeg 5.1 or newer with its headers" libavformat-dev libavcodec-dev libavutil-dev libswscale-dev
have go || lack "Go 1.21 or newer" golang-go ca-certificates
case $goal in
test)
	have ffmpeg || lack "the ffmpeg command" ffmpeg
	have mpirun || lack "Open MPI" openmpi-bin
	# Ubuntu has Chromium only as a snap, which cannot read the tests' files. Without it the browser test skips.
	have chromium || grep -qs '^ID.*ubuntu' /etc/os-release || lack Chromium chromium
	;;
dist)
	have apt-get || fail "make dist builds FFmpeg from a Debian source package, so it needs Debian or Ubuntu."
	have nasm || lack nasm nasm
	have dpkg-source || lack dpkg-source dpkg-dev
	pkg-config --exists dav1d zlib 2>/dev/null || lack "dav1d and zlib" libdav1d-dev zlib1g-dev
	;;
esac

if ((${#names[@]})); then
	list=$(printf '\n  %s' "${names[@]}")
	have apt-get || fail "Install these with your system's package manager (see docs/install.md):$list"
	echo "Installing:$list"
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
	have_ffmpeg || fail "This system's FFmpeg is older than 5.1: docs/install.md says how to build against another."
fi
have_go || get_toolchain
