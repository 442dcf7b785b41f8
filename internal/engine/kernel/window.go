// Operations on windows of one image [H, W, C]. Their geometry comes as tables of offsets, made once per shape.

package kernel

// Run is a stretch of an image, or of zeros where Offset is negative.
type Run struct{ Offset, Length int32 }

// Slack is how far Gather may write beyond its last run, where a run's length is not a multiple of it.
const Slack = 8

// Gather copies runs of image to dst, one after another.
func Gather(dst, image []float32, runs []Run) { gather(&dst[0], &image[0], &runs[0], len(runs)) }

// ScatterAdd is Gather's transpose: it adds src to runs of image. Their lengths must be multiples of 8.
func ScatterAdd(image, src []float32, runs []Run) {
	scatterAdd(&image[0], &src[0], &runs[0], len(runs))
}

// MaxPool sets each row of dst [pixels, channels] to the maximum over the row's taps, which are offsets into image.
// The channels must be a multiple of 8.
func MaxPool(dst, image []float32, taps []int32, channels int) {
	pixels := len(dst) / channels
	maxPool(&dst[0], &image[0], &taps[0], pixels, len(taps)/pixels, channels)
}

// AddMaxPoolGradient adds each element of dy [pixels, channels] to dImage, at the first tap that has the maximum.
func AddMaxPoolGradient(dImage, dy, image []float32, taps []int32, channels int) {
	pixels := len(dy) / channels
	maxPoolGradient(&dy[0], &image[0], &taps[0], pixels, len(taps)/pixels, channels, &dImage[0])
}
