package video

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// tiffPage is a page to write: its tags, which hold numbers or a string, and its strips.
type tiffPage struct {
	tags   map[uint16]any
	strips [][]byte
}

// writeTIFF returns a file in the form that its first four bytes name. Each page's directory precedes its strips.
func writeTIFF(signature string, pages ...tiffPage) []byte {
	form := tiffHeaders[signature]
	word, order := int(form.word), form.order
	number := func(n, size int) []byte {
		if form.isBigEndian() {
			return order.AppendUint64(nil, uint64(n))[8-size:]
		}
		return order.AppendUint64(nil, uint64(n))[:size]
	}
	file, countSize := []byte(signature), 2
	if word == 8 {
		file, countSize = slices.Concat(file, number(8, 2), number(0, 2)), 8
	}
	file = append(file, number(2*word, word)...)
	for i, page := range pages {
		const room = 1024 // for the directory and its longer values
		start := len(file)
		tags := maps.Clone(page.tags)
		offsets, lengths, end := []int{}, []int{}, start+room
		for _, strip := range page.strips {
			offsets, lengths, end = append(offsets, end), append(lengths, len(strip)), end+len(strip)
		}
		tags[tagStripOffsets], tags[tagStripByteCounts] = offsets, lengths
		list, longer := number(len(tags), countSize), []byte(nil)
		for _, tag := range slices.Sorted(maps.Keys(tags)) {
			kind, count, data := typeLong, 1, []byte(nil)
			switch value := tags[tag].(type) {
			case string:
				kind, count, data = typeASCII, len(value)+1, []byte(value+"\x00")
			case int:
				kind, data = typeShort, number(value, 2)
			case []int:
				count = len(value)
				for _, n := range value {
					data = append(data, number(n, 4)...)
				}
			}
			if len(data) > word {
				data, longer = number(start+room/2+len(longer), word), append(longer, data...)
			}
			list = slices.Concat(list, number(int(tag), 2), number(kind, 2), number(count, word), data)
			list = append(list, make([]byte, word-len(data))...)
		}
		if i == len(pages)-1 {
			end = 0
		}
		file = append(file, make([]byte, room)...)
		copy(file[start:], append(list, number(end, word)...))
		copy(file[start+room/2:], longer)
		file = append(file, slices.Concat(page.strips...)...)
	}
	return file
}

const littleTIFF, bigEndianTIFF, bigTIFF, bigEndianBigTIFF = "II*\x00", "MM\x00*", "II+\x00", "MM\x00+"

// scenePages lays out the scene's pixels, of any type, as grey pages of two strips each.
func scenePages[T any](t *testing.T, signature string, format int, value func(shade float64) T) (pages []tiffPage) {
	pixels := sceneAs(func(shade float64, _, _, _ int) T { return value(shade) })
	data, err := binary.Append(nil, tiffHeaders[signature].order, pixels)
	require.NoError(t, err)
	const rows = 20
	for page := range slices.Chunk(data, len(data)/sceneFrames) {
		pages = append(pages, tiffPage{
			tags: map[uint16]any{
				tagImageWidth: sceneWidth, tagImageLength: sceneHeight, tagRowsPerStrip: rows, tagPhotometric: 1,
				tagBitsPerSample: 8 * len(data) / len(pixels), tagSampleFormat: format,
			},
			strips: slices.Collect(slices.Chunk(page, len(page)/sceneHeight*rows)),
		})
	}
	return pages
}

func bytePages(t *testing.T) []tiffPage {
	return scenePages(t, littleTIFF, unsignedSamples, func(shade float64) uint8 { return uint8(255*shade + 0.5) })
}

func floatPages(t *testing.T, signature string) []tiffPage {
	return scenePages(t, signature, floatSamples, func(shade float64) float32 { return float32(shade) })
}

// tagged sets a tag on the first page.
func tagged(pages []tiffPage, tag uint16, value any) []tiffPage {
	pages[0].tags[tag] = value
	return pages
}

// deflated compresses pages, after predict has rewritten each row.
func deflated(t *testing.T, pages []tiffPage, predictor int, predict func(row []byte)) []tiffPage {
	for _, page := range pages {
		page.tags[tagCompression], page.tags[tagPredictor] = deflateCompression, predictor
		for i, strip := range page.strips {
			for row := range slices.Chunk(strip, sceneWidth*page.tags[tagBitsPerSample].(int)/8) {
				predict(row)
			}
			var packed bytes.Buffer
			w := zlib.NewWriter(&packed)
			_, err := w.Write(strip)
			require.NoError(t, err)
			require.NoError(t, w.Close())
			page.strips[i] = packed.Bytes()
		}
	}
	return pages
}

// unlisted returns a file with one directory, whose first page is followed by the pixels of the others.
func unlisted(pages []tiffPage) []byte {
	file := writeTIFF(littleTIFF, pages[0])
	for _, page := range pages[1:] {
		file = append(file, slices.Concat(page.strips...)...)
	}
	return file
}

