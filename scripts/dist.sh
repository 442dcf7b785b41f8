#!/bin/bash
# Makes the release archive of the version given, with the FFmpeg that scripts/build-ffmpeg.sh left in the folder
# given. Unpacked anywhere, it needs only glibc from its host.
set -euo pipefail

version=$1
ffmpeg=$(realpath "$2")
name=cate-$version-linux-$(go env GOARCH)
stage=$PWD/dist/$name
sources=$name-ffmpeg-source.tar

fail() { echo "make dist: $*" >&2; exit 1; }

build() {
	# Go's cache does not notice what pkg-config answers, so the headers are named in CGO_CFLAGS too. Unlike a
	# RUNPATH, an RPATH also serves the libraries' own needs, and comes before LD_LIBRARY_PATH.
	PKG_CONFIG_PATH=$ffmpeg/lib/pkgconfig CGO_CFLAGS="-O2 -I$ffmpeg/include" go build -trimpath -o "$stage/bin/cate" \
		-ldflags "-s -X main.version=$version -extldflags=-Wl,--disable-new-dtags,-rpath,\$ORIGIN/../lib" ./cmd/cate
}

# libraries prints the path of each library that the binary loads, glibc's aside.
libraries() { ldd "$stage/bin/cate" | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|resolv)\.so/ { print $3 }'; }

# add_licences copies the licence texts found in a folder, keeping their places in it.
add_licences() {
	local from=$1 to=$stage/licenses/$2
	mkdir -p "$to"
	(cd "$from" && find . -maxdepth "${3:-9}" -type f -regextype egrep ! -name '*.go' ! -path '*/testdata/*' \
		-iregex '.*/((un)?licen[cs]e|copying|copyright|notice|patents)[^/]*' -exec cp --parents --no-preserve=mode -t "$to" {} +)
	[ -n "$(ls -A "$to")" ] || fail "there is no licence in $from"
}

add_libraries() {
	local paths path package
	paths=$(LD_LIBRARY_PATH=$ffmpeg/lib libraries)
	while read -r path; do
		case $path in
		"$ffmpeg"/lib/*)
			grep -qa 'license: LGPL version 2.1 or later' "$path" || fail "$path is not under the LGPL"
			;;
		*/libz.so.* | */libdav1d.so.*)
			package=$(dpkg-query -S "*/$(basename "$(realpath "$path")")" | cut -d: -f1 | sed -n 1p)
			add_licences "/usr/share/doc/$package/" "$package"
			;;
		*) fail "the binary needs $path, whose licence this script does not know" ;;
		esac
		install -D -m 644 -t "$stage/lib" "$path"
	done <<<"$paths"
	add_licences "$ffmpeg/share" ffmpeg
	if libraries | grep -vF "$stage/"; then
		fail "those libraries would come from the host"
	fi
}

add_module_licences() {
	local modules module dir
	add_licences "$(go env GOROOT)" go 1
	modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/cate | sort -u)
	while read -r module dir; do
		add_licences "$dir" "modules/$module"
	done <<<"$modules"
}

add_documents() {
	git ls-files -z README.md LICENSE CHANGELOG.md docs | xargs -0 cp --parents -t "$stage"
	cat >"$stage/licenses/README.txt" <<-END
		cate is under the Apache License 2.0 (../LICENSE). This folder has the terms of the other software in the archive.

		lib/libav* and lib/libswscale* are FFmpeg, under the GNU LGPL 2.1 or later (ffmpeg/), with no GPL or non-free
		part. They were built unchanged from the Debian-format source package $(basename "$ffmpeg"/source/*.dsc .dsc).
		That source and the script that built it are in $sources, which is distributed beside
		this archive. You may replace these libraries with any others of the same interface.
		This software is based in part on the work of the Independent JPEG Group.

		lib/libdav1d* and lib/libz* are copied from the packages after which their folders here are named;
		"apt-get source NAME" gets their source.

		bin/cate holds Go's runtime (go/) and the Go modules under modules/;
		"go mod download PATH@VERSION" gets their source.
	END
}

rm -rf "$stage"
build
add_libraries
add_module_licences
add_documents
"$stage/bin/cate" --version
tar -C dist --owner=0 --group=0 --sort=name -czf "dist/$name.tar.gz" "$name"
tar -C "$ffmpeg" --owner=0 --group=0 --sort=name -cf "dist/$sources" source
rm -rf "$stage"
echo "Made dist/$name.tar.gz. Distribute dist/$sources with it, as FFmpeg's licence asks."
