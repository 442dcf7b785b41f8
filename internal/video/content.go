// This file tells what a file holds from its first bytes, whatever its name.

package video

// #include "libav.h"
import "C"

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// content is how a file must be read.
type content int

const (
	unknownContent content = iota // perhaps a container of video
	stillContent
	stackContent     // a TIFF of several pages
	animationContent // a PNG or GIF of several frames
	animatedWebP
)

const pngSignature = "\x89PNG\r\n\x1a\n"

var errAnimatedWebP = fmt.Errorf("%w: an animated WebP; convert it to a video or an animated PNG", ErrUnsupported)

// startOf returns the first bytes of a file: fewer than n if it is short or cannot be read.
func startOf(file *os.File, n int) []byte {
	start := make([]byte, n)
	n, _ = file.ReadAt(start, 0)
	return start[:n]
}

// contentOf tells still images from those that move. start is at least the first 32 bytes, if the file has so many.
func contentOf(file *os.File, start []byte) content {
	const webPFlags, webPAnimation = 20, 2
	has := func(at int, text string) bool { return bytes.HasPrefix(start[min(at, len(start)):], []byte(text)) }
	switch {
	case has(0, pngSignature) && framesOfPNG(file) > 1, has(0, "GIF8") && hasSecondPacket(file.Name()):
		return animationContent
	case has(0, "RIFF") && has(8, "WEBPVP8X") && len(start) > webPFlags && start[webPFlags]&webPAnimation != 0:
		return animatedWebP
	case isTIFF(start) && isStack(file):
		return stackContent
	case has(0, pngSignature), has(0, "RIFF") && has(8, "WEBP"), isTIFF(start):
		return stillContent
	}
	return unknownContent
}

// framesOfPNG returns how many frames a PNG file promises, which it must do before any pixels.
func framesOfPNG(file *os.File) int {
	const framing, mostChunks = 12, 1000 // a chunk's length, name and checksum
	var chunk [12]byte                   // its length, its name and its first number
	at := int64(len(pngSignature))
	for range mostChunks {
		if _, err := file.ReadAt(chunk[:], at); err != nil || string(chunk[4:8]) == "IDAT" {
			break
		}
		if string(chunk[4:8]) == "acTL" {
			return int(binary.BigEndian.Uint32(chunk[8:]))
		}
		at += framing + int64(binary.BigEndian.Uint32(chunk[:]))
	}
	return 1
}

func hasSecondPacket(path string) bool {
	d, err := openDemuxer(path)
	if err != nil {
		return false
	}
	defer d.close()
	return d.moveTo(&index{}, 1) == nil
}

func isTIFF(start []byte) bool { return tiffHeaders[string(start[:min(4, len(start))])].order != nil }

// isStack reports whether a TIFF file has more than one frame.
func isStack(file *os.File) bool {
	t, err := readTIFF(file)
	if err != nil {
		return false
	}
	l, err := t.pages(2)
	return err != nil || l.frames > 1
}

// inspect calls judge on a regular file and its first bytes. Anything else is judged to be T's zero value, unopened:
// opening a pipe would wait for ever.
func inspect[T any](path string, judge func(file *os.File, start []byte) T) (verdict T) {
	if status, err := os.Stat(path); err != nil || !status.Mode().IsRegular() {
		return verdict
	}
	file, err := os.Open(path)
	if err != nil {
		return verdict
	}
	defer func() { _ = file.Close() }()
	return judge(file, startOf(file, 1024))
}

// IsStill reports whether path is a file with an image's name that holds no more than one picture.
func IsStill(path string) bool {
	return IsImage(path) && inspect(path, func(file *os.File, start []byte) bool { return !moves(file, start) })
}

// HoldsVideo reports whether a file's contents are a video, whatever its name. It reads only their start, so the
// video may yet prove unusable. Text, playlists, sound and still images are not videos; stacks and animations are.
func HoldsVideo(path string) bool { return inspect(path, moves) }

func moves(file *os.File, start []byte) bool {
	if c := contentOf(file, start); c != unknownContent {
		return c != stillContent
	}
	if isText(start) || isPhotograph(start) {
		return false
	}
	switch container := containerOf(file); container {
	case "", "gif": // contentOf has found the GIFs that move
		return false
	case "h264", "hevc", "m4v", "mpegvideo": // these have no signature, and arrays of numbers can pass for them
		return bytes.HasPrefix(start, []byte(startCode)) || bytes.HasPrefix(start, []byte("\x00"+startCode))
	case "asf", "matroska", "mov", "ogg": // these often hold sound alone
		d, err := openDemuxer(file.Name())
		if err == nil {
			d.close()
		}
		return !errors.Is(err, ErrNoVideo)
	}
	return true
}

// isText is true of text in any encoding, some of which FFmpeg would take for a container's signature.
func isText(start []byte) bool {
	text := string(start)
	isUTF16 := strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
	return isUTF16 || !strings.Contains(text, "\x00") && !strings.HasPrefix(text, "YUV4MPEG2 W")
}

// isPhotograph is true of JPEG, and of the photographs that borrow MP4's container: HEIF, AVIF and Canon's raw files.
func isPhotograph(start []byte) bool {
	brands := []string{"ftypheic", "ftypheix", "ftypmif1", "ftypavif", "ftypcrx "}
	isJPEG := bytes.HasPrefix(start, []byte("\xff\xd8"))
	return isJPEG || len(start) >= 12 && slices.Contains(brands, string(start[4:12]))
}

// containerOf returns the name of the allowed container that FFmpeg is sure of, or nothing.
func containerOf(file *os.File) string {
	const reach = 64 << 10
	io := C.cate_file_new(C.int(file.Fd()), 0)
	if io == nil {
		return ""
	}
	defer C.cate_file_free(io)
	var format *C.AVInputFormat
	if C.av_probe_input_buffer2(io.io, &format, cString(""), nil, 0, reach) <= C.AVPROBE_SCORE_RETRY {
		return ""
	}
	if name := containerName(format); slices.Contains(strings.Split(demuxers, ","), name) {
		return name
	}
	return ""
}
