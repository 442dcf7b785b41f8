// This file reads a TIFF stack as a video with no clock, whose frames are the pages.

package video

// #include "libav.h"
import "C"

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// pageList says where a stack's frames are. It never changes once built, so Readers share it.
type pageList struct {
	frames      int
	directories []uint64 // of each frame, or of the first alone if step is not 0
	step        uint64   // bytes from one frame's pixels to the next's, where they lie end to end
	damage      string
}

func (l *pageList) bytes() int { return 8*cap(l.directories) + 512 }

// pageLists holds the places of about 8 million pages.
var pageLists = fileCache[*pageList]{budget: 64 << 20}

// pages lists a file's frames, and stops once it has enough. It leaves out previews and masks.
func (t *tiffFile) pages(enough int) (*pageList, error) {
	const previewOrMask = 1 | 4 // in tagNewSubfileType
	l := &pageList{}
	var first directory
	seen := map[uint64]bool{}
	for offset := t.first; offset != 0 && !seen[offset] && len(l.directories) < enough; {
		if len(seen) > maxFrames {
			return nil, errTooLong
		}
		seen[offset] = true
		d, err := t.directory(offset)
		if err != nil {
			l.damage = "the file is cut short or has unreadable parts"
			break
		}
		width, height := d.dimensions()
		firstWidth, firstHeight := first.dimensions()
		switch {
		case d.get(tagNewSubfileType, 0)&previewOrMask != 0:
		case len(l.directories) == 0:
			first, l.directories = d, []uint64{offset}
		case width == firstWidth && height == firstHeight:
			l.directories = append(l.directories, offset)
		case width > (firstWidth+1)/2: // anything smaller is a preview that is not marked as one
			const format = "%w: a TIFF with pages of both %d×%d and %d×%d; save each size in a file of its own"
			return nil, fmt.Errorf(format, ErrUnsupported, firstWidth, firstHeight, width, height)
		}
		offset = d.next
	}
	l.frames = len(l.directories)
	if l.frames == 0 {
		return l, nil
	}
	return l, l.addUnlisted(first)
}

// addUnlisted finds the frames that ImageJ, MetaMorph and tifffile may store after the first, with no directories.
func (l *pageList) addUnlisted(first directory) error {
	promised := max(described(first.description(), "images"), first.entries[tagMetaMorphPlanes].count)
	if strings.Contains(first.description(), `"truncated": true`) {
		promised = slices.Max(append(arrayAxes(first), 1))
	}
	if l.frames > 1 || promised <= 1 {
		return nil
	}
	l.step = total(first.numbers(tagStripByteCounts))
	start := first.get(tagStripOffsets, 0)
	if first.get(tagCompression, uncompressed) != uncompressed || l.step == 0 || !first.holds(start, l.step) {
		return fmt.Errorf("%w: only the first of the %d frames of this TIFF can be found", ErrUnsupported, promised)
	}
	present := min(promised, (first.size-start)/l.step)
	if present > maxFrames {
		return errTooLong
	}
	l.frames, l.damage = int(present), ""
	if present < promised {
		l.damage = "the file is cut short"
	}
	return nil
}

// described returns the number that a description gives a name: on a line of its own in ImageJ's, and as an attribute
// in OME's. It is 0 if there is none.
func described(description, name string) uint64 {
	_, after, found := strings.Cut(description, "\n"+name+"=")
	if !found {
		_, after, _ = strings.Cut(description, " "+name+`="`)
	}
	digits := after[:len(after)-len(strings.TrimLeft(after, "0123456789"))]
	n, _ := strconv.ParseUint(digits, 10, 64)
	return n
}

// arrayShape matches the description that Python's tifffile writes.
var arrayShape = regexp.MustCompile(`^\{"shape": \[([0-9, ]+)\]`)

// arrayAxes returns the lengths, other than 1, of the axes that tifffile has laid out as pages.
func arrayAxes(first directory) (lengths []uint64) {
	m := arrayShape.FindStringSubmatch(first.description())
	if m == nil {
		return nil
	}
	for text := range strings.SplitSeq(m[1], ", ") {
		if length, _ := strconv.ParseUint(text, 10, 64); length > 1 {
			lengths = append(lengths, length)
		}
	}
	width, height := first.dimensions()
	for _, length := range []uint64{width, height, first.get(tagSamplesPerPixel, 1)} {
		if at := slices.Index(lengths, length); at >= 0 {
			lengths = slices.Delete(lengths, at, at+1)
		}
	}
	return lengths
}

// checkOneAxis refuses a stack whose pages interleave channels or depths, and so are not a sequence.
func checkOneAxis(first directory) error {
	const advice = "save one channel, at one depth or as a projection"
	text, samples := first.description(), max(1, first.get(tagSamplesPerPixel, 1))
	channels := max(1, described(text, "channels"), described(text, "SizeC")/samples)
	depths := max(1, described(text, "slices"), described(text, "SizeZ"))
	times := max(1, described(text, "frames"), described(text, "SizeT"))
	// Unless told otherwise, tifffile calls an array's first axis its channels.
	const mostChannels = 7
	if channels > mostChannels && depths*times == 1 {
		channels = 1
	}
	if channels > 1 || depths > 1 && times > 1 {
		const format = "%w: a TIFF stack of %d × %d × %d channels, depths and times; %s"
		return fmt.Errorf(format, ErrUnsupported, channels, depths, times, advice)
	}
	if axes := arrayAxes(first); len(axes) > 1 {
		return fmt.Errorf("%w: a TIFF stack whose pages have the axes %v; %s", ErrUnsupported, axes, advice)
	}
	return nil
}

// stack is an album of a TIFF file's pages.
type stack struct {
	*tiffFile
	*pageList
}

func openStack(path string, status fs.FileInfo) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := stack{}
	if s.tiffFile, err = readTIFF(file); err == nil {
		s.pageList, err = pageLists.recall(path, status, s.survey)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return openImages(s, s.damage)
}

func (t *tiffFile) survey() (*pageList, error) {
	l, err := t.pages(maxFrames + 1)
	switch {
	case err != nil:
		return nil, err
	case l.frames > maxFrames:
		return nil, errTooLong
	case l.frames == 0:
		return nil, ErrUnreadable
	}
	first, err := t.directory(l.directories[0])
	if err != nil {
		return nil, err
	}
	return l, checkOneAxis(first)
}

func (s stack) count() int { return s.frames }

func (s stack) name(n int) string { return fmt.Sprint("page ", n+1) }

func (s stack) load(n int, into *C.AVFrame) (whole bool, err error) {
	shift := uint64(n) * s.step
	if s.step != 0 {
		n = 0
	}
	d, err := s.directory(s.directories[n])
	if err != nil {
		return false, err
	}
	return d.decode(shift, into)
}

func (s stack) close() { _ = s.file.Close() } // nothing was written, so nothing can be lost
