// This file reads still images, alone or as the numbered frames of a folder.

package video

// #include "libav.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unsafe"
)

const maxImageBytes = 1 << 30

// imageCodecs maps a file's first two bytes to its codec. The extension is not used: many a .jpg is something else.
var imageCodecs = map[string]uint32{
	"\xff\xd8": C.AV_CODEC_ID_MJPEG,
	"\x89P":    C.AV_CODEC_ID_PNG,
	"BM":       C.AV_CODEC_ID_BMP,
	"GI":       C.AV_CODEC_ID_GIF,
	"II":       C.AV_CODEC_ID_TIFF,
	"MM":       C.AV_CODEC_ID_TIFF,
	"P2":       C.AV_CODEC_ID_PGM,
	"P3":       C.AV_CODEC_ID_PPM,
	"P5":       C.AV_CODEC_ID_PGM,
	"P6":       C.AV_CODEC_ID_PPM,
	"RI":       C.AV_CODEC_ID_WEBP,
}

func openFolder(dir string) (*Reader, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	type named struct{ key, path string }
	var files []named
	for _, entry := range entries {
		if name := entry.Name(); IsImage(name) && !strings.HasPrefix(name, ".") && !entry.IsDir() {
			files = append(files, named{numericKey(name), filepath.Join(dir, name)})
		}
	}
	if len(files) == 0 {
		return nil, ErrNoFrames
	}
	slices.SortStableFunc(files, func(a, b named) int { return strings.Compare(a.key, b.key) })
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.path
	}
	return openImages(paths)
}

var number = regexp.MustCompile(`[0-9]+`)

// numericKey puts each number's length before it, so that 9.jpg sorts before 10.jpg.
func numericKey(name string) string {
	return number.ReplaceAllStringFunc(strings.ToLower(name), func(digits string) string {
		digits = strings.TrimLeft(digits, "0")
		return fmt.Sprintf("%03d%s", len(digits), digits)
	})
}

// images is the source for a list of image files.
type images struct {
	paths []string
	shown decoded
	fault string
}

func openImages(paths []string) (*Reader, error) {
	s := &images{paths: paths, shown: decoded{C.av_frame_alloc(), hidden}}
	if s.shown.frame == nil {
		return nil, errMemory
	}
	p, err := s.picture([]int{0})
	if err != nil {
		s.close()
		return nil, err
	}
	width, height := p.displayed(1)
	info := Info{Frames: len(paths), Width: width, Height: height}
	return &Reader{info: info, frameBytes: p.keptBytes(), source: s}, nil
}

// picture replaces a damaged image as a video's frame is replaced: by the nearest before it, or else the first after.
func (s *images) picture(wanted []int) (picture, error) {
	target := wanted[0]
	var first error
	for tried := 0; s.shown.number != target; tried++ {
		if tried == len(s.paths) {
			return picture{}, first
		}
		n := target - tried
		if n < 0 {
			n = tried
		}
		s.shown.number = hidden
		switch err := s.load(s.paths[n]); {
		case err == nil:
			s.shown.number = target
		case errors.Is(err, ErrEmpty), errors.Is(err, ErrUnreadable), errors.Is(err, ErrUndecodable):
			first = cmp.Or(first, err)
			s.fault = cmp.Or(s.fault, filepath.Base(s.paths[n])+": "+err.Error())
		default:
			return picture{}, err
		}
	}
	return framePicture(s.shown.frame, frameOrientation(s.shown.frame, nil)), nil
}

// load decodes one file into s.shown.
func (s *images) load(path string) error {
	packet := C.av_packet_alloc()
	if packet == nil {
		return errMemory
	}
	defer freePacket(&packet)
	data, err := readPacket(path, packet)
	if err != nil {
		return err
	}
	id, known := imageCodecs[string(data[:min(2, len(data))])]
	if !known {
		return ErrUnreadable
	}
	codec, err := newDecoder(id, nil, 0)
	if err != nil {
		return err
	}
	defer freeCodec(&codec)
	decode := func() bool {
		return C.avcodec_send_packet(codec, packet) >= 0 && C.avcodec_receive_frame(codec, s.shown.frame) >= 0
	}
	codec.err_recognition = C.AV_EF_EXPLODE // by default the decoder hides damage, and reports none
	if decode() {
		return nil
	}
	codec.err_recognition = 0
	if decode() {
		s.fault = cmp.Or(s.fault, filepath.Base(path)+" is partly corrupt")
		return nil
	}
	if err := checkSize(codec.width, codec.height); err != nil {
		return err
	}
	return ErrUndecodable
}

// readPacket fills packet with a whole file, and returns its bytes.
func readPacket(path string, packet *C.AVPacket) ([]byte, error) {
	status, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !status.Mode().IsRegular():
		return nil, ErrUnreadable
	case status.Size() == 0:
		return nil, ErrEmpty
	case status.Size() > maxImageBytes:
		return nil, fmt.Errorf("%w: an image may take %d MiB", ErrLimit, maxImageBytes>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if err := check(C.av_new_packet(packet, C.int(status.Size()))); err != nil {
		return nil, err
	}
	data := unsafe.Slice((*byte)(packet.data), packet.size)
	_, err = io.ReadFull(file, data)
	return data, err
}

func (s *images) damage() string { return s.fault }

func (s *images) close() { freeFrame(&s.shown.frame) }
