// This file makes a moving thumbnail: one JPEG of the frames in a column, which CSS slides past a window.
// That is smaller and truer in colour than a GIF, and the reader can pause it.

package page

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"image/color"
	"image/jpeg"

	"golang.org/x/image/draw"
)

const (
	filmSide   = 192 // pixels, at most
	filmFrames = 32  // at most
	// jpegBlock divides each frame's height, so that no frame's colours leak into the next.
	jpegBlock = 16
)

type film struct {
	Source                template.URL
	Width, Height, Frames int
	Seconds               float64
}

// newFilm returns nil for a clip with no frames.
func newFilm(c Clip) (*film, error) {
	if len(c.Frames) == 0 {
		return nil, nil
	}
	if c.Width < 1 || c.Height < 1 {
		return nil, fmt.Errorf("a clip cannot be %d×%d", c.Width, c.Height)
	}
	f := &film{Width: c.Width, Height: c.Height, Frames: min(len(c.Frames), filmFrames)}
	if c.FPS > 0 {
		f.Seconds = float64(len(c.Frames)) / c.FPS
	}
	longest := max(c.Width, c.Height, filmSide)
	width, height := max(c.Width*filmSide/longest, 1), max(c.Height*filmSide/longest, 1)
	height = (height + jpegBlock - 1) / jpegBlock * jpegBlock
	strip := image.NewRGBA(image.Rect(0, 0, width, height*f.Frames))
	frame := image.NewRGBA(image.Rect(0, 0, c.Width, c.Height))
	scaler := draw.BiLinear.NewScaler(width, height, c.Width, c.Height)
	for i := range f.Frames {
		rgb := c.Frames[i*len(c.Frames)/f.Frames]
		if len(rgb) != 3*c.Width*c.Height {
			return nil, fmt.Errorf("%d bytes are not a %d×%d RGB frame", len(rgb), c.Width, c.Height)
		}
		for p := range c.Width * c.Height {
			frame.SetRGBA(p%c.Width, p/c.Width, color.RGBA{R: rgb[3*p], G: rgb[3*p+1], B: rgb[3*p+2], A: 255})
		}
		scaler.Scale(strip, image.Rect(0, i*height, width, (i+1)*height), frame, frame.Bounds(), draw.Src, nil)
	}
	var encoded bytes.Buffer
	if err := jpeg.Encode(&encoded, strip, &jpeg.Options{Quality: 88}); err != nil {
		return nil, err
	}
	f.Source = template.URL("data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(encoded.Bytes()))
	return f, nil
}
