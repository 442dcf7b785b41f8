#!/bin/sh
# Makes the examples' files: a square that slides four ways, three of those in a row, and a tiny model.
set -eu
cd "$(dirname "$0")"
encode="-c:v libx264 -qp 0 -pix_fmt yuv420p -fflags +bitexact"
slide() {
	ffmpeg -v error -y -f lavfi -i "color=black:32x32:r=10:d=2[a];color=white:8x8:r=10[b];[a][b]overlay=$2:shortest=1" $encode "videos/$1.mp4"
}
slide right 12*t:4
slide left 24-12*t:20
slide down 20:12*t
slide up 4:24-12*t
ffmpeg -v error -y -i videos/right.mp4 -i videos/left.mp4 -i videos/down.mp4 -filter_complex concat=3 $encode recording.mp4
run=$(mktemp -d)
cate pretrain videos -o "$run" --preset small --frames 4 --stride 3 --size 16 --width 2 --hidden 16 --heads 2 --layers 1 --out 8 --batch 4 --steps 60
cp "$run/model.safetensors" .
rm -r "$run"
