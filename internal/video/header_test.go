package video

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

const testPattern = "-f lavfi -i testsrc2=s=96x64:r=20:d=2"

// requireAnyStart checks that each frame has the wanted bytes, [frames, 16, 24, 3], however it is reached: first,
// after a later frame, and after a much earlier one.
func requireAnyStart(t *testing.T, path string, want []byte) {
	t.Helper()
	const size = 16 * 24 * 3
	used := mustOpen(t, path)
	frames := used.Info().Frames
	require.Equal(t, len(want)/size, frames)
	for frame := range frames {
		fresh := mustOpen(t, path)
		require.True(t, slices.Equal(want[frame*size:][:size], read(t, fresh, whole, 24, 16, frame)), "frame %d", frame)
		require.Empty(t, fresh.Info().Damage)
		fresh.Close()
		far := frame * 37 % frames
		require.True(t, slices.Equal(want[far*size:][:size], read(t, used, whole, 24, 16, far)), "jump to %d", far)
	}
	require.Empty(t, used.Info().Damage)
}

func TestAHeaderThatChangesMidway(t *testing.T) {
	const (
		h264 = "-c:v libx264 -threads 1 -preset veryfast -pix_fmt yuv420p -g 10 -bf 0 "
		hevc = "-c:v libx265 -preset ultrafast -x265-params keyint=10:bframes=0:open-gop=0:log-level=none:pools=none"
	)
	// parts encodes a video for each set of options, and returns their bytes and all their frames.
	parts := func(t *testing.T, extension string, options ...string) (files [][]byte, frames []byte) {
		for _, o := range options {
			path := filepath.Join(t.TempDir(), "part"+extension)
			ffmpeg(t, "%s %s %s", testPattern, o, path)
			files = append(files, load(t, path))
			frames = append(frames, small(t, path)...)
		}
		return files, frames
	}
	remux := func(t *testing.T, path, extension string) string {
		ffmpeg(t, "-r 20 -i %s -c copy %s", path, path+extension)
		return path + extension
	}

	t.Run("announced", func(t *testing.T) {
		files, want := parts(t, ".flv", h264+"-profile:v baseline", h264+"-profile:v high -output_ts_offset 2",
			h264+"-profile:v baseline -s 64x48 -output_ts_offset 4")
		const fileHeader = 13
		path := save(t, t.TempDir(), "a.flv", slices.Concat(files[0], files[1][fileHeader:], files[2][fileHeader:]))
		requireAnyStart(t, path, want)
	})

	// With the wrong quantiser in its parameter set, a frame decodes without any error, to the wrong picture.
	for name, c := range map[string]struct {
		codec     uint32
		extension string
		options   []string
	}{
		"quantiser": {codecH264, ".h264", []string{h264 + "-crf 12", h264 + "-crf 30", h264 + "-crf 12"}},
		"profile":   {codecH264, ".h264", []string{h264 + "-profile:v baseline", h264}},
		"hevc":      {codecHEVC, ".hevc", []string{hevc, hevc + ":signhide=1:sao=1"}},
	} {
		t.Run(name, func(t *testing.T) {
			files, want := parts(t, c.extension, c.options...)
			var stream []byte
			for _, file := range files {
				stream = append(stream, withoutRepeatedSets(unitSyntaxes[c.codec], file)...)
			}
			path := save(t, t.TempDir(), "a"+c.extension, stream)
			requireAnyStart(t, path, want)
			for _, container := range []string{".mkv", ".mp4"} {
				requireAnyStart(t, remux(t, path, container), want)
			}
		})
	}
}

// FFmpeg's numbers for two codecs, which a test cannot take from C.
const codecH264, codecHEVC = 27, 173

// withoutRepeatedSets keeps only the first parameter set of each kind in a bare stream.
func withoutRepeatedSets(syntax unitSyntax, stream []byte) (out []byte) {
	seen := map[byte]bool{}
	for len(stream) > 0 {
		var u unit
		u, stream = cutUnit(stream, 0)
		kind := u.body[0] >> syntax.shift & syntax.mask
		if !seen[kind] {
			out = slices.Concat(out, []byte{0}, u.prefix, u.body)
		}
		seen[kind] = kind >= syntax.firstSet && kind <= syntax.lastSet
	}
	return out
}

func TestRepeatingTheFirstHeaderIsNoChange(t *testing.T) {
	for _, name := range []string{"base.mp4", "sound.ts", "sound.mkv", "sound.flv", "opengop.ts", "h264.avi"} {
		require.Empty(t, mustOpen(t, fixture(t, name)).source.(*movie).headers, name)
	}
}
