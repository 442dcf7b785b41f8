// Package videotest writes small videos for other packages' tests.
package videotest

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/video"
)

// Write makes a video at path, and its folder. paint fills rgb [Height, Width, 3], which starts black, for each frame.
func Write(t testing.TB, path string, o video.WriteOptions, frames int, paint func(frame int, rgb []byte)) {
	t.Helper()
	w, err := video.Create(path, o)
	require.NoError(t, err)
	rgb := make([]byte, o.Height*o.Width*3)
	for frame := range frames {
		clear(rgb)
		paint(frame, rgb)
		require.NoError(t, w.Write(rgb))
	}
	require.NoError(t, w.Close())
}

// counterStep is the difference in grey between neighbouring frames of a Counter: too large for coding to blur.
const counterStep = 4

// Counter makes a grey video whose frames tell their own number, modulo 64, to FrameOf.
func Counter(t testing.TB, path string, o video.WriteOptions, frames int) {
	t.Helper()
	Write(t, path, o, frames, func(frame int, rgb []byte) {
		copy(rgb, bytes.Repeat([]byte{byte(frame * counterStep)}, len(rgb)))
	})
}

// FrameOf returns the number, modulo 64, of the Counter frame that rgb was cut from.
func FrameOf(rgb []byte) int { return (int(rgb[len(rgb)/2]) + counterStep/2) / counterStep }