func TestAStackIsAVideo(t *testing.T) {
	want := sceneInBytes(t)
	twelveBits := func(shade float64) uint16 { return uint16(4095*shade + 0.5) }
	signed := func(shade float64) int16 { return int16(2000*shade - 1000) }
	long := func(shade float64) uint32 { return uint32((1<<20 - 1) * shade) }
	kelvin := func(shade float64) float64 { return 293 + 15*shade }
	bySample := func(row []byte) {
		for at := len(row) - 4; at > 0; at -= 4 {
			binary.BigEndian.PutUint32(row[at:], binary.BigEndian.Uint32(row[at:])-binary.BigEndian.Uint32(row[at-4:]))
		}
	}
	byByte := func(row []byte) {
		for i, b := range slices.Clone(row) {
			row[(3-i%4)*sceneWidth+i/4] = b
		}
		for i := len(row) - 1; i > 0; i-- {
			row[i] -= row[i-1]
		}
	}
	preview := tagged(bytePages(t), tagImageWidth, 4)[0]
	longs := scenePages(t, bigEndianTIFF, unsignedSamples, long)
	mask := tagged(bytePages(t), tagNewSubfileType, 4)[0]
	const imageJ = "ImageJ=1.54f\nimages=12\nslices=12\n"
	for name, c := range map[string]struct {
		file   []byte
		within float64
	}{
		"bytes":         {writeTIFF(littleTIFF, bytePages(t)...), 0.1},
		"BigTIFF":       {writeTIFF(bigTIFF, bytePages(t)...), 0.1},
		"12 bits":       {writeTIFF(bigEndianBigTIFF, scenePages(t, bigEndianTIFF, unsignedSamples, twelveBits)...), 1},
		"signed":        {writeTIFF(littleTIFF, scenePages(t, littleTIFF, signedSamples, signed)...), stretchError},
		"floats":        {writeTIFF(bigEndianTIFF, floatPages(t, bigEndianTIFF)...), 1},
		"doubles":       {writeTIFF(littleTIFF, scenePages(t, littleTIFF, floatSamples, kelvin)...), stretchError},
		"deflated":      {writeTIFF(littleTIFF, deflated(t, bytePages(t), 1, func([]byte) {})...), 0.1},
		"float deltas":  {writeTIFF(littleTIFF, deflated(t, floatPages(t, littleTIFF), 3, byByte)...), 1},
		"long deltas":   {writeTIFF(bigEndianTIFF, deflated(t, longs, 2, bySample)...), 1},
		"with previews": {writeTIFF(littleTIFF, slices.Insert(bytePages(t), 1, preview, mask)...), 0.1},
		"ImageJ":        {writeTIFF(littleTIFF, tagged(bytePages(t), tagImageDescription, imageJ)...), 0.1},
		"large ImageJ":  {unlisted(tagged(bytePages(t), tagImageDescription, imageJ)), 0.1},
		"MetaMorph":     {unlisted(tagged(bytePages(t), tagMetaMorphPlanes, make([]int, sceneFrames))), 0.1},
		"tifffile": {
			unlisted(tagged(bytePages(t), tagImageDescription, `{"shape": [12, 32, 48], "truncated": true}`)), 0.1,
		},
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, t.TempDir(), "a.tif", c.file)
			info := mustOpen(t, path).Info()
			require.Equal(t, Info{Frames: sceneFrames, Width: sceneWidth, Height: sceneHeight}, info)
			require.True(t, HoldsVideo(path))
			require.False(t, IsStill(path))
			got := small(t, path)
			require.Less(t, distance(t, want, got), c.within)
			requireAnyStart(t, path, got)
		})
	}
}

func TestAStillTIFF(t *testing.T) {
	want := sceneInBytes(t)[:16*24*3]
	const resolutionUnit = 296 // a tag that FFmpeg does not know
	holed := floatPages(t, littleTIFF)
	binary.LittleEndian.PutUint32(holed[0].strips[0], math.Float32bits(float32(math.NaN())))
	for name, file := range map[string][]byte{
		"plain":   writeTIFF(littleTIFF, tagged(bytePages(t), resolutionUnit, 1)[0]),
		"BigTIFF": writeTIFF(bigTIFF, bytePages(t)[0]),
		"floats":  writeTIFF(littleTIFF, holed[0]),
	} {
		path := save(t, t.TempDir(), "a.tif", file)
		require.True(t, IsStill(path), name)
		require.Equal(t, Info{Frames: 1, Width: sceneWidth, Height: sceneHeight}, mustOpen(t, path).Info(), name)
		require.Less(t, distance(t, want, small(t, path)), 1.0, name)
	}
}

