#!/bin/bash
# Builds the FFmpeg that the release archive carries, from the source package of this Debian or Ubuntu, into the
# folder given. Ready-made builds are under the GPL, or pull in dozens of libraries; this one is LGPL and needs two.
set -euo pipefail

prefix=$(realpath -m "$1")

# The containers are those that internal/video allows.
demuxers=apng,asf,avi,dhav,dv,flv,gif,h264,hevc,ivf,m4v,matroska,mjpeg,image_jpeg_pipe,mov
demuxers+=,mpegps,mpegts,mpegvideo,mxf,nut,ogg,yuv4mpegpipe
parsers=av1,gif,h263,h264,hevc,mjpeg,mpeg4video,mpegvideo,vc1,vp3,vp8,vp9,dnxhd,png,aac,ac3,mpegaudio
decoders=h264,hevc,libdav1d,vp8,vp9,theora,mpeg1video,mpeg2video,mpeg4,msmpeg4v1,msmpeg4v2,msmpeg4v3,h263,flv,vp6f
decoders+=,wmv1,wmv2,wmv3,vc1,prores,dnxhd,dvvideo,ffv1,huffyuv,ffvhuff,utvideo,qtrle,cinepak,msvideo1,rawvideo,v210
decoders+=,mjpeg,png,apng,bmp,gif,tiff,pgm,ppm,webp

# fetch_source leaves the source package in $prefix/source, and the system's own package lists as they are.
fetch_source() {
	local apt=$prefix/apt
	local options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=-
		-o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt/cache" -o "APT::Sandbox::User=$(id -un)")
	mkdir -p "$apt/lists/partial" "$apt/cache" "$prefix/source"
	# shellcheck disable=SC2016 # the fields are apt's, not the shell's
	apt-get indextargets --format '$(ORIGIN) $(REPO_URI) $(RELEASE) $(COMPONENT)' |
		awk '$1 ~ /^(Debian|Ubuntu)$/ && $3 !~ /backports/ { print "deb-src", $2, $3, $4 }' | sort -u >"$apt/sources.list"
	[ -s "$apt/sources.list" ] || { echo "apt knows no Debian or Ubuntu packages: run apt-get update" >&2; exit 1; }
	apt-get "${options[@]}" update
	(cd "$prefix/source" && apt-get "${options[@]}" source --download-only ffmpeg)
}

rm -rf "$prefix"/{apt,source,build,include,lib,share}
fetch_source
dpkg-source --no-copy -x "$prefix"/source/ffmpeg_*.dsc "$prefix/build"
cp "$0" "$prefix/source/"

cd "$prefix/build"
./configure --prefix=/ --enable-shared --disable-static --disable-debug --disable-autodetect --disable-everything \
	--disable-programs --disable-doc --disable-network --disable-avdevice --disable-avfilter --disable-swresample \
	--enable-pthreads --enable-zlib --enable-libdav1d \
	--enable-demuxer="$demuxers" --enable-parser="$parsers" --enable-decoder="$decoders" \
	--enable-bsf=extract_extradata --enable-encoder=mpeg4 --enable-muxer=mp4,mov,matroska,avi
make -s -j"$(nproc)"
make -s install-libs install-headers DESTDIR="$prefix"
sed -i "s|=/|=$prefix/|" "$prefix"/lib/pkgconfig/*.pc
install -D -t "$prefix/share" LICENSE.md COPYING.LGPLv2.1
