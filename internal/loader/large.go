// Large frames. A view is a few thousand pixels, and a 4K frame eight million, so training scales such frames down
// once, as they are decoded. It does so whether or not it keeps them, because the cache must change no pixel.

package loader

import (
	"cate/internal/augment"
	"cate/internal/config"
	"cate/internal/video"
)

const (
	largePixels = 2048 * 1200 // frames of up to so many, which takes in 1080p and 2K, are left as they are
	leastSide   = 360         // pixels, of a frame that has been scaled down
)

// neededSide is the short side that a frame must keep, so that not even the smallest crop is enlarged.
func neededSide(s config.Settings) float64 {
	return max(leastSide, float64(s.Size)/augment.SmallestCrop(s))
}

// shrinkage is the factor by which the decoder scales a video's frames: 1, or less for large ones.
func (d *decoder) shrinkage(info video.Info) float64 {
	if d.side == 0 || info.Width*info.Height <= largePixels {
		return 1
	}
	return min(1, d.side/float64(min(info.Width, info.Height)))
}
