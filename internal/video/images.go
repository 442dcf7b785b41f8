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
)

const maxImageBytes = 1 << 30

var errImageTooLarge = fmt.Errorf("%w: an image may take %d MiB", ErrLimit, maxImageBytes>>20)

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
	paths := make(imageFiles, len(files))
	for i, file := range files {
		paths[i] = file.path
	}
	return openImages(paths, "")
}

var number = regexp.MustCompile(`[0-9]+`)

// numericKey puts each number's length before it, so that 9.jpg sorts before 10.jpg.
func numericKey(name string) string {
	return number.ReplaceAllStringFunc(strings.ToLower(name), func(digits string) string {
		digits = strings.TrimLeft(digits, "0")
		return fmt.Sprintf("%03d%s", len(digits), digits)
	})
}

// album is a numbered series of images, each of which decodes alone.
type album interface {
	count() int
	name(n int) string
	// load decodes image n into a frame, and reports whether none of it was corrupt.
	load(n int, into *C.AVFrame) (whole bool, err error)
	close()
}

// images is the source for an album.
type images struct {
	album
	shown decoded
	fault string
}

// openImages takes over an album, given any damage that is already known.
func openImages(a album, damage string) (*Reader, error) {
	s := &images{album: a, shown: decoded{C.av_frame_alloc(), hidden}, fault: damage}
	if s.shown.frame == nil {
		s.close()
		return nil, errMemory
	}
	p, err := s.picture([]int{0})
	if err != nil {
		s.close()
		return nil, err
	}
	width, height := p.displayed(1)
	info := Info{Frames: a.count(), Width: width, Height: height}
	return &Reader{info: info, frameBytes: p.keptBytes(), source: s}, nil
}

// picture replaces a damaged image as a video's frame is replaced: by the nearest before it, or else the first after.
func (s *images) picture(wanted []int) (picture, error) {
	target := wanted[0]
	var first error
	for tried := 0; s.shown.number != target; tried++ {
		if tried == s.count() {
			return picture{}, first
		}
		n := target - tried
		if n < 0 {
			n = tried
		}
		s.shown.number = hidden
		switch whole, err := s.load(n, s.shown.frame); {
		case err == nil:
			s.shown.number = target
			if !whole {
				s.fault = cmp.Or(s.fault, s.name(n)+" is partly corrupt")
			}
		case errors.Is(err, ErrEmpty), errors.Is(err, ErrUnreadable), errors.Is(err, ErrUndecodable),
			errors.Is(err, ErrUnsupported) && target > 0: // if the first is of an unknown kind, so are the rest
			first = cmp.Or(first, err)
			s.fault = cmp.Or(s.fault, s.name(n)+": "+err.Error())
		default:
			return picture{}, err
		}
	}
	return framePicture(s.shown.frame, frameOrientation(s.shown.frame, nil)), nil
}

func (s *images) damage() string { return s.fault }

func (s *images) close() {
	freeFrame(&s.shown.frame)
	s.album.close()
}

// imageFiles is an album of files, by their paths.
type imageFiles []string

func (f imageFiles) count() int { return len(f) }

func (f imageFiles) name(n int) string { return filepath.Base(f[n]) }

func (f imageFiles) close() {}

func (f imageFiles) load(n int, into *C.AVFrame) (whole bool, err error) {
	status, err := os.Stat(f[n])
	switch {
	case err != nil:
		return false, err
	case !status.Mode().IsRegular():
		return false, ErrUnreadable
	case status.Size() == 0:
		return false, ErrEmpty
	case status.Size() > maxImageBytes:
		return false, errImageTooLarge
	}
	file, err := os.Open(f[n])
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	packet, err := newPacket(int(status.Size()))
	if err != nil {
		return false, err
	}
	defer freePacket(&packet)
	data := packetBytes(packet)
	if _, err := io.ReadFull(file, data); err != nil {
		return false, err
	}
	if c := contentOf(file, data); c != stillContent && c != unknownContent {
		return false, fmt.Errorf("%w: %s has several frames, so it cannot be a frame itself", ErrUnsupported, f.name(n))
	}
	if isTIFF(data) {
		if page, ok := onlyPage(file); ok {
			whole, err := page.decode(0, into)
			return whole && page.holds(page.next, 1), err // a stack that is cut short may have one page left
		}
	}
	id, known := imageCodecs[string(data[:min(2, len(data))])]
	if !known {
		return false, ErrUnreadable
	}
	return decodeImage(id, packet, into)
}

// decodeImage decodes the bytes of an image file into a frame, and reports whether none of them was corrupt.
func decodeImage(id uint32, packet *C.AVPacket, into *C.AVFrame) (whole bool, err error) {
	codec, err := newDecoder(id, nil, 0)
	if err != nil {
		return false, err
	}
	defer freeCodec(&codec)
	decode := func() bool {
		return C.avcodec_send_packet(codec, packet) >= 0 && C.avcodec_receive_frame(codec, into) >= 0
	}
	codec.err_recognition = C.AV_EF_EXPLODE // by default the decoder hides damage, and reports none
	if decode() {
		return true, nil
	}
	codec.err_recognition = 0
	if decode() {
		return false, nil
	}
	return false, cmp.Or(checkSize(codec.width, codec.height), ErrUndecodable)
}