func TestFloatsInColour(t *testing.T) {
	red, green, blue := float32(0.8), float32(0.4), float32(0)
	strip := func(values ...float32) []byte {
		data, err := binary.Append(nil, binary.LittleEndian, slices.Repeat(values, 36))
		require.NoError(t, err)
		return data
	}
	layouts := map[int][][]byte{1: {strip(red, green, blue)}, 2: {strip(red), strip(green), strip(blue)}}
	for planar, strips := range layouts {
		path := save(t, t.TempDir(), "a.tif", writeTIFF(littleTIFF, tiffPage{map[uint16]any{
			tagImageWidth: 6, tagImageLength: 6, tagBitsPerSample: 32, tagSampleFormat: floatSamples,
			tagPhotometric: 2, tagSamplesPerPixel: 3, tagPlanarConfiguration: planar,
		}, strips}))
		require.Less(t, distance(t, []byte{204, 102, 0}, read(t, mustOpen(t, path), whole, 1, 1)), 1.0)
	}
}

func TestTIFFOrientation(t *testing.T) {
	shown := map[int]string{1: "1234", 2: "2143", 3: "4321", 4: "3412", 5: "1324", 6: "3142", 7: "4231", 8: "2413"}
	for tag, want := range shown {
		path := save(t, t.TempDir(), "a.tif", writeTIFF(littleTIFF, tiffPage{map[uint16]any{
			tagImageWidth: 2, tagImageLength: 2, tagBitsPerSample: 8, tagPhotometric: 1, tagOrientation: tag,
		}, [][]byte{[]byte("1234")}}))
		got := read(t, mustOpen(t, path), whole, 2, 2)
		require.Equal(t, want, string([]byte{got[0], got[3], got[6], got[9]}), tag)
	}
}

func TestWhatCannotBeReadWholeIsRefused(t *testing.T) {
	with := func(tag uint16, value any) []byte { return writeTIFF(littleTIFF, tagged(bytePages(t), tag, value)...) }
	planes := tagged(bytePages(t), tagMetaMorphPlanes, make([]int, 5))
	for cause, file := range map[string][]byte{
		"2 × 1 × 6 channels": with(tagImageDescription, "ImageJ=1.54f\nimages=12\nchannels=2\nframes=6\n"),
		"1 × 3 × 4 channels": with(tagImageDescription, `<Pixels SizeC="1" SizeT="4" SizeZ="3">`),
		"the axes [3 4]":     with(tagImageDescription, `{"shape": [3, 4, 32, 48]}`),
		"in tiles":           with(tagTileWidth, 16),
		"compression 7":      with(tagCompression, 7),
		"both 40×32 and 48":  with(tagImageWidth, 40),
		"pixels are 1 × 8":   with(tagSampleFormat, floatSamples),
		"first of the 5":     unlisted(deflated(t, planes, 1, func([]byte) {})),
		"an animated WebP":   []byte("RIFF\x40\x00\x00\x00WEBPVP8X\x0a\x00\x00\x00\x02\x00\x00\x00"),
	} {
		path := save(t, t.TempDir(), "a.tif", file)
		_, err := Probe(path)
		require.ErrorIs(t, err, ErrUnsupported, cause)
		require.ErrorContains(t, err, cause)
		require.False(t, IsStill(path), cause)
	}
}

func TestAStackIsNoFrame(t *testing.T) {
	dir := t.TempDir()
	save(t, dir, "2.tif", writeTIFF(littleTIFF, bytePages(t)...))
	_, err := Probe(dir)
	require.ErrorContains(t, err, "2.tif has several frames")
	save(t, dir, "1.tif", writeTIFF(littleTIFF, bytePages(t)[0]))
	info, err := Verify(dir)
	require.NoError(t, err)
	require.Contains(t, info.Damage, "2.tif has several frames")
}

func TestADamagedStack(t *testing.T) {
	listed := writeTIFF(littleTIFF, bytePages(t)...)
	for _, file := range [][]byte{listed, unlisted(tagged(bytePages(t), tagImageDescription, "ImageJ=1\nimages=12"))} {
		path := save(t, t.TempDir(), "cut.tif", file[:len(file)*6/10])
		require.Contains(t, mustOpen(t, path).Info().Damage, "cut short")
		const five = 5 * 16 * 24 * 3
		require.Equal(t, sceneInBytes(t)[:five], small(t, path)[:five])
	}

	require.NotEmpty(t, mustOpen(t, save(t, t.TempDir(), "one.tif", listed[:8+len(listed)/sceneFrames])).Info().Damage)

	second := binary.LittleEndian.AppendUint32(nil, uint32(8+(len(listed)-8)/sceneFrames))
	circle := bytes.Replace(listed, second, listed[4:8], 1)
	require.Equal(t, 1, mustOpen(t, save(t, t.TempDir(), "circle.tif", circle)).Info().Frames)

	random := rand.New(rand.NewPCG(9, 10))
	for _, file := range [][]byte{listed, writeTIFF(bigTIFF, floatPages(t, bigTIFF)...)} {
		for range 200 {
			broken := slices.Clone(file)
			for range 3 {
				broken[random.IntN(200)] = byte(random.Uint32())
			}
			if err := use(save(t, t.TempDir(), "a.tif", broken)); err != nil {
				require.IsType(t, &Error{}, err)
			}
		}
	}
}
