// This file links FFmpeg, and turns its codes, options and fractions into Go's.

package video

// #cgo pkg-config: libavformat libavcodec libavutil libswscale
// #cgo CFLAGS: -O3
// #include "libav.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"
)

func init() { C.cate_silence() }

// Version names the FFmpeg libraries in use.
func Version() string {
	return fmt.Sprintf("FFmpeg %s (libavcodec %d, %s)",
		C.GoString(C.av_version_info()), C.avcodec_version()>>16, C.GoString(C.avcodec_license()))
}

var errMemory = errors.New("out of memory")

// check turns a negative return value into an error.
func check(code C.int) error {
	if code >= 0 {
		return nil
	}
	var text [C.AV_ERROR_MAX_STRING_SIZE]C.char
	C.av_strerror(code, &text[0], C.size_t(len(text)))
	return errors.New(C.GoString(&text[0]))
}

// cString returns s as a C string in Go's memory, so C must not keep it after the call that it is passed to.
func cString(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(s + "\x00"))) }

func setOption[T any](object *T, name, value string) error {
	code := C.av_opt_set(unsafe.Pointer(object), cString(name), cString(value), C.AV_OPT_SEARCH_CHILDREN)
	if err := check(code); err != nil {
		return fmt.Errorf("option %s: %w", name, err)
	}
	return nil
}

// ratio is r as a number, or 0 where FFmpeg does not know it.
func ratio(r C.AVRational) float64 {
	if r.num <= 0 || r.den <= 0 {
		return 0
	}
	return float64(r.num) / float64(r.den)
}

// fraction returns the nearest fraction to x that every container can store.
func fraction(x float64) C.AVRational { return C.av_d2q(C.double(x), 65535) }

// release calls one of FFmpeg's functions that free and clear a pointer. It hands over a copy,
// because C may not see the address of a field whose struct holds Go pointers.
func release[T any](field **T, free func(**T)) {
	pointer := *field
	*field = nil
	free(&pointer)
}

func freeFrame(field **C.AVFrame) { release(field, func(p **C.AVFrame) { C.av_frame_free(p) }) }

// newPacket returns a packet with room for size bytes.
func newPacket(size int) (*C.AVPacket, error) {
	packet := C.av_packet_alloc()
	if packet == nil || C.av_new_packet(packet, C.int(size)) < 0 {
		freePacket(&packet)
		return nil, errMemory
	}
	return packet, nil
}

func packetBytes(p *C.AVPacket) []byte { return unsafe.Slice((*byte)(p.data), p.size) }

func freePacket(field **C.AVPacket) { release(field, func(p **C.AVPacket) { C.av_packet_free(p) }) }

func freeCodec(field **C.AVCodecContext) {
	release(field, func(p **C.AVCodecContext) { C.avcodec_free_context(p) })
}

// checkSize refuses a frame size that is over the limit.
func checkSize(width, height C.int) error {
	if C.cate_too_large(width, height) == 0 {
		return nil
	}
	return fmt.Errorf("%w: its frames are %d×%d, and the most is %d a side and %d megapixels",
		ErrLimit, width, height, C.MAX_SIDE, C.MAX_PIXELS/1_000_000)
}
