// A still image as a published network's own preprocessing shows it: resized whole, and then cropped.

package loader

import (
	"image"
	"math"

	"cate/internal/config"
	"cate/internal/video"
)

// mostCrops is the largest area that a resized image may have, in crops. Of a larger one, only the crop is resized.
const mostCrops = 16

func isStill(info video.Info) bool { return info.Frames == 1 && info.FPS == 0 }

// publishedCrop gives the bounds of the resized image, and the crop within them.
func publishedCrop(clip config.Clip, info video.Info) (resized, crop image.Rectangle) {
	side := int(math.Round(float64(clip.Size) / max(clip.Centre, 1e-6)))
	resized = image.Rect(0, 0, side, side)
	if clip.Aspect == config.AspectPixels {
		resized.Max = image.Pt(info.Width, info.Height).Mul(side).Div(min(info.Width, info.Height))
	}
	round := math.Floor
	if clip.Resample.RoundsToEven() {
		round = math.RoundToEven
	}
	margin := func(length int) int { return int(round(float64(length-clip.Size) / 2)) }
	return resized, image.Rect(0, 0, clip.Size, clip.Size).Add(image.Pt(margin(resized.Dx()), margin(resized.Dy())))
}

// readStill fills every frame of a clip [T, S, S, 3] with the publisher's view of an image.
func readStill(r *video.Reader, clip config.Clip, pixels []byte) error {
	resized, crop := publishedCrop(clip, r.Info())
	part := resized // a cut starts at a whole pixel of the source, which the crop's edge seldom is
	w, h := float64(resized.Dx()), float64(resized.Dy())
	if w*h > float64(mostCrops*clip.Size*clip.Size) {
		part = crop
	}
	cut := video.Cut{
		Box: video.Box{
			X: float64(part.Min.X) / w, Y: float64(part.Min.Y) / h,
			W: float64(part.Dx()) / w, H: float64(part.Dy()) / h,
		},
		Width: part.Dx(), Height: part.Dy(), RGB: make([]byte, part.Dx()*part.Dy()*3),
	}
	if !clip.Resample.IsBilinear() {
		r.UseBicubic()
	}
	if err := r.Read([]video.Cut{cut}); err != nil {
		return err
	}
	corner := crop.Min.Sub(part.Min)
	for row := range clip.Frames * clip.Size {
		first := (corner.Y+row%clip.Size)*cut.Width + corner.X
		copy(pixels[row*clip.Size*3:], cut.RGB[first*3:][:clip.Size*3])
	}
	return nil
}

// stillWindow is FrameWindows for the publisher's view of one image.
func stillWindow(img image.Image, clip config.Clip, w Window, yield func(Window) error) error {
	r, err := video.Still(img)
	if err != nil {
		return err
	}
	w.Pixels = make([]byte, clip.ClipBytes())
	if err := readStill(r, clip, w.Pixels); err != nil {
		return err
	}
	return yield(w)
}
