#!/bin/bash
# Makes further containers, codecs and pixel formats beside what make-awkward.sh made. Usage: make-more.sh DIR
set -eu
cd "$1"
ff() { ffmpeg -nostdin -v error "$@"; }
S="-f lavfi -i testsrc2=s=96x64:r=30:d=2"
H="-c:v libx264 -threads 1 -preset veryfast -pix_fmt yuv420p"

ff $S $H -g 12 -x264-params open-gop=1:b-adapt=0 opengop.mp4 \
	$H -g 12 -x264-params intra-refresh=1 -bf 0 refresh.mkv \
	$H -g 12 -x264-params interlaced=1 interlaced.ts \
	$H -g 12 -bf 0 plain264.avi \
	-c:v libx265 -preset ultrafast -x265-params keyint=12:min-keyint=12:log-level=none:pools=none opengop265.mp4 \
	-c:v mpeg2video -g 12 -bf 2 mpeg2.mpg \
	-c:v mpeg4 -g 12 mpeg4.mp4 \
	-c:v wmv2 -g 12 windows.wmv \
	-c:v mjpeg -pix_fmt yuvj422p mjpeg.avi \
	-c:v rawvideo -pix_fmt yuyv422 packed.avi \
	-c:v rawvideo -pix_fmt nv12 nv12.nut \
	-c:v ffv1 -pix_fmt gray -g 12 grey.mkv \
	-c:v ffv1 -pix_fmt yuv411p yuv411.mkv \
	-c:v png -pix_fmt pal8 palette.mov \
	-c:v png rgb.mov \
	-vf "setpts=PTS+5*gte(N\,30)/TB" -fps_mode passthrough $H pause.mp4 \
	animation.gif
ff -i counter.mp4 -f lavfi -i sine=d=3 -c:v copy sound.ts -c:v copy sound.mkv -c:v copy -c:a aac sound.flv
ff -i counter.mp4 -c copy h264.avi -c copy -movflags frag_keyframe+empty_moov fragments.mp4
ff -i opengop.mp4 -c copy opengop.ts -c copy -movflags frag_keyframe+empty_moov streamed.mp4
cat opengop.ts opengop.ts >restarts.ts
ff -f lavfi -i testsrc2=s=96x64:r=30000/1001:d=4 -c:v libvpx -threads 1 -deadline realtime -g 30 ntsc.webm
ff $S -c:v libvpx -threads 1 -pass 1 -f null -
ff $S -c:v libvpx -threads 1 -pass 2 -auto-alt-ref 1 -lag-in-frames 16 -g 30 -b:v 50k altref.webm
ff $S -frames:v 1 -s 320x240 cover.jpg
ff -i cover.jpg -i base.mp4 -map 0 -map 1 -c copy -disposition:0 attached_pic cover.mp4
ff -i cover.jpg -i audioonly.mp4 -map 0 -map 1 -c copy -disposition:0 attached_pic song.mp4
